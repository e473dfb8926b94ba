"""Export, replay, gc, and the formats that every later release must open."""

import json
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from abtest.store import database
from tests.project import SHELL, C, Project, c_program, config, shell_program

SAMPLES = Path(__file__).parents[1] / "samples"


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


def test_replay_uses_docker_and_lists_what_differs(bundle, elsewhere, engine):
    result = elsewhere.json("replay", bundle)
    assert {"name": "runner", "original": "local", "here": "docker"} in result["replay"]["differences"]
    assert result["scenarios"][0]["findings"]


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


def test_a_store_of_format_1_opens_whole(project, home):
    (home / "data").mkdir(parents=True)
    shutil.copy(SAMPLES / "store-1.sqlite", home / "data/abtest.sqlite")
    name = project.run("list", "--all").stdout.splitlines()[2].split()[0]
    result = project.json("report", name)
    assert result["scenarios"][0]["findings"][0]["hunks"][0]["id"] == "0001#2"
    assert project.run("report", name, "--format", "csv").stdout.count(",printed,") == result["cost"]["runs"]
    assert all(project.run("report", name, "--format", each).stdout for each in ("text", "markdown", "html"))
    with (
        closing(sqlite3.connect(home / "data/abtest.sqlite")) as new,
        closing(sqlite3.connect(f"file:{SAMPLES}/store-1.sqlite?immutable=1", uri=True)) as old,
    ):
        assert new.execute("PRAGMA user_version").fetchall() == [(2,)]
        assert new.execute("SELECT experiment FROM entries").fetchall() == [(name,)]
        for table in ("experiments", "trials", "failures"):
            assert new.execute(f"SELECT * FROM {table}").fetchall() == old.execute(f"SELECT * FROM {table}").fetchall()


def test_a_store_of_format_2_opens_whole(project, home):
    (home / "data").mkdir(parents=True)
    shutil.copy(SAMPLES / "store-2.sqlite", home / "data/abtest.sqlite")
    listed = project.run("list", "--all").stdout
    result = project.json("report", listed.splitlines()[2].split()[0])
    assert "sample" in listed and result["scenarios"][0]["findings"][0]["hunks"][0]["id"] == "0001#2"
    assert project.run("report", result["id"], "--format", "csv").stdout.count(",printed,") == result["cost"]["runs"]


def test_a_migration_that_fails_leaves_the_store_as_it_was(project, home, monkeypatch):
    (home / "data").mkdir(parents=True)
    shutil.copy(SAMPLES / "store-1.sqlite", home / "data/abtest.sqlite")
    with monkeypatch.context() as patch, pytest.raises(sqlite3.Error):
        patch.setitem(database._MIGRATIONS, 2, [*database._MIGRATIONS[2], "no statement"])
        database.Store(home / "data")
    assert "slower" in project.run("list", "--all").stdout


def test_a_bundle_of_format_1_replays(project):
    project.git("fetch", "--quiet", SAMPLES / "base.git-bundle", "main")
    result = project.json("replay", SAMPLES / "bundle-1.zip", "--runner", "local")
    assert result["scenarios"][0]["findings"][0]["hunks"] == result["replay"]["scenarios"][0]["findings"][0]["hunks"]


def test_a_newer_store_is_refused(project, home):
    project.run("list")
    with closing(sqlite3.connect(home / "data/abtest.sqlite")) as store:
        store.execute("PRAGMA user_version = 99")
    assert "Upgrade abtest" in project.run("list").stderr


def test_an_unfinished_experiment_of_the_first_release_resumes_and_keeps_its_trials(project, home):
    project.git("fetch", "--quiet", SAMPLES / "base.git-bundle", "main")
    (home / "data").mkdir(parents=True)
    subprocess.run(["tar", "xf", SAMPLES / "unfinished-1.tar.gz"], cwd=home / "data", check=True)
    with closing(sqlite3.connect(home / "data/abtest.sqlite", isolation_level=None)) as store:
        # As if it had been started here, with no record of another machine's conditions.
        store.execute(
            "UPDATE experiments SET plan = json_set(plan, '$.repo', ?), conditions = NULL", [str(project.top)]
        )
        ((name,),) = store.execute("SELECT id FROM experiments")
        stored = [json.loads(samples) for (samples,) in store.execute("SELECT samples FROM trials")]
    result = project.json("resume", name)
    assert result["scenarios"][0]["findings"][0]["hunks"][0]["id"] == "0001#2"
    (note,) = [notice["text"] for notice in result["warnings"] if notice["code"] == "trials_not_reused"]
    assert note.startswith(f"{len(stored)} stored trials") and len(stored) > 5
    old_runs = sum(len(row) for trial in stored for row in trial["values"]["printed"])
    assert project.run("report", name, "--format", "csv").stdout.count(",printed,") == old_runs + result["cost"]["runs"]
