"""A damaged or outdated cache entry, or a stand-in for the real input, is never measured."""

import hashlib
import os
import shutil
import subprocess
import sys

import pytest

from abtest.errors import AbtestError
from tests.project import SHELL, C, c_program, codes, config, shell_program


def percent(result):
    return round(result.scenarios[0].overall.percent)


def empty(paths):
    files = [path for path in paths if path.is_file()]
    assert files
    for path in files:
        path.write_bytes(b"")


@pytest.mark.slow
@pytest.mark.parametrize("damaged", ["blobs/*/*", "builds/*.json"])
def test_an_emptied_cache_entry_is_made_again(project, home, damaged):
    project.commit(c_program("return 0;"))
    series = project.series(c_program("return 100;"))
    project.compare(series, **C)
    empty((home / "cache").glob(damaged))
    assert percent(project.compare(series, **C)) == 10


def test_an_emptied_product_is_not_built_upon(project, home):
    rules = "app: a.out b.out\n\tcat a.out b.out >app\n%.out: %.in\n\tcp $< $@\n"
    settings = config("run: sh app", top="build: make\nincremental: true")
    project.commit({"Makefile": rules, "a.in": "a=50\n", "b.in": "echo cost $((a + 50))\n", **settings})
    project.compare(project.series({"b.in": "echo cost $((a + 60))\n"}))
    empty(home.glob("cache/workspaces/*/tree/a.out"))
    assert percent(project.compare(project.series({"b.in": "echo cost $((a + 70))\n"}, name="other"))) == 20


def test_an_emptied_dependency_is_fetched_again(project, home):
    project.commit(
        {
            "b": "0",
            **config("run: echo cost $(($(cat $ABTEST_DEPS/a) + $(cat b)))", top="fetch: echo 100 >$ABTEST_DEPS/a"),
        }
    )
    series = project.series({"b": "10"})
    project.compare(series)
    empty(home.glob("cache/deps/*/a"))
    assert percent(project.compare(series)) == 10


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["behind $CC", "on PATH", "a Python package"])
def test_builds_from_before_and_after_an_upgrade_are_not_mixed(project, tmp_path, monkeypatch, tool):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    monkeypatch.setenv("PATH", f"{tmp_path}/venv/bin:{os.environ['PATH']}")
    monkeypatch.setenv("CC", f"{tmp_path}/wrapper")
    script = tmp_path / ("wrapper" if tool == "behind $CC" else "venv/bin/translate")
    build = {"behind $CC": "$CC", "on PATH": "translate", "a Python package": "python3 -B -m translator"}[tool]

    def install(version):
        if tool == "a Python package":
            (packages / "translator.py").write_text(f"print({version})")
            (packages / f"translator-{version}.dist-info").mkdir()
        elif tool == "on PATH" or not script.exists():
            script.write_text(f"#!/bin/sh\ncat {tmp_path}/version # {version}\n")
            script.chmod(0o755)
        (tmp_path / "version").write_text(str(version))

    project.commit({"a": "0"})
    for version in (100, 2000):
        install(version)
        series = project.series({"a": str(version)}, name=f"s{version}")
        assert percent(project.compare(series, build=f"{build} >made", run="echo cost $(cat made)")) == 0


def test_a_header_that_is_installed_after_a_build_was_cut_short_is_used(project, tmp_path):
    for folder in ("first", "second"):
        (tmp_path / folder).mkdir()
    (tmp_path / "second/cost.h").write_text("#define COST 0\n")
    project.commit(c_program("return COST;", top="#include <cost.h>"))
    series = project.series(c_program("return COST + 100;", top="#include <cost.h>"))
    os.mkfifo(tmp_path / "gate")
    compile = f"cc -MD -I{tmp_path}/first -I{tmp_path}/second -c main.c"
    build = f"{compile} && echo >{tmp_path}/gate && cat {tmp_path}/gate && cc main.o -o app"
    with project.start("compare", series, "--build", build, "--run", "./app") as first:
        (tmp_path / "gate").read_text()
        first.kill()
    (tmp_path / "gate").unlink()
    (tmp_path / "first/cost.h").write_text("#define COST 1000\n")
    overall = project.compare(series, build=build, run="./app").scenarios[0].overall
    assert (overall.before, round(overall.percent)) == (2000, 5)


@pytest.mark.parametrize("change", ["CFLAGS", "cache"])
def test_resuming_with_builds_that_differ_is_refused(project, home, monkeypatch, change):
    project.commit(shell_program(0))
    build = "echo $CFLAGS >flags" if change == "CFLAGS" else "date +%N >stamp"
    first = project.compare(project.series(shell_program(100)), build=build, budget="1ms", **SHELL)
    if change == "CFLAGS":
        monkeypatch.setenv("CFLAGS", "-O3")
    else:
        shutil.rmtree(home / "cache")
    done = project.run("resume", "--budget", "1m")
    assert done.returncode == 2 and "differs from the one that was measured" in done.stderr
    assert project.json("report")["cost"]["trials"] == first.cost.trials


@pytest.mark.parametrize("installed", ["checkout", "copy"])
def test_python_in_isolated_mode_may_not_load_another_copy(project, tmp_path, installed):
    project.commit({"src/shop/__init__.py": "COST = 100\n", "b.py": "import shop\nprint('cost', shop.COST)\n"})
    series = project.series({"src/shop/__init__.py": "COST = 150\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    if installed == "checkout":
        (packages / "shop.pth").write_text(f"{project.top}/src\n")
    else:
        shutil.copytree(project.top / "src/shop", packages / "shop")
    with pytest.raises(AbtestError, match="not its arm's own copy"):
        project.compare(series, run=f"{tmp_path}/venv/bin/python -I b.py")


def test_a_script_that_reaches_into_the_checkout_is_an_error(project):
    project.commit({**shell_program(0), "run.sh": f"sh {project.top}/cost.sh\n"})
    with pytest.raises(AbtestError, match="not its arm's own copy"):
        project.compare(project.series(shell_program(100)), run="sh run.sh")


@pytest.mark.parametrize("subject", ["commit faster", "commit HEAD", "commit {base}", ""])
def test_a_subject_never_changes_which_commits_a_range_has(project, subject):
    base = project.commit(shell_program(0))
    project.write(shell_program(100))
    project.git("commit", "--quiet", "--all", "--allow-empty-message", "--message", subject.format(base=base))
    (patch,) = project.compare(f"{base}..HEAD", **SHELL).scenarios[0].patches
    assert (patch.title, round(patch.step.percent)) == (subject.format(base=base), 10)


def pointer(project, content, fetched=True):
    name = hashlib.sha256(content).hexdigest()
    if fetched:
        project.write({f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}": content})
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize {len(content)}\n"


LFS = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}
SIZE = "n=$(wc -c <input.bin) && echo cost $n"


def test_an_input_under_git_lfs_is_its_content(project):
    project.commit({**LFS, "input.bin": pointer(project, bytes(5000)), "logo.bin": pointer(project, b"x", False)})
    result = project.compare(project.series({"input.bin": pointer(project, bytes(6000))}), run=SIZE)
    assert (result.scenarios[0].overall.before, percent(result)) == (5000, 20) and "lfs_absent" in codes(result)


@pytest.mark.parametrize("unfetched", [0, 1, 2])
def test_a_changed_input_under_git_lfs_must_be_there_for_every_arm(project, unfetched):
    first, *later = ({"input.bin": pointer(project, bytes(5000 + n), fetched=n != unfetched)} for n in range(3))
    project.commit({**LFS, **first})
    with pytest.raises(AbtestError, match="whose contents Git LFS has not fetched"):
        project.compare(project.series(*later), run=SIZE)


@pytest.mark.parametrize("changed", ["other", "input.bin"])
def test_an_input_that_git_lfs_has_not_fetched_is_refused(project, changed):
    project.commit({**LFS, "input.bin": pointer(project, bytes(5000), fetched=False)})
    with pytest.raises(AbtestError, match="git lfs fetch"):
        project.compare(
            project.series({changed: pointer(project, b"new", fetched=False)[: None if "." in changed else 9]}),
            run=SIZE,
        )
