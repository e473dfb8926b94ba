"""Export, replay and gc."""

import json
import shutil
import zipfile

import pytest

from tests.project import SHELL, C, Project, c_program, config, shell_program


@pytest.fixture
def bundle(project, tmp_path):
    project.commit({**shell_program(0, 0), "blob": b"\0\1"})
    under = project.series({"more": "1\n", "blob": b"\0\2"}, name="under")
    series, rival = project.series(shell_program(1, 90)), project.series(shell_program(50, 0), name="rival")
    project.write(
        {"bench/run.sh": "sh cost.sh\n", **config('run: sh "$ABTEST_FILES/bench/run.sh"', top="files: bench")}
    )
    project.bisect(series, on=under, vs=rival)
    assert project.run("export", "--output", tmp_path / "bundle.zip").returncode == 0
    return tmp_path / "bundle.zip"


@pytest.fixture
def elsewhere(project, bundle, tmp_path, monkeypatch):
    project.git("clone", "--quiet", "--no-local", ".", tmp_path / "clone")
    shutil.rmtree(tmp_path / "home")
    monkeypatch.setenv("ABTEST_HOME", str(tmp_path / "other-home"))
    return Project(tmp_path / "clone")


def test_a_bundle_replays_in_a_fresh_clone_under_another_home(bundle, elsewhere):
    result = elsewhere.json("replay", bundle, "--runner", "local")
    for scenario in (result["scenarios"][0], result["replay"]["scenarios"][0]):
        assert scenario["findings"][0]["hunks"][0]["id"] == "0001#2"
        assert scenario["rivals"][0]["effect"]["percent"] == pytest.approx(5)
    assert (result["conditions"]["seed"], result["replay"]["differences"]) == (1, [])
    assert "to blame" in elsewhere.run("report").stdout
    assert json.loads(zipfile.ZipFile(bundle).read("experiment.json"))["trials"][0]["values"]["printed"][0][0] == 1000


@pytest.mark.slow
def test_replay_uses_docker_and_lists_what_differs(bundle, elsewhere, engine):
    result = elsewhere.json("replay", bundle)
    assert {"name": "runner", "original": "local", "here": "docker"} in result["replay"]["differences"]
    assert result["scenarios"][0]["findings"]


@pytest.mark.slow
def test_a_bundle_carries_its_image(project, engine, tmp_path):
    project.commit(shell_program(0))
    series = project.series(shell_program(500))
    bundled = project.compare(series, image="c", **SHELL).conditions.image_id
    (tmp_path / "image").mkdir()
    (tmp_path / "image/Dockerfile").write_text(f"FROM {bundled}\nENV FROM_MY_IMAGE=yes\n")
    project.compare(series, image=str(tmp_path / "image"), run='test "$FROM_MY_IMAGE" && sh cost.sh')
    path = project.run("export").stdout.strip()
    shutil.rmtree(tmp_path / "image")
    assert project.json("replay", path)["status"] == 1
    assert "Docker engine" in project.run("gc", "--max-size", "0").stdout


def rewritten(bundle, change):
    with zipfile.ZipFile(bundle) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(bundle, "w") as archive:
        for name, content in change(members).items():
            archive.writestr(name, content)
    return bundle


def test_bundles_that_are_refused(bundle, elsewhere, tmp_path):
    def refusal(repo=elsewhere):
        done = repo.run("replay", bundle, "--runner", "local")
        assert done.returncode == 2
        return done.stderr

    assert "lacks" in refusal(Project(tmp_path / "empty"))
    escape = b"--- /dev/null\n+++ b/../../escaped\n@@ -0,0 +1 @@\n+x\n"
    rewritten(bundle, lambda members: {**members, "files.patch": escape, "../escaped": b"x"})
    assert "damaged" in refusal() and not list(tmp_path.rglob("escaped"))
    rewritten(bundle, lambda members: {"experiment.json": '{"format": 2}'})
    assert "Upgrade abtest" in refusal()
    bundle.write_text("words")
    assert "not a readable bundle" in refusal()


@pytest.mark.slow
def test_gc_drops_the_oldest_builds_first(project, home):
    project.commit(c_program("return 0;"))
    old, new = (project.series(c_program(f"return {cost};"), name=str(cost)) for cost in (500, 900))
    options = {**C, "build": C["build"] + " && head -c 1000000 /dev/urandom >ballast"}
    for series in (old, new):
        project.compare(series, **options)
    assert project.run("gc", "--max-size", "3.5m").returncode == 0
    assert sum(path.stat().st_size for path in (home / "cache").rglob("*") if path.is_file()) <= 3.5 * 2**20
    result = project.compare(new, **options)
    assert (result.cost.compiled, result.status, result.scenarios[0].layouts.varied) == (0, 1, ["app"])
    assert project.compare(old, **options).cost.compiled == 1
    project.run("gc", "--max-size", "0")
    assert project.compare(new, **options).cost.compiled == 2 and project.run("list").stdout.count("slower") == 5
