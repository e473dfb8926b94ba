"""What earlier releases stored opens whole. Each sample was made by its release, and never changes."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from abtest.store import database

SAMPLES = Path(__file__).parents[1] / "samples"
SECOND_RELEASE = SAMPLES / "0.2.0"


def unpack(archive, project, home):
    """Make it a store whose experiment was started in this project. Returns that experiment's id and its trials."""
    (home / "data").mkdir(parents=True)
    subprocess.run(["tar", "xf", archive], cwd=home / "data", check=True)
    with closing(sqlite3.connect(home / "data/abtest.sqlite", isolation_level=None)) as store:
        store.execute(
            "UPDATE experiments SET plan = json_set(plan, '$.repo', ?), conditions = NULL", [str(project.top)]
        )
        ((name,),) = store.execute("SELECT id FROM experiments")
        return name, [json.loads(samples) for (samples,) in store.execute("SELECT samples FROM trials")]


def blamed(result):
    return [hunk["id"] for finding in result["scenarios"][0]["findings"] for hunk in finding["hunks"]]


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
        assert new.execute("PRAGMA user_version").fetchall() == [(3,)]
        assert new.execute("SELECT experiment FROM entries").fetchall() == [(name,)]
        for query in ("SELECT id, repo, created, plan, conditions FROM experiments", "SELECT * FROM trials"):
            assert new.execute(query).fetchall() == old.execute(query).fetchall()
        records = new.execute("SELECT experiment, key, fields FROM records").fetchall()
        assert records == old.execute("SELECT * FROM failures").fetchall()
        before, after = (json.loads(db.execute("SELECT result FROM experiments").fetchone()[0]) for db in (old, new))
    assert after["conditions"]["host"].pop("core_kinds") == [] and after == before


@pytest.mark.parametrize("is_damaged", [False, True])
def test_the_results_of_jobs_get_their_types(tmp_path, is_damaged):
    records = {
        "Failure": {"phase": "build", "problem": "failed", "output": "no reason"},
        "BuildDigest": {"digest": "1234"},
        "Width": {"lanes": 2},
        "Clues": {"samples": {}, "changed": {}},
        "Unmovable": {"path": "app", "reason": "it is packed"},
    }
    shutil.copy(SAMPLES / "store-2.sqlite", tmp_path / "abtest.sqlite")
    with closing(sqlite3.connect(tmp_path / "abtest.sqlite")) as old, old:
        old.executemany("INSERT INTO failures VALUES ('x', ?, ?)", [(key, json.dumps(records[key])) for key in records])
        old.execute("INSERT INTO trials VALUES ('y', 'last', ?)", ["x" * 50_000])
    if is_damaged:
        os.truncate(tmp_path / "abtest.sqlite", (tmp_path / "abtest.sqlite").stat().st_size - 8192)
    with closing(database.Store(tmp_path)) as store:
        assert store.records("x") == {name: (name, fields) for name, fields in records.items()}
    assert bool(list(tmp_path.glob("damaged-*"))) == is_damaged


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
    name, stored = unpack(SAMPLES / "unfinished-1.tar.gz", project, home)
    result = project.json("resume", name)
    assert result["scenarios"][0]["findings"][0]["hunks"][0]["id"] == "0001#2"
    (note,) = [notice["text"] for notice in result["warnings"] if notice["code"] == "trials_not_reused"]
    assert note.startswith(f"{len(stored)} stored trials") and len(stored) > 5
    old_runs = sum(len(row) for trial in stored for row in trial["values"]["printed"])
    assert project.run("report", name, "--format", "csv").stdout.count(",printed,") == old_runs + result["cost"]["runs"]


def test_an_explained_experiment_of_the_second_release_opens_whole(project, home):
    name, stored = unpack(SECOND_RELEASE / "explained.tar.gz", project, home)
    result = project.json("report", "sample")
    assert (result["id"], blamed(result)) == (name, ["0001#2"])
    assert all("ld-linux" in project.run("report", name, "--format", each).stdout for each in ("text", "html"))
    runs = sum(len(row) for trial in stored for row in trial["values"]["printed"])
    assert project.run("report", name, "--format", "csv").stdout.count(",printed,") == runs > 300


def test_an_unfinished_experiment_of_the_second_release_resumes_and_keeps_its_trials(project, home):
    project.git("fetch", "--quiet", SECOND_RELEASE / "bases.git-bundle", "c")
    name, stored = unpack(SECOND_RELEASE / "unfinished.tar.gz", project, home)
    assert blamed(project.json("resume", name)) == ["0001#2"]
    with closing(sqlite3.connect(home / "data/abtest.sqlite")) as store:
        now = [json.loads(samples) for (samples,) in store.execute("SELECT samples FROM trials ORDER BY rowid")]
    assert len(stored) > 5 and now[: len(stored)] == stored


def test_a_bundle_of_the_second_release_replays(project):
    project.git("fetch", "--quiet", SECOND_RELEASE / "bases.git-bundle", "c")
    result = project.json("replay", SECOND_RELEASE / "bundle.zip", "--runner", "local")
    assert blamed(result) == blamed(result["replay"]) == ["0001#2"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("go"), reason="no Go")
def test_a_harness_that_the_second_release_misread_is_listed_and_measured_anew(project, home):
    """Its short run saw only the 100 ms of a lazy set-up, and passed calls that take ten times as long."""
    project.git("fetch", "--quiet", SECOND_RELEASE / "bases.git-bundle", "go")
    name, stored = unpack(SECOND_RELEASE / "lazy-set-up.tar.gz", project, home)
    assert project.json("report", name)["scenarios"][0]["overall"]["verdict"] == "same"
    result = project.json("resume", name, "--budget", "20m")
    assert result["status"] == 1 and result["scenarios"][0]["overall"]["percent"] > 200
    assert any(notice["text"].startswith(f"{len(stored)} stored trials do not count") for notice in result["warnings"])
