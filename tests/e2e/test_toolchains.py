"""Placement is never blamed, whichever toolchain builds the program. Each program's cost follows from its addresses."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.project import SPACER, C, c_program, codes, ids

# `near` and `far` are adjacent at the base. The cost is 10% higher for half of all distances of over 64 bytes.
PLACED = f"""#include <stdio.h>
#include <stdint.h>
#define KEPT __attribute__((noinline, used))
KEPT int near(void) {{ return 1; }}{SPACER}/* more code */{SPACER}KEPT int far(void) {{ return 2; }}{SPACER}
KEPT int extra(void) {{ return 0; }}{SPACER}
int main(void) {{
    volatile uintptr_t a = (uintptr_t)near, b = (uintptr_t)far;
    printf("cost %d\\n", 1000 + extra() + (int)((a > b ? a - b : b - a) / 64 % 2) * 100);
}}
"""
# Under LTO, clang sorts these by name, so this one comes between the two in either order.
UNCALLED = {"main.c": ("/* more code */", 'KEPT void idle(void) { __asm__(".skip 64, 0x90"); }')}
REAL = {"main.c": ("extra(void) { return 0; }", "extra(void) { return 900; }")}
CMAKE = "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_executable(app main.c)\n"
IN_ORDER = "-O1 -fno-toplevel-reorder"
BUILDS = {
    "gcc by its path": ("gcc", f"/usr/bin/gcc {IN_ORDER} main.c -o app"),
    "gcc with LTO": ("gcc", f"gcc {IN_ORDER} -flto main.c -o app"),
    "gcc by its path, with LTO": (
        "gcc",
        f"/usr/bin/gcc {IN_ORDER} -flto -c main.c && /usr/bin/gcc -flto main.o -o app",
    ),
    "clang by its path": ("clang", "/usr/bin/clang -O1 main.c -o app"),
    "clang with LTO": ("clang", "clang -O1 -flto main.c -o app"),
    "clang with thin LTO and lld": ("clang", "clang -O1 -flto=thin -fuse-ld=lld main.c -o app"),
    "gcc with lld": ("ld.lld", f"gcc {IN_ORDER} -fuse-ld=lld main.c -o app"),
    "mold": ("mold", f"gcc {IN_ORDER} -fuse-ld=mold main.c -o app"),
    "CMake with both": (
        "cmake",
        "cmake -B out -DCMAKE_C_COMPILER=/usr/bin/gcc -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON "
        f"-DCMAKE_C_FLAGS='{IN_ORDER}' && cmake --build out && cp out/app .",
    ),
}
IN_GO = f"""package main
import ("fmt"; "reflect")
var kept []func() int
//go:noinline
func near() int {{ return 1 }}{SPACER}// more code{SPACER}//go:noinline
func far() int {{ return 2 }}{SPACER}
//go:noinline
func extra() int {{ return 0 }}{SPACER}
func main() {{
	distance := reflect.ValueOf(far).Pointer() - reflect.ValueOf(near).Pointer()
	fmt.Println("cost", 1000 + extra() + int(distance / 64 % 2) * 100, len(kept) * 0)
}}
"""


def assert_is_placement(result):
    (scenario,) = result.scenarios
    assert "app" in scenario.layouts.varied and "layouts_fixed" not in codes(result)
    assert not scenario.findings and scenario.overall.verdict != "slower"
    assert round(scenario.overall.as_built.percent) == 10


@pytest.mark.slow
@pytest.mark.parametrize(("tool", "build"), BUILDS.values(), ids=BUILDS)
def test_an_uncalled_function_is_placement(project, tool, build):
    if not shutil.which(tool):
        pytest.skip(f"no {tool}")
    project.commit({"main.c": PLACED, "CMakeLists.txt": CMAKE})
    assert_is_placement(project.bisect(project.series(UNCALLED), build=build, run="./app", threshold=8))


@pytest.mark.slow
def test_a_real_cost_is_still_found_under_lto(project):
    project.commit({"main.c": PLACED})
    result = project.bisect(project.series(UNCALLED, REAL), build=BUILDS["gcc with LTO"][1], run="./app", threshold=20)
    assert [hunk.id for finding in result.scenarios[0].findings for hunk in finding.hunks] == ["0002#1"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("go"), reason="no Go")
def test_an_uncalled_go_function_is_placement(project):
    project.commit({"go.mod": "module m\n\ngo 1.18\n", "main.go": IN_GO})
    uncalled = "func unused() int { return 3 }\nfunc init() { if len(kept) > 0 { kept[0] = unused } }"
    series = project.series({"main.go": ("// more code", uncalled)})
    result = project.bisect(series, build="go build -o app .", run="./app", threshold=8)
    (scenario,) = result.scenarios
    assert scenario.layouts.varied == ["app"] and not scenario.findings and scenario.overall.verdict != "slower"
    assert len({abs(value) for value in scenario.patches[0].by_trial}) > 1  # the distance did vary


@pytest.mark.slow
@pytest.mark.parametrize("size", [64, 8256])
def test_an_unused_variable_is_placement(project, size):
    source = PLACED.replace("KEPT int near(void) { return 1; }", "char near[16] = {1};")
    project.commit({"main.c": source.replace("KEPT int far(void) { return 2; }", "char far[16] = {2};")})
    series = project.series({"main.c": ("/* more code */", f"char unused[{size}] = {{3}};")})
    assert_is_placement(project.bisect(series, build=f"gcc {IN_ORDER} main.c -o app", run="./app", threshold=8))


@pytest.mark.parametrize(("change", "blamed"), [(UNCALLED, []), (REAL, ["0001#1"])], ids=["never runs", "runs"])
def test_where_layouts_cannot_vary_only_code_that_ran_is_blamed(project, change, blamed):
    project.commit({"main.c": PLACED})
    series, build = project.series(change), f"gcc {IN_ORDER} main.c -o app"
    result = project.bisect(series, build=build, run="./app", layouts=False)
    assert [hunk.id for finding in result.scenarios[0].findings for hunk in finding.hunks] == blamed
    assert ("never_ran" in codes(result)) == (not blamed)
    assert "placement" in "".join(project.run("report").stdout.splitlines()[:3])


@pytest.mark.slow
@pytest.mark.skipif("OLDEST_PYTHON" not in os.environ, reason="OLDEST_PYTHON does not name a Python 3.8")
def test_the_agent_builds_relinks_measures_and_profiles_on_the_oldest_python(project, monkeypatch):
    oldest = os.environ["OLDEST_PYTHON"]
    assert subprocess.check_output([oldest, "--version"], text=True).startswith("Python 3.8.")
    monkeypatch.setattr(sys, "executable", oldest)
    project.commit(c_program(*["return 0;"] * 10))
    result = project.bisect(project.series(c_program(*["return 1 - 1;"] * 9, "return 90;")), explain=True, **C)
    (finding,) = result.scenarios[0].findings
    assert (ids(finding.hunks), result.scenarios[0].layouts.varied) == (["0001#10"], ["app"])
    assert finding.explanation and "not_traced" not in codes(result)
