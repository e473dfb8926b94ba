"""Exit status 2, the cause and the next step. `Project.run` fails on any traceback."""

import pytest

from tests.project import config, shell_program


@pytest.fixture
def series(project):
    project.commit({**shell_program(0), **config("run: sh cost.sh")})
    return project.series(shell_program(100))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--base", "nowhere"], ["'nowhere' is not a commit", "git log"]),
        (["--scenario", "mian"], ["no scenario", "Did you mean 'main'"]),
        (["--scenario", "wal_insert"], ["extends: postgres"]),
        (["--build", "echo broken pipe dream; exit 4"], ["the base", "status 4", "broken pipe dream", "Full log"]),
        (["--build", "grep -q '+ 0' cost.sh"], ["patch 0001", "build failed", "--base"]),
        (["--metric", r"speed (\d+)"], ["printed nothing that matches", "cost 1000"]),
        (["--metric", "wal"], ["Did you mean 'wall'"]),
        (["--set", "clients=4"], ["no such parameter"]),
        (["--cpus", "4000"], ["not available", "Choose from"]),
        (["--budget", "soon"], ["such as 90s"]),
        (["--threshold", "nan"], ["above zero"]),
        (["--output", "no/such/folder.json"], ["cannot be written"]),
        (["--repo", "/"], ["not a usable git repository", "--repo"]),
        (["--runner", "docker"], ["needs an image"]),
    ],
)
def test_options(project, series, options, words):
    done = project.run("bisect", series, *options)
    assert (done.returncode, done.stdout) == (2, "") and all(word in done.stderr for word in words), done.stderr


def test_a_patch_that_does_not_apply(project, series):
    project.commit(shell_program(7))
    done = project.run("compare", series, "--format", "json")
    assert done.returncode == 2 and "does not apply" in done.stderr and "--base" in done.stderr
    assert '"status": 2' in done.stdout


def test_no_engine_is_never_a_silent_fallback(project, series, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    done = project.run("compare", series, "--image", "c")
    assert done.returncode == 2 and "--runner local" in done.stderr


def test_the_error_of_a_parallel_make_is_shown_and_not_what_other_jobs_print_after_it(project):
    rules = "all: slow broken\nslow:\n\t@sleep 2; seq -f 'warning %g' 40\nbroken:\n\t@echo flex is missing; false\n"
    project.commit({"Makefile": rules, "cost.sh": "echo cost 1\n"})
    done = project.run("compare", project.series({"cost.sh": "echo cost 2\n"}), "--build", "make -j2", "--run", "true")
    assert done.returncode == 2 and "flex is missing" in done.stderr and "warning 40" not in done.stderr
