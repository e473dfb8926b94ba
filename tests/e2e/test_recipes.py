"""Each recipe of the manual, and `init`, with the real harness. The change is tenfold, so one trial shows it."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from abtest.execution.running import turn_lengths
from abtest.experiments import lookup
from abtest.harnesses import formats
from abtest.preparing import lengths
from tests import ecosystems
from tests.ecosystems import PROJECTS
from tests.project import COST

RECIPES = dict(
    re.findall(
        r"(?ms)^## ([^\n]*)\n.*?^```yaml\n(.*?)^```", (Path(__file__).parents[2] / "docs/recipes.md").read_text()
    )
)


pytestmark = pytest.mark.usefixtures("harnesses_at_hand")


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    """Beside other tests, two runs are seldom within a fifth of each other, and every run would be lengthened."""
    monkeypatch.setattr(lengths, "_AGREEMENT", 5)
    monkeypatch.setattr(turn_lengths, "_EFFECT_WITHIN", 5)
    monkeypatch.setattr(turn_lengths, "_LEVEL_WITHIN", 5)


def committed(project, name, **more):
    if not ecosystems.is_present(name):
        pytest.skip("its tools are missing")
    project.commit({**PROJECTS[name], **more})


def takes_turns(harness):
    if harness == "google-benchmark":  # from its release 1.8 on, which has brought this name
        return "kDefaultMinTimeStr" in Path("/usr/include/benchmark/benchmark.h").read_text()
    return harness in formats.WITH_TURN_DRIVERS


def assert_it_is_seen(project, name):
    project.write(ecosystems.slower(PROJECTS[name]))
    result = project.compare(budget="1ms", layouts=False, precision=100)  # which has all benchmarks timed
    plan = lookup.find(result.id, project.top).plan
    for scenario in plan["scenarios"]:
        changed, steady = (
            next(s for s in result.scenarios if s.name == scenario["name"] and word in s.metric.name)
            for word in ("changed", "steady")
        )
        assert changed.overall.percent > 100 and steady.overall.trials == 1 and len(scenario["metrics"]) == 2
        assert bool(scenario["asking"]["group"]) == (name in ecosystems.SELECTIVE)
        assert len(scenario["asking"]["turns"]) == 2 * takes_turns(changed.metric.format)


@pytest.mark.slow
@pytest.mark.parametrize("name", RECIPES)
def test_recipe(project, name):
    committed(project, name, **{"abtest.yaml": RECIPES[name]})
    assert_it_is_seen(project, name)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PROJECTS if not re.search("Catch2|JMH|hyperfine", name)])
def test_init_finds_the_benchmarks(project, name):
    committed(project, name)
    said = project.run("init").stdout
    assert re.search(r": 2 [\w-]+ benchmarks ran in", said) and "compile_test" not in said
    assert_it_is_seen(project, name)


@pytest.mark.slow
def test_init_builds_a_c_extension(project):
    source = """#include <Python.h>
static struct PyModuleDef m = {PyModuleDef_HEAD_INIT, "fast"};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&m); }
"""
    setup = "from setuptools import *\nsetup(name='m', py_modules=[], ext_modules=[Extension('fast', ['fast.c'])])\n"
    test = "import fast\ndef test_it(benchmark):\n    benchmark(dir, fast)\n"
    project.commit({"fast.c": source, "setup.py": setup, "test_it.py": test})
    assert "1 pytest-benchmark benchmark ran" in project.run("init").stdout
    assert "build_ext --inplace" in (project.top / "abtest.yaml").read_text()


def test_init_takes_mesons_benchmarks_with_their_arguments(project):
    rules = "project('m', 'c')\nexecutable('tool', 'a.c')\n"
    rules += (
        "if get_option('benchmarks')\n  benchmark('b', executable('timer', 'a.c'), args: [files('in.txt')])\nendif\n"
    )
    program = '#include <stdio.h>\nint main(int n, char **words) { return !fopen(words[1], "r"); }\n'
    options = "option('benchmarks', type: 'boolean', value: false)\n"
    project.commit({"meson.build": rules, "meson_options.txt": options, "a.c": program, "in.txt": ""})
    assert "`abtest-out/timer in.txt` ran in" in project.run("init").stdout


@pytest.mark.parametrize(
    "files",
    [
        {"CMakeLists.txt": "project(m C)\nadd_library(m m.c)\nadd_executable(tool tool.c)\n"},
        {"CMakeLists.txt": "project(m C)\nadd_executable(compile_test a.c)\n"},
        {"Cargo.toml": '[package]\nname = "m"\n', "src/lib.rs": "", "src/main.rs": ""},
        {"pyproject.toml": "", "benchmarks/stats.py": "print(1)\n", "bench.py": "def time_it():\n    pass\n"},
        {"go.mod": "module m\n", "m_test.go": "package m\n"},
        {"Makefile": "app: a.c\n\techo 'exit 1' >$@; chmod +x $@ # -o $@\n", "a.c": ""},
        {"notes": ""},
    ],
)
def test_with_no_evidence_init_asks(project, files):
    project.commit(files)
    done = project.run("init")
    assert done.returncode == 0 and "Which command should be measured?" in done.stdout
    project.write({next(iter(files)): "changed"})
    assert "has no `run`" in project.run("compare").stderr


def test_init_says_what_failed_and_keeps_what_works(project):
    committed(project, "Python: pyperf", **{"broken.py": "import absent, pyperf\npyperf.Runner()\n"})
    said = project.run("init").stdout
    assert "broken is commented out" in said and "No module named 'absent'" in said
    assert "  # broken:" in (project.top / "abtest.yaml").read_text()


@pytest.mark.slow
def test_init_keeps_the_env_and_workdir_of_a_meson_benchmark(project):
    rules = "project('m', 'c')\nbenchmark('b', executable('timer', 'a.c'), env: {'SIZE': 'a b'},\n"
    rules += "  workdir: meson.current_source_dir() / 'data')\n"
    program = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\nint main(void) {\n"
    program += (
        '    printf("cost %d\\n", 100 * (fopen("in.txt", "r") && !strcmp(getenv("SIZE"), "a b") ? 1 : 0) + 100);\n}\n'
    )
    project.commit({"meson.build": rules, "a.c": program, "data/in.txt": ""})
    assert "ran in" in project.run("init").stdout
    project.commit({})
    overall = project.compare(project.series({"a.c": ("100 * ", "700 * ")}), metric=COST).scenarios[0].overall
    assert (overall.before, overall.after) == (200, 800)


@pytest.mark.slow
def test_init_takes_a_cmake_program_outside_the_build_folder(project):
    files = PROJECTS["C and C++: Google Benchmark"]
    elsewhere = "set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/bin)\nmacro("
    rules = files["CMakeLists.txt"].replace("macro(", elsewhere, 1)
    committed(project, "C and C++: Google Benchmark", **{"CMakeLists.txt": rules})
    assert "2 google-benchmark benchmarks ran in" in project.run("init").stdout
    assert "run: bin/speed" in (project.top / "abtest.yaml").read_text()


def test_init_finds_the_modules_of_a_go_workspace(project):
    if not ecosystems.is_present("Go"):
        pytest.skip("its tools are missing")
    module = {f"part/{name}": text for name, text in PROJECTS["Go"].items()}
    project.commit({**module, "go.work": "go 1.18\n\nuse (\n\t./part // the only one\n)\n"})
    assert "2 go benchmarks ran in" in project.run("init").stdout


@pytest.mark.slow
def test_init_finds_a_benchmarks_program_in_cargos_new_layout(project):
    top = {".cargo/config.toml": "[unstable]\nbuild-dir-new-layout = true\n"}
    committed(project, "Rust: libtest", **top)
    assert "2 libtest benchmarks ran in" in project.run("init").stdout


@pytest.mark.slow
def test_init_reads_the_indented_json_of_later_mesons(project, tmp_path, monkeypatch):
    indenting = f'for f in */meson-info/*.json; do {sys.executable} -m json.tool "$f" >t && mv t "$f"; done'
    project.write(
        {"../bin/meson": f'#!/bin/sh\n{shutil.which("meson")} "$@" || exit\n[ $1 != setup ] || {indenting}\n'}
    )
    (tmp_path / "bin/meson").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    rules = "project('m', 'c')\nbenchmark('b', executable('timer', 'a.c'))\n"
    project.commit({"meson.build": rules, "a.c": "int main(void) { return 0; }\n"})
    assert "`abtest-out/timer` ran in" in project.run("init").stdout
