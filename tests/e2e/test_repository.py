"""The user's repository is only read, whatever its shape and settings. A patch stays in the workspace."""

import io
import subprocess
import tarfile

import pytest

from benchmarks.kills import fingerprint
from tests.project import COST, SHELL, Project, config, ids, shell_program


def culprit(project, *series, **options):
    (finding,) = project.bisect(*series, **{**SHELL, **options}).scenarios[0].findings
    return ids(finding.hunks)


def test_unusual_settings_change_nothing_and_nothing_changes(project, tmp_path, monkeypatch):
    project.commit({**shell_program(0, 0), ".gitattributes": "*.sh export-ignore -diff\n", "sub/file": "x\n"})
    project.write({"../hooks/" + name: f"#!/bin/sh\ntouch {tmp_path}/ran\n" for name in ("post-index-change", "diff")})
    for hook in (tmp_path / "hooks").iterdir():
        hook.chmod(0o755)
    project.write({
        "../gitconfig": f"[core]\nautocrlf = true\nhooksPath = {tmp_path}/hooks\nsplitIndex = true\n"
        "[color]\nui = always\n"
        f"[diff]\nnoprefix = true\ncontext = 20\nexternal = {tmp_path}/hooks/diff\n[apply]\nwhitespace = error\n",
        **shell_program(1, 90),
    })  # fmt: skip
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    before = fingerprint(project.top)
    assert culprit(project, repo=project.top / "sub") == ["0001#2"]
    assert fingerprint(project.top) == before and not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", [["worktree", "add", "--detach"], ["clone", "--bare", "."], ["clone", "--depth=1", "--no-local", "."]]
)
def test_worktrees_and_bare_and_shallow_clones_in_paths_with_spaces(project, tmp_path, monkeypatch, command):
    monkeypatch.setenv("ABTEST_HOME", str(tmp_path / "my home"))
    project.commit({})
    project.commit(shell_program(0, 0))
    series, copy = project.series(shell_program(1, 90)), tmp_path / "a copy"
    project.git(*command, "--quiet", copy)
    before = fingerprint(project.top), fingerprint(copy)
    assert culprit(project, series, repo=copy, build="cc --version") == ["0001#2"]
    assert (fingerprint(project.top), fingerprint(copy)) == before


def test_a_submodules_update_is_a_hunk(project, tmp_path):
    library = Project(tmp_path / "library")
    first, _ = library.commit(shell_program(0)), library.commit(shell_program(90))
    project.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.top, "lib")
    for revision in (first, "main"):
        project.git("-C", "lib", "checkout", "--quiet", revision)
        project.commit({"note": revision})
    assert culprit(project, "HEAD~..", run="sh lib/cost.sh") == ["0001#1"]
    project.write({"lib/cost.sh": "edited\n"})
    assert "submodule lib has uncommitted changes" in project.run("hunks").stderr


def new_file(path, text="x", mode="100644"):
    header = f"diff --git a/{path} b/{path}\nnew file mode {mode}\n"
    return header + f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{text}\n\\ No newline at end of file\n"


@pytest.mark.parametrize("way", ["dots", "absolute", "symlink", "earlier symlink", ".git", "context"])
def test_a_patch_cannot_write_outside(project, tmp_path, way):
    project.commit(shell_program(0))
    up, link = "../" * 12 + f"{tmp_path}/escaped"[1:], new_file("link", tmp_path, "120000")
    patches = {
        "dots": [new_file(up)],
        "absolute": [f"--- /dev/null\n+++ {tmp_path}/escaped\n@@ -0,0 +1 @@\n+x\n"],
        "symlink": [link + new_file("link/escaped")],
        "earlier symlink": [link, new_file("link/escaped")],
        ".git": [new_file(".git/escaped")],
        "context": [f"*** /dev/null\n--- b/{up}\n***************\n*** 0 ****\n--- 1 ----\n+ x\n"],
    }[way]
    project.write({f"../series/{number:04}.patch": text for number, text in enumerate(patches, 1)})
    done = project.run("compare", "../series", "--run", "sh cost.sh", "--metric", COST)
    assert done.returncode == 2 or way == "absolute"  # which loses its leading slash, as under `patch -p1`
    assert not list(tmp_path.rglob("escaped"))


def test_a_commit_cannot_put_a_file_below_a_link(project, tmp_path):
    def git(*arguments, text):
        return subprocess.check_output(["git", *arguments], input=text, text=True).strip()

    base = project.commit(shell_program(0))
    blob = git("hash-object", "-w", "--stdin", text=str(tmp_path))
    inner = git("mktree", text=f"100644 blob {blob}\tescaped\n")
    tree = git("mktree", text=f"120000 blob {blob}\ta\n040000 tree {inner}\ta\n")
    tip = project.git("commit-tree", "-p", base, "-m", "Both", tree).strip()
    assert "would leave the workspace" in project.run("compare", f"{base}..{tip}", "--run", "true").stderr
    assert not (tmp_path / "escaped").exists()


def test_an_archives_names_never_reach_the_disk(project, tmp_path):
    project.commit(shell_program(0))
    with tarfile.open(tmp_path / "series.tar", "w") as archive:
        for name in ("../escaped.patch", f"{tmp_path}/escaped.patch"):
            member = tarfile.TarInfo(name)
            member.size = len(new_file("x"))
            archive.addfile(member, io.BytesIO(new_file("x").encode()))
    assert project.run("hunks", tmp_path / "series.tar").returncode == 0 and not list(tmp_path.rglob("escaped*"))


def test_a_patch_cannot_change_the_config_or_the_scenarios_files(project):
    settings = config('run: sh "$ABTEST_FILES/bench.sh"', top="files: bench.sh")
    project.commit({**shell_program(0), "bench.sh": "sh cost.sh\n", **settings})
    series = project.series({**shell_program(500), "bench.sh": "echo cost 1\n", **config("run: echo cost 1")})
    assert round(project.compare(series).scenarios[0].overall.percent) == 50
