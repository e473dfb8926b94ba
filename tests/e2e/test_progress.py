"""What abtest says while it works, and what it remembers of how that ended."""

import os
import re
import time
from pathlib import Path

import pytest

from abtest.cli import progress
from abtest.progress import Building
from tests.project import SHELL, config, shell_program


def test_a_silence_is_broken(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SILENCE", 0.05)
    said, deadline = "", time.monotonic() + 30
    with progress.shown() as listener:
        listener(Building("the base", log="/a/log", last_seconds=40))
        while "for 1 s" not in said and time.monotonic() < deadline:
            said += capsys.readouterr().err
    assert "] for 1 s: building the base (the last such build took 40 s); log: /a/log" in said


@pytest.mark.parametrize("runner", ["local", "docker"])
def test_a_builds_log_can_be_read_while_it_runs(project, runner, request):
    image = ["--image", "c"] if runner == "docker" and request.getfixturevalue("engine") else []
    project.commit({**shell_program(0), **config("run: sh cost.sh", top="build: echo under way; sleep 100")})
    with project.start("compare", project.series(shell_program(1)), *image) as process:
        log = Path(
            next(found[1] for line in process.stderr if (found := re.search(r"building the base; log: (.*)", line)))
        )
        while process.poll() is None and not (log.exists() and log.read_text()):
            time.sleep(0.05)
        process.terminate()
        process.communicate()
    assert log.read_text() == "under way\n"


def test_a_subset_that_fails_is_named(project):
    project.commit(shell_program(0, 0))
    said = []
    build = "! grep -q 500 cost.sh || grep -q 7 cost.sh"
    project.bisect(project.series(shell_program(500, 7)), build=build, progress=said.append, **SHELL)
    assert any(re.match(r"the build of 0001#1 failed with status 1; log: /", line) for line in said)
    assert any("the last such build took" in line for line in said)


def test_list_says_how_each_ended(project):
    project.commit({**shell_program(0), **config("run: sh cost.sh")})
    series = project.series(shell_program(100))
    project.run("compare", series, "--build", "false")
    project.run("bisect", series)
    _, _, found, failed = project.run("list").stdout.splitlines()
    assert re.search(r"bisect .*\(Change 1\) +main +project +\+10.0% slower; by 0001#1", found)
    assert "error: On the base, build failed with status 1" in failed


def test_equal_files_are_stored_once(project, home):
    project.commit({**shell_program(0), **config("run: sh cost.sh", top="files: [data]")})
    series = project.series(shell_program(100))
    project.write({"data": os.urandom(1 << 20)})
    first, second = (project.compare(series, budget="1ms").id for _ in range(2))

    def large_files():
        return {path.stat().st_ino for path in (home / "data").rglob("*") if path.stat().st_size > 1 << 20}

    assert len(large_files()) == 1
    project.run("rm", first)
    assert project.run("resume", second, "--budget", "30s").returncode == 1
    project.run("rm", second)
    assert not large_files()


def test_a_reader_that_leaves_does_not_change_the_status(project):
    project.commit(shell_program(100))
    project.compare(project.series(shell_program(0)), **SHELL)
    with project.start("report", "--format", "csv") as process:
        process.stdout.close()
    assert process.returncode == 0


@pytest.mark.parametrize("command", ["compare", "bisect"])
def test_time_ends_a_build_and_progress_says_how_long_is_left(project, command):
    project.commit({**shell_program(0), **config("run: sh cost.sh", top="build: sleep 100")})
    series, start = project.series(shell_program(1)), time.monotonic()
    done = project.run(command, series, "--time", "6s")
    assert done.returncode == 2 and "The time ended before anything was measured" in done.stderr
    assert time.monotonic() - start < 60 and re.search(r", 0:0\d left\] building the base", done.stderr)


def test_time_ends_the_measuring_with_a_report_and_resume_goes_on(project, tmp_path):
    """The trials wait for as long as a file exists, and the traced runs before them do not."""
    (tmp_path / "wait").touch()
    run = f"run: grep -q 'TracerPid:.0' /proc/self/status && [ -e {tmp_path}/wait ] && sleep 50; sh cost.sh"
    project.commit({**shell_program(0), **config(run)})
    report = project.json("compare", project.series(shell_program(500)), "--time", "10s")
    assert report["status"] == 3 and "time" in [warning["code"] for warning in report["warnings"]]
    (tmp_path / "wait").unlink()
    assert project.json("resume", "--time", "5m")["status"] == 1
