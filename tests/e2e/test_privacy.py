"""Source, settings and secrets stay with their owner, unless the owner passes them on."""

import os
import zipfile

import pytest

from tests.project import SHELL, config, shell_program


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize("made_by_an_earlier_release", [False, True])
def test_no_other_account_can_enter_the_cache_or_the_store(project, home, usual_umask, made_by_an_earlier_release):
    for name in ("cache", "data") if made_by_an_earlier_release else ():
        (home / name).mkdir(parents=True)
    project.commit(shell_program(0))
    project.compare(project.series(shell_program(500)), **SHELL)
    bundle = project.top / project.run("export").stdout.strip()
    assert {path.name: path.stat().st_mode & 0o077 for path in (*home.iterdir(), bundle)} == dict.fromkeys(
        ["cache", "data", bundle.name], 0
    )


@pytest.mark.parametrize("told", [False, True])
def test_export_lists_its_variables_and_leaves_out_secrets(project, tmp_path, told):
    env = "env: {LEVEL: high, API_TOKEN: hunter2, DATABASE: 'postgres://me:swordfish@localhost/db', KEY: $HOME}"
    project.commit(shell_program(0))
    series = project.series(shell_program(500))
    project.write(config("run: sh cost.sh", top=env))
    project.compare(series)
    done = project.run("export", "--output", tmp_path / "bundle.zip", *["--with-secrets"] * told)
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        content = b"".join(map(bundle.read, bundle.namelist()))
    assert [secret in content for secret in (b"hunter2", b"swordfish")] == [told, told]
    assert "LEVEL=high" in done.stderr and ("API_TOKEN, DATABASE" in done.stderr) != told
    assert project.json("replay", tmp_path / "bundle.zip", "--runner", "local")["status"] == 1
