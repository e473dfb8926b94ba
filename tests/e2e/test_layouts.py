"""Code is told from placement."""

import shutil

import pytest

from abtest.report import formats, sentences
from tests.project import SPACER, C, c_program, codes, config

# As when two hot functions come to share a cache set: one distance in sixteen costs 8%.
DISTANCE = f"""#include <stdio.h>
#define PLACED __attribute__((noinline, aligned(16)))
PLACED int first(void) {{ return 1; }}
/* between */
PLACED int second(void) {{ return 2; }}{SPACER}
int main(void)
{{
	long distance = (char *) second - (char *) first;
	printf("cost %d\\n", 1000 + (distance % 256 == 32 ? 80 : 0));
}}
"""
UNCALLED = ("/* between */", "PLACED int never_called(void) { return 3; }")
BUILD = {"build": "cc -O1 -fno-toplevel-reorder main.c -o app", "run": "./app", "threshold": 2}


def test_a_never_called_function_is_placement_and_no_hunk_is_blamed(project):
    project.commit({"main.c": DISTANCE})
    result = project.bisect(project.series({"main.c": UNCALLED}), **BUILD)
    (scenario,) = result.scenarios
    assert scenario.overall.placement and scenario.overall.verdict == "same"
    assert round(scenario.overall.as_built.percent) == 8
    assert (scenario.findings, result.status) == ([], 0)
    assert "placement, not code" in " ".join(formats.render(result, "text").split())


def test_without_layouts_it_looks_slower_and_the_report_says_why_it_may_not_be(project):
    project.commit({"main.c": DISTANCE})
    result = project.compare(project.series({"main.c": UNCALLED}), layouts=False, **BUILD)
    assert result.scenarios[0].overall.verdict == "slower" and "layouts_fixed" in codes(result)


def test_a_real_cost_in_the_same_program_is_slower(project):
    project.commit({"main.c": DISTANCE})
    overall = project.compare(project.series({"main.c": ("1000", "1030")}), **BUILD).scenarios[0].overall
    assert overall.verdict == "slower" and not overall.placement


WHERE = """#include <stdio.h>
#include <stdlib.h>
int helper(void);
__attribute__((noinline)) int first(void) { return 100; }
__attribute__((noinline)) int second(void) { return 0; }
int main(int count, char **words)
{
	fprintf(fopen(words[1], "a"), "%d %ld\\n", first(), (char *) second - (char *) first);
	printf("cost %d\\n", first() + second() + helper());
}
"""
RUST = """use std::io::Write;
#[inline(never)] fn first() -> u32 { std::hint::black_box(100) }
#[inline(never)] fn second() -> u32 { std::hint::black_box(0) }
fn main() {
    let mut log = std::fs::File::options().append(true).create(true).open(std::env::args().nth(1).unwrap()).unwrap();
    writeln!(log, "{} {}", first(), second as *const () as isize - first as *const () as isize).unwrap();
    println!("cost {}", first() + second());
}
"""
PROJECT = {
    "main.c": WHERE,
    "helper.c": "int helper(void) { return 0; }\n",
    "Makefile": "app: main.o libh.a\n\t$(CC) $(LDFLAGS) main.o -L. -lh -o app\nlibh.a: helper.o\n\tar rc $@ $<\n",
    "meson.build": "project('p', 'c')\nexecutable('app', 'main.c', link_with: static_library('h', 'helper.c'))\n",
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_executable(app main.c helper.c)\n",
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/main.rs": RUST,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tool", "build", "program"),
    [
        ("make", "make", "./app"),
        ("gcc", "gcc -O2 -s -Wl,--gc-sections *.c -o app", "./app"),
        ("g++", "g++ -O2 -x c++ *.c -o app", "./app"),
        ("clang", "make CC=clang", "./app"),
        ("ld.lld", "make CC=clang LDFLAGS=-fuse-ld=lld", "./app"),
        ("meson", "meson setup --buildtype=release out && ninja -C out", "out/app"),
        ("cmake", "cmake -B out -DCMAKE_BUILD_TYPE=Release && cmake --build out", "out/app"),
        ("cargo", "cargo build --release --offline", "target/release/app"),
    ],
)
def test_functions_of_one_file_move_apart_and_keep_their_order(project, tmp_path, tool, build, program):
    if not shutil.which(tool):
        pytest.skip(f"no {tool}")
    project.commit({**PROJECT, **config(f"run: {program} {tmp_path}/log", top=f"build: {build}\nartifacts: {program}")})
    result = project.compare(project.series({"main.c": ("100", "150"), "src/main.rs": ("100", "150")}))
    assert round(result.scenarios[0].overall.percent) == 50 and "layouts_fixed" not in codes(result)
    compiler = "rustc" if tool == "cargo" else "clang" if "clang" in build else "cc"
    assert result.conditions.tools[compiler] == dict(sentences.facts(result))["Tools"]
    for cost in ("100", "150"):
        distances = {int(line.split()[1]) for line in (tmp_path / "log").open() if line.startswith(cost)}
        assert len(distances) >= 4
        assert len({distance > 0 for distance in distances}) == 1


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        ("cd / && cc $OLDPWD/main.c -o $OLDPWD/app", "outside the tree"),
        ("env -i /usr/bin/gcc -B/usr/bin main.c -o app", ""),
    ],
)
def test_where_layouts_cannot_vary_the_report_says_so(project, build, reason):
    project.commit(c_program("return 0;"))
    result = project.compare(project.series(c_program("return 99;")), **{**C, "build": build})
    (text,) = [notice.text for notice in result.warnings if notice.code == "layouts_fixed"]
    assert reason in text and "not excluded" in text
    assert "placement is not excluded" in project.run("report").stdout.splitlines()[2]
