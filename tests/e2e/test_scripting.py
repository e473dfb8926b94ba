"""abtest under git bisect, on a terminal, and from Python."""

import json
import os
import subprocess
import sys
from dataclasses import asdict

import pytest

import abtest
from tests.project import config, shell_program

ABTEST = [sys.executable, "-m", "abtest"]


@pytest.fixture
def base(project):
    return project.commit({**shell_program(0, 0), **config("run: sh cost.sh")})


@pytest.mark.slow
def test_git_bisect_run_finds_the_commit_past_a_broken_one(project, base):
    commits = [project.commit(shell_program("(" if n == 4 else n, 90 * (n >= 6)), f"Commit {n}") for n in range(1, 9)]
    project.git("bisect", "start", "HEAD", base)
    printed = project.git("bisect", "run", *ABTEST, "compare", f"{base}..HEAD", "--threshold", "3", "--git-bisect")
    assert f"{commits[5]} is the first bad commit" in printed
    assert f"skip {commits[3]}" in project.git("bisect", "log")


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["--no-such-option"], 128),
        (["--scenario", "none"], 128),
        (["--build", "false"], 128),
        (["--budget", "1ms"], 125),
    ],
)
def test_git_bisect_stops_on_abtests_own_errors(project, base, options, status):
    assert project.run("compare", project.series(shell_program(1, 1)), "--git-bisect", *options).returncode == status


def test_a_gate_stops_once_the_status_is_decided(project, base):
    noisy = shell_program("ABTEST_SEED % 100 - 50", 0)
    result = project.compare(project.series(noisy, shell_program(900, 0)), gate=True)
    assert (result.status, result.scenarios[0].patches[0].step.verdict) == (1, "inconclusive")
    assert result.cost.trials < 10


def test_a_shallow_clone_gets_the_fix(project, base, tmp_path):
    project.commit(shell_program(1, 1))
    project.git("clone", "--quiet", "--depth=1", project.top.as_uri(), tmp_path / "shallow")
    done = project.run("compare", f"{base}..HEAD", "--repo", tmp_path / "shallow")
    assert done.returncode == 2 and "git fetch --unshallow" in done.stderr


@pytest.mark.parametrize("colour", [{}, {"NO_COLOR": "1"}])
def test_progress_on_a_terminal_has_no_colour(project, base, colour):
    ours, theirs = os.openpty()
    process = project.start(
        "compare", project.series(shell_program(500, 0)), stderr=theirs, env={**os.environ, **colour}
    )
    os.close(theirs)
    shown = subprocess.run(["cat"], stdin=ours, capture_output=True, text=True).stdout
    os.close(ours)
    assert "slower" in process.communicate()[0] and "building the base" in shown and "\x1b[3" not in shown


def test_the_api_returns_what_the_json_holds(project, base):
    result = abtest.verify(project.series(shell_program(-100, 0)), claim="10% faster")
    assert json.loads(json.dumps(asdict(result))) == project.json("report")
    with pytest.raises(abtest.AbtestError, match="does not exist"):
        abtest.bisect("absent/")


def test_help_does_not_wait_for_heavy_libraries():
    code = "import sys, abtest.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "numpy", "docker", "git", "pydantic", "matplotlib"} & set(loaded)


@pytest.mark.parametrize("error", ["BrokenPipeError(32, 'Broken pipe')", "EOFError('Broken pipe')"])
def test_an_error_that_typer_would_swallow_does_not_read_as_slower(error, tmp_path):
    code = f"from abtest.cli import main\n@main.app.command()\ndef fail(): raise {error}\nmain.main()"
    done = subprocess.run([sys.executable, "-c", code, "fail"], capture_output=True, env={"TMPDIR": tmp_path})
    assert done.returncode == 2 and b"Broken pipe" in done.stderr
