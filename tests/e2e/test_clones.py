"""Repositories that lack objects, keep them elsewhere, name them otherwise, or lose them later."""

import json
import shutil

import pytest

from benchmarks.kills import fingerprint
from tests.project import SHELL, Project, codes, config, ids, shell_program

_FILES = ["-c", "protocol.file.allow=always"]


def culprit(project, *series, **options):
    (finding,) = project.bisect(*series, **{**SHELL, **options}).scenarios[0].findings
    return ids(finding.hunks)


@pytest.mark.slow
def test_sha256(project):
    shutil.rmtree(project.top / ".git")
    project.git("init", "--quiet", "--object-format=sha256")
    base = project.commit({**shell_program(0, 0), **config("run: sh cost.sh")})
    series = project.series(shell_program(1, 90), options=[f"--base={base}"])
    assert len(base) == 64 and culprit(project, series) == ["0001#2"]
    project.commit(shell_program(90, 1))
    assert culprit(project, "HEAD~..") == ["0001#1"]
    project.run("export", "--output", "../bundle.zip")
    assert project.json("replay", "../bundle.zip", "--runner", "local")["status"] == 1


@pytest.fixture(params=["blob:none", "tree:0"])
def partial(project, tmp_path, request):
    for costs in ((0, 0), (1, 90), (2, 90)):
        project.commit({f"sub/{name}": text for name, text in shell_program(*costs).items()})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "--quiet", f"--filter={request.param}", project.top.as_uri(), tmp_path / "partial")
    return tmp_path / "partial"


@pytest.mark.slow
def test_a_range_in_a_partial_clone(project, partial):
    before = fingerprint(partial)
    assert culprit(project, "HEAD~2..", repo=partial, run="sh sub/cost.sh") == ["0001#2"]
    assert fingerprint(partial) == before


def test_a_partial_clone_whose_remote_has_gone(project, partial):
    shutil.rmtree(project.top / ".git")
    done = project.run("hunks", "HEAD~2..", "--repo", partial)
    assert done.returncode == 2 and "partial clone lacks files" in done.stderr


@pytest.fixture
def library(project, tmp_path):
    """A submodule, whose second commit is slower. The project is at its first."""
    made = Project(tmp_path / "library")
    first, made.slow = made.commit(shell_program(0)), made.commit(shell_program(90))
    project.git(*_FILES, "submodule", "--quiet", "add", made.top, "lib")
    project.git("-C", "lib", "checkout", "--quiet", first)
    project.commit({})
    return made


def test_a_submodule_in_a_linked_worktree(project, library, tmp_path):
    linked = tmp_path / "linked"
    slower = library.commit(shell_program(200))  # which only the worktree's own copy will have
    project.git("worktree", "add", "--quiet", "--detach", linked)
    project.git("-C", linked, *_FILES, "submodule", "--quiet", "update", "--init")
    project.git("-C", linked / "lib", "checkout", "--quiet", slower)
    project.git("-C", linked, "commit", "--quiet", "--all", "--message", "Update")
    assert culprit(project, "HEAD", repo=linked, run="sh lib/cost.sh") == ["0001#1"]


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["commits", "a merge", "patches"])
def test_an_experiment_outlives_a_rebase_and_gc(project, home, shape):
    base = project.commit({**shell_program(0, 0), **config("run: sh cost.sh")})
    project.git("checkout", "--quiet", "-b", "topic")
    project.commit({"sub/new": "file\n"})
    project.commit(shell_program(1, 90))
    project.git("format-patch", "--quiet", f"--base={base}", "--output-directory=../series", base)
    if shape == "a merge":
        project.git("checkout", "--quiet", "--detach", base)
        project.git("merge", "--quiet", "--no-ff", "--message=Merge", "topic")
    series = "../series" if shape == "patches" else f"{base}..HEAD"
    assert project.json("bisect", series, "--budget", "1ms")["status"] == 3
    project.git("checkout", "--quiet", "main")
    project.git("branch", "--quiet", "-D", "topic")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "--quiet", "--prune=now")
    shutil.rmtree(home / "cache")
    (finding,) = project.json("resume", "--budget", "2m")["scenarios"][0]["findings"]
    assert "+ 90" in json.dumps(finding["hunks"])
    assert project.run("export", "--output", "../bundle.zip").returncode == 0
    assert project.json("replay", "../bundle.zip", "--runner", "local")["status"] == 1


def test_a_change_to_a_submodule_that_is_not_checked_out_is_said_not_to_be_measured(project, library, tmp_path):
    project.git("-C", "lib", "checkout", "--quiet", library.slow)
    project.commit({})
    project.git("clone", "--quiet", project.top, tmp_path / "plain")
    assert "submodule_absent" in codes(project.compare("HEAD", repo=tmp_path / "plain", run="echo cost 100"))
    assert "submodule_absent" not in codes(project.compare("HEAD", run="sh lib/cost.sh"))
