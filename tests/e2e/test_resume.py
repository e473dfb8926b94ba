"""Nothing lost, and nothing left behind. `python -m benchmarks.kills` does this at 50 random moments."""

import json
import os
import random
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks import kills
from tests.project import config, shell_program


def until(process, words):
    for line in process.stderr:
        if words in line:
            return
    pytest.fail(f"abtest never said {words!r}")


def stored_trials(home):
    with closing(sqlite3.connect(home / "data/abtest.sqlite")) as store:
        return store.execute("SELECT key, samples FROM trials ORDER BY rowid").fetchall()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runner", "how", "moment"),
    [
        ("local", "SIGKILL", "building patch 0001"),
        ("local", "SIGTERM", "searching"),
        ("local", "family", "confirming"),
        ("docker", "SIGKILL", "searching"),
    ],
)
def test_killed_and_resumed(project, request, home, runner, how, moment):
    if runner == "docker":
        request.getfixturevalue("engine")
    mark = kills.prepare(project.top)
    before, process = kills.fingerprint(project.top), kills.bisect(project.top, runner)
    until(process, moment)
    if how == "family":
        eventually(lambda: any(mark in line for line in kills.leftovers(mark, runner)))
    assert not list(kills.strike(process, how, runner, random.Random(0)))
    if how != "family":
        eventually(lambda: not kills.leftovers(mark, runner))
    finished = stored_trials(home)
    assert list(kills.faults_of_resuming(project.top, mark, runner, before)) == []
    assert stored_trials(home)[: len(finished)] == finished


def test_ctrl_c_prints_the_suspects_and_resuming_takes_no_extra_look(project, home):
    project.commit({**shell_program(0, 0, 0, 0), **config("run: sh cost.sh")})
    options = [project.series(shell_program(1, "ABTEST_SEED % 9", 200, 1)), "--seed", "4", "--threshold", "3"]
    process = project.start("bisect", *options, "--format", "json")
    until(process, "confirming")
    process.send_signal(signal.SIGINT)
    cut = json.loads(process.communicate()[0])
    assert process.returncode == 130 and [h["id"] for h in cut["scenarios"][0]["remainders"][0]["suspects"]] == [
        "0001#3"
    ]
    resumed = project.json("resume")
    keys = [key for key, _ in stored_trials(home)]
    whole = project.json("bisect", *options)
    assert [key for key, _ in stored_trials(home)] == keys * 2
    assert resumed["cost"]["compiled"] + cut["cost"]["compiled"] == whole["cost"]["builds"]


@pytest.mark.slow
def test_a_lost_engine(project, relay):
    mark = kills.prepare(project.top)
    before = kills.fingerprint(project.top)
    process = project.start("bisect", "HEAD~..", env={**os.environ, "DOCKER_HOST": relay.address})
    until(process, "searching")
    relay.close()
    assert "abtest resume" in process.communicate()[1] and process.returncode == 2
    assert list(kills.faults_of_resuming(project.top, mark, "docker", before)) == []


def test_a_full_disk_is_no_variants_fault(project, tmp_path):
    (tmp_path / "disk").symlink_to("/dev/full")
    build = f"build: grep -q '+ 0' cost.sh || ls >{tmp_path}/disk"
    project.commit({**shell_program(0), **config("run: sh cost.sh", top=build)})
    done = project.run("bisect", project.series(shell_program(500)))
    assert done.returncode == 2 and "The disk is full" in done.stderr
    (tmp_path / "disk").unlink()
    result = project.json("resume")
    assert result["scenarios"][0]["findings"] and result["cost"]["compiled"] == 1


def test_samples_from_changed_conditions_are_not_mixed(project, tmp_path, monkeypatch):
    kills.prepare(project.top)
    process = kills.bisect(project.top, "local")
    until(process, "searching")
    assert not list(kills.strike(process, "SIGINT", "local", random.Random(0)))
    project.write({"../bin/cc": "#!/bin/sh\necho cc 99\n"})
    (tmp_path / "bin/cc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    assert "conditions have changed: cc was" in project.run("resume").stderr


@pytest.mark.slow
def test_two_at_once_take_turns_and_share_the_cache(project, tmp_path):
    project.commit(
        {**shell_program(0), **config("run: sh cost.sh", f"setup: until [ -e {tmp_path}/go ]; do sleep 0.1; done")}
    )
    command = ["compare", project.series(shell_program(500)), "--format", "json"]
    first = project.start(*command)
    until(first, "tracing one run")
    second = project.start(*command)
    until(second, f"(process {first.pid}) to finish")
    (tmp_path / "go").touch()
    results = [json.loads(process.communicate()[0]) for process in (first, second)]
    assert [(result["status"], result["cost"]["compiled"]) for result in results] == [(1, 2), (1, 0)]


def test_what_ended_an_experiment_is_tried_again_and_the_budget_can_grow(project, tmp_path):
    project.commit({**shell_program(0), **config("run: sh cost.sh", top=f"fetch: test -e {tmp_path}/network")})
    assert project.run("compare", project.series(shell_program(500)), "--budget", "1ms").returncode == 2
    (tmp_path / "network").touch()
    assert [project.json("resume", *more)["status"] for more in ([], [], ["--budget", "1m"])] == [3, 3, 1]


def test_a_resumed_experiment_says_that_its_findings_have_changed(project):
    project.commit({**shell_program(0, 0), **config("run: sh cost.sh")})
    first = project.json("bisect", project.series(shell_program(80, 500)), "--threshold", "3")
    files = {
        path: Path(path).read_text() for path in (each["patch_file"] for each in first["scenarios"][0]["findings"])
    }
    resumed = project.json("resume", "--threshold", "20")
    (finding,) = resumed["scenarios"][0]["findings"]
    assert len(files) == 2 and files == {path: Path(path).read_text() for path in files}
    assert "500" in Path(finding["patch_file"]).read_text()
    assert {"findings_changed", "trials_not_reused"} <= {notice["code"] for notice in resumed["warnings"]}


def test_a_failed_experiment_gives_up_its_name(project):
    project.commit({**shell_program(0), **config("run: sh cost.sh")})
    command = "compare", project.series(shell_program(500)), "--name", "mine"
    assert [project.run(*command, *more).returncode for more in (["--build", "false"], [], [])] == [2, 1, 2]
