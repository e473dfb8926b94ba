"""Builds are cached and never stale, and each arm runs its own code."""

import os
import shutil
import subprocess
import sys

import pytest

from abtest.errors import AbtestError
from tests.project import C, c_program, config

HEADER = {
    "Makefile": "app: main.o\n\t$(CC) -o app main.o\n",
    "cost.h": "#define COST 0\n",
    **c_program("return COST;", top='#include "cost.h"'),
}
INCREMENTAL = config("run: ./app", top="build: make\nincremental: true\nartifacts: [app]")
SHARED = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_library(work SHARED work.c)\n"
    "add_executable(app main.c)\ntarget_link_libraries(app work)\n",
    "work.c": "int other(void) { return 1; }\nint work(void) { return 0; }\n",
    **c_program("return work();", top="int work(void);"),
}
PACKAGE = {"src/shop/__init__.py": "COST = 100\n", "bench.py": "import shop\nprint('cost', shop.COST)\n"}


def percent(result):
    return round(result.scenarios[0].overall.percent, 3)


def test_a_header_only_patch_is_rebuilt_though_make_does_not_track_it(project):
    project.commit(HEADER)
    assert percent(project.compare(project.series({"cost.h": "#define COST 100\n"}), build="make", run="./app")) == 10


def test_builds_are_cached_by_content(project):
    project.commit(c_program("return 0;"))
    series = project.series(c_program("return 100;"))
    assert project.compare(series, **C).cost.compiled == 2
    project.git("commit", "--quiet", "--amend", "--message=The same tree")
    assert project.compare(series, **C).cost.compiled == 0


@pytest.mark.slow
def test_a_changed_recipe_or_variable_is_another_build(project, monkeypatch):
    project.commit(c_program("return 0;"))
    series = project.series(c_program("return EXTRA;"))
    for extra in (100, 200):
        monkeypatch.setenv("CFLAGS", f"-DEXTRA={extra}")
        assert percent(project.compare(series, build="make main", run="./main")) == extra / 10
    assert percent(project.compare(series, build="make main CFLAGS=-DEXTRA=300", run="./main")) == 30


@pytest.mark.skipif(not shutil.which("ccache"), reason="no ccache")
def test_ccache_is_used(project, home):
    project.commit({**HEADER, "README": ""})
    project.compare(project.series({"README": "words\n"}), build="make", run="./app")
    printed = subprocess.check_output(["ccache", "-d", home / "cache/ccache", "--print-stats"], text=True)
    assert "direct_cache_hit\t3\n" in printed  # the patch, and each end once more


def test_an_incremental_build_remakes_only_what_changed(project, tmp_path):
    rules = f"app: a.o b.o\n\tcc a.o b.o -o app\n%.o: %.c\n\tcc -c $<; echo $@ >>{tmp_path}/made\n"
    settings = config("run: ./app", top="build: make\nincremental: true")
    printing = '#include <stdio.h>\nextern int c;\nint main(void) { printf("cost %d", c); }\n'
    project.commit({"Makefile": rules, "a.c": "int c = 100;\n", "b.c": printing, **settings})
    result = project.compare(project.series({"a.c": "int c = 110;\n"}, {"a.c": "int c = 120;\n"}))
    assert [round(patch.cumulative.percent) for patch in result.scenarios[0].patches] == [10, 20]
    base, on_top_of_itself, patches = ["a.o", "b.o"], ["a.o"], ["a.o", "a.o"]
    assert (tmp_path / "made").read_text().split() == base + on_top_of_itself + patches + base  # and the base's twin


def test_an_incremental_build_sees_a_file_that_is_included_through_a_macro(project):
    by_a_macro = '#define NAME "cost.h"\n#include NAME'  # which make does not follow
    project.commit({**HEADER, **c_program("return COST;", top=by_a_macro), **INCREMENTAL})
    series = project.series({"cost.h": "#define COST 100\n", "main.c": ("return COST;", "return COST + 0;")})
    assert {h.file for f in project.bisect(series).scenarios[0].findings for h in f.hunks} == {"cost.h"}


def commit_an_untracked_include(project, included):
    """The Makefile does not know that main.c includes it, through another header."""
    files = {"Makefile": HEADER["Makefile"], "lib/all.h": f'#include "../{included}"\n', included: "#define COST 0\n"}
    project.commit({**files, **c_program("return COST;", top='#include "lib/all.h"'), **INCREMENTAL})


@pytest.mark.parametrize("included", ["cost.h", "cost.c", "tables/cost.txt"])
def test_an_incremental_build_sees_an_included_file_that_make_does_not_track(project, included):
    commit_an_untracked_include(project, included)
    assert percent(project.compare(project.series({included: "#define COST 100\n"}))) == 10


@pytest.mark.slow
@pytest.mark.parametrize("included", ["cost.h", "cost.c"])
def test_the_hunk_that_makes_make_notice_an_included_file_is_not_blamed(project, included):
    commit_an_untracked_include(project, included)
    series = project.series({included: "#define COST 100\n", "main.c": ("return COST;", "return COST + 0;")})
    assert [h.file for f in project.bisect(series).scenarios[0].findings for h in f.hunks] == [included]


@pytest.mark.parametrize("fails_between", [False, True])
def test_a_committed_file_is_generated_again_though_it_includes_a_changed_header(project, fails_between):
    rules = "app: checked main.c\n\t$(CC) -o app main.c\nmain.c: main.in\n\tcp $< $@\nchecked:\n\tgrep -q COST cost.h\n"
    (source,) = c_program("return COST + 0;", top='#include "cost.h"').values()
    project.commit(
        {"Makefile": rules, "cost.h": "#define COST 0\n", "main.in": source, "main.c": source, **INCREMENTAL}
    )
    slower = {"main.in": ("COST + 0", "COST + 100")}
    header = {"cost.h": "#define COST (0)\n"}
    patches = [{**slower, "cost.h": "\n"}, header] if fails_between else [{**slower, **header}]
    assert percent(project.compare(project.series(*patches))) == 10


def test_identical_artifacts_are_not_measured(project):
    project.commit({**c_program("return 0;"), **config("run: ./app", top=f"build: {C['build']}\nartifacts: [app]")})
    result = project.compare(project.series({"README": "words\n"}))
    assert (result.status, result.cost.runs, result.scenarios[0].overall.verdict) == (0, 0, "same")


@pytest.mark.slow
@pytest.mark.parametrize("layouts", [True, False])
def test_each_arm_loads_its_own_cmake_shared_library(project, layouts):
    project.commit(SHARED)
    series = project.series({"work.c": ("return 0", "return 100")})
    result = project.compare(series, build="cmake -B out && cmake --build out", run="out/app", layouts=layouts)
    assert percent(result) == 10
    assert ("out/libwork.so" in result.scenarios[0].layouts.varied) == layouts


def test_a_library_from_elsewhere_is_an_error(project, tmp_path):
    project.commit(SHARED)
    subprocess.run(["cc", "-shared", "work.c", "-o", tmp_path / "libwork.so"], check=True)
    build = "cc -shared work.c -o libwork.so && cc main.c -L. -lwork -o app"
    with pytest.raises(AbtestError, match="not its arm's own copy"):
        series = project.series({"work.c": ("return 0", "return 100")})
        project.compare(series, build=build, run=f"LD_LIBRARY_PATH={tmp_path} ./app")


@pytest.fixture
def python_with_the_package(project, tmp_path):
    project.commit(PACKAGE)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    shutil.copytree(project.top / "src/shop", packages / "shop")
    return tmp_path / "venv/bin/python"


def test_each_arm_imports_its_own_src_layout_package(project, python_with_the_package):
    series = project.series({"src/shop/__init__.py": "COST = 150\n"})
    assert percent(project.compare(series, run=f"{python_with_the_package} bench.py")) == 50


def test_importing_the_installed_copy_is_an_error(project, python_with_the_package):
    series = project.series({"src/shop/__init__.py": "COST = 150\n"})
    with pytest.raises(AbtestError, match="site-packages/shop"):
        project.compare(series, run=f"PYTHONPATH=${{PYTHONPATH%%:*}} {python_with_the_package} bench.py")


def test_fetch_runs_once_for_each_state_of_the_locks(project, tmp_path):
    top = (
        f'fetch: cp lock "$ABTEST_DEPS/cost"; echo >>{tmp_path}/fetched\nlocks: [lock]\nbuild: cp "$ABTEST_DEPS/cost" .'
    )
    project.commit({"lock": "cost 100\n", **config("run: cat cost", top=top)})
    assert percent(project.compare(project.series({"README": "x\n"}, {"lock": "cost 150\n"}))) == 50
    assert (tmp_path / "fetched").read_text() == "\n\n"


@pytest.mark.parametrize("run", ["{top}/app", "cd {top} && ./app", "N=1 env app"])
def test_running_the_users_own_binary_is_an_error(project, monkeypatch, run):
    project.commit(c_program("return 0;"))
    series = project.series(c_program("return 100;"))
    subprocess.run(C["build"], shell=True, check=True)
    monkeypatch.setenv("PATH", f"{project.top}:{os.environ['PATH']}")
    with pytest.raises(AbtestError, match="not its arm's own copy"):
        project.compare(series, build=C["build"], run=run.format(top=project.top))


def test_an_editable_install_of_the_checkout_is_an_error(project, monkeypatch):
    project.commit({"deep/down/shop.py": "COST = 100\n", "bench.py": PACKAGE["bench.py"]})
    monkeypatch.setenv("PYTHONPATH", str(project.top / "deep/down"))
    with pytest.raises(AbtestError, match="deep/down/shop"):
        project.compare(project.series({"deep/down/shop.py": "COST = 150\n"}), run=f"{sys.executable} -B bench.py")


def test_locks_that_match_nothing(project):
    project.commit({"lock": "", **config("run: echo cost 1", top="fetch: 'true'\nlocks: [./lokc]")})
    with pytest.raises(AbtestError, match="No committed file matches `locks`"):
        project.compare(project.series({"lock": "1"}))
