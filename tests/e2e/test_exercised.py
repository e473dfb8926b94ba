"""Which hunks a scenario runs, with real compilers. The programs print their cost, so no verdict rests on timing."""

import secrets
import shutil

import pytest

from abtest.report import formats
from tests.project import SHELL, SPACER, codes, config, shell_program

MAIN = """
int main(int argc, char **argv)
{
	long total = 0;
	for (long i = 0; i < 3000000; i++)
		total += hot(i);
	sink = total + once(argc) + table[argc];
	if (argc > 5)
		sink = cold(argc);
	puts("cost 1000");
}
"""
PARTS = [
    '#include <stdio.h>\n#include "limits.h"\nvolatile long sink;\nextern const int table[], unused_table[];',
    "__attribute__((noinline)) long hot(long i)\n{\n\tif (i < 0)\n\t\tsink = 11;" + SPACER + "\treturn i * HOT % 7;\n}",
    "static long once(long i)\n{\n\treturn i + sink + 22;\n}",
    "__attribute__((noinline)) long cold(long i)\n{\n\treturn i * COLD + unused_table[i] + 33;\n}",
    MAIN,
]
C_FILES = {
    "main.c": SPACER.join(PARTS),
    "limits.h": f"#define HOT 3{SPACER}#define COLD 5\n",
    "tables.c": f"const int table[] = {{1, 2, 44}};{SPACER}const int unused_table[] = {{1, 2, 3, 4, 5, 6, 55}};\n",
    "README.md": "Words.\n",
}
C = {"build": "cc -O2 main.c tables.c -o app", "run": "./app"}


def seen(project, *patches, **options):
    """What ran, what did not and what is unknown, by the number of the patch."""
    result = project.compare(project.series(*patches, name=secrets.token_hex(4)), **{"budget": "0.1s", **options})
    exercised = result.scenarios[0].exercised
    return [[int(hunk[:4]) for hunk in ids] for ids in (exercised.ran, exercised.not_run, exercised.unknown)]


@pytest.mark.parametrize(
    ("change", "has_run"),
    [
        ({"main.c": ("% 7", "% 9")}, True),
        ({"main.c": ("+ 22", "+ 23")}, True),  # inlined, and run only once
        ({"main.c": ("+ 33", "+ 34")}, False),
        ({"main.c": ("sink = 11", "sink = 12")}, False),  # a branch that is never taken, in a function that runs
        ({"limits.h": ("HOT 3", "HOT 11")}, True),
        ({"limits.h": ("COLD 5", "COLD 11")}, False),
        ({"tables.c": ("44", "45")}, True),  # the object that reads it does not change
        ({"tables.c": ("55", "56")}, False),
    ],
)
def test_c(project, change, has_run):
    project.commit(C_FILES)
    assert seen(project, change, **C) == ([[1], [], []] if has_run else [[], [1], []])


@pytest.mark.parametrize("compiler", ["gcc", "clang", "gcc -flto"])
def test_hunks_are_told_apart_and_words_are_no_code(project, compiler):
    project.commit(C_FILES)
    changes = [("main.c", "% 7", "% 9"), ("main.c", "+ 33", "+ 34"), ("limits.h", "COLD 5", "COLD 11")]
    changes += [("README.md", "Words", "Other words"), ("main.c", "volatile long", "/* A comment. */\nvolatile long")]
    patches = [{file: (old, new)} for file, old, new in changes]
    assert seen(project, *patches, build=f"{compiler} -O2 main.c tables.c -o app", run="./app") == [[1], [2, 3], []]


def test_a_hunk_that_a_later_patch_undoes_is_not_said_never_to_have_run(project):
    project.commit(C_FILES)
    changes = [("% 7", "% 9"), ("% 9", "% 7"), ("+ 33", "+ 34"), ("+ 34", "+ 35"), ("sink = 11", "sink = 12")]
    patches = [{"main.c": change} for change in changes]
    patches += [{"limits.h": change} for change in (("HOT 3", "HOT 11"), ("HOT 11", "HOT 3"))]
    assert seen(project, *patches, **C) == [[], [3, 4, 5], [1, 2, 6, 7]]


def test_a_macro_that_leads_to_too_many_names_is_unknown(project, monkeypatch):
    monkeypatch.setattr("abtest.exercising.holders._MOST_NAMES", 0)
    project.commit(C_FILES)
    patches = {"limits.h": ("HOT 3", "HOT 11")}, {"limits.h": ("COLD 5", "COLD 11")}
    assert seen(project, *patches, **C) == [[], [], [1, 2]]


def test_the_share_is_that_of_the_changed_functions(project):
    project.commit({**C_FILES, "main.c": C_FILES["main.c"].replace("3000000", "60000000")})  # far longer than a start
    hot, other = (project.series({"main.c": change}, name=change[0]) for change in [("% 7", "% 9"), ("+ 33", "+ 34")])
    assert project.compare(hot, budget="0.1s", **C).scenarios[0].exercised.share > 0.3
    assert project.compare(other, budget="0.1s", **C).scenarios[0].exercised.share == 0


def test_a_series_that_does_not_run_is_not_called_the_same(project):
    project.commit(C_FILES)
    series = project.series({"main.c": ("+ 33", "+ 34")})
    compared = project.compare(series, budget="0.1s", **C)
    assert compared.status == 0 and "not_exercised" in codes(compared)
    text = formats.render(compared, "text")
    assert text.startswith("Not exercised") and "0001#1 main.c:" in text
    for claim in ("no slowdown", "5% faster"):
        verified = project.verify(series, claim, budget="0.1s", **C)
        assert (verified.status, verified.scenarios[0].claim.verdict) == (3, "inconclusive")


def test_code_that_is_only_removed_has_run_at_the_base(project):
    project.commit({**C_FILES, "main.c": C_FILES["main.c"].replace("\tputs(", "\tsink = 77;\n\tputs(")})
    assert seen(project, {"main.c": ("\tsink = 77;\n", "")}, **C) == [[1], [], []]


def test_a_generator_is_not_said_never_to_have_run(project):
    generator = '#include <stdio.h>\nint main(void)\n{\n\tputs("const int table[] = {1, 44}, unused_table[9];");\n}\n'
    project.commit({**C_FILES, "generate.c": generator})
    build = "cc generate.c -o generate && ./generate >made.c && cc -O2 main.c made.c -o app"
    ran, not_run, _ = seen(
        project, {"generate.c": ("44", "45")}, {"main.c": ("+ 33", "+ 34")}, build=build, run="./app"
    )
    assert 1 not in not_run and 2 not in ran


@pytest.mark.parametrize("options", [{"layouts": False}, {"build": C["build"] + " -s"}])
def test_a_binary_that_cannot_be_looked_into_is_unknown(project, options):
    project.commit(C_FILES)
    assert seen(project, {"limits.h": ("HOT 3", "HOT 11")}, **{**C, **options}) == [[], [], [1]]


def test_a_script_is_unknown_if_it_is_opened_and_has_not_run_if_not(project):
    project.commit({**shell_program(0), "other.sh": "true\n"})
    assert seen(project, {"other.sh": "false\n"}, **SHELL) == [[], [1], []]
    assert seen(project, {"cost.sh": ("+ 0", "+ 1")}, **SHELL)[2] == [1]


SERVER = f"""#include <stdio.h>
#include <unistd.h>
volatile int sink;
__attribute__((noinline)) void start(void)
{{
	sink = 11;
}}{SPACER}__attribute__((noinline)) void both(void)
{{
	sink = 22;
}}{SPACER}int main(int argc, char **argv)
{{
	start();
	both();
	fclose(fopen(argv[2], "w"));
	for (;;) {{
		FILE *asked = fopen(argv[1], "r");
		fgetc(asked);
		fclose(asked);
		both();
		FILE *answer = fopen(argv[2], "w");
		fputs("cost 1000\\n", answer);
		fclose(answer);
	}}
}}
"""


@pytest.mark.parametrize("runner", ["local", "docker"])
def test_a_servers_start_does_not_count_but_its_answers_do(project, request, runner):
    if runner == "docker":
        request.getfixturevalue("engine")
    setup = "setup: s=$ABTEST_STATE; mkfifo $s/in $s/out; ./server $s/in $s/out & cat $s/out"
    run = "run: echo >$ABTEST_STATE/in; cat $ABTEST_STATE/out"
    project.commit({"server.c": SERVER, **config(setup, run, top="image: c\nbuild: cc -O2 server.c -o server")})
    assert seen(project, {"server.c": ("11", "12")}, {"server.c": ("22", "23")}, runner=runner) == [[2], [1], []]


CPP = SPACER.join(
    [
        "#include <cstdio>\n#include <thread>\nvolatile int sink;",
        "struct Box {\n\tint add(int x) const\n\t{\n\t\treturn x + sink + 11;\n\t}" + SPACER + "\tint idle(int x);\n};",
        "int Box::idle(int x)\n{\n\treturn x + 22;\n}",
        "template <class T> __attribute__((noinline)) T twice(T x)\n{\n\treturn x * 33;\n}",
        "int main()\n{\n\tstd::thread([] { sink = twice(sink + 1); }).join();\n"
        '\tsink = Box().add(1);\n\tputs("cost 1");\n}\n',
    ]
)


def test_cpp_with_a_thread(project):
    project.commit({"main.cc": CPP})
    patches = [{"main.cc": (number, number[0] + "9")} for number in ("11", "22", "33")]
    assert seen(project, *patches, build="c++ -O2 -pthread main.cc -o app", run="./app") == [[1, 3], [2], []]


RUST = SPACER.join(
    [
        "use std::hint::black_box;",
        "#[inline(never)]\nfn cold(x: u64) -> u64 {\n    x * 11\n}",
        "fn inlined(x: u64) -> u64 {\n    x * 22\n}",
        "#[inline(never)]\nfn below(values: &[u64], at: usize) -> u64 {\n    values[at]\n}",
        "fn main() {\n    black_box(inlined(black_box(1)) + below(black_box(&[1, 2]), black_box(1)));\n"
        "    if std::env::args().count() > 5 {\n        black_box(cold(black_box(1)));\n    }\n"
        '    println!("cost 1");\n}\n',
    ]
)


@pytest.mark.skipif(not shutil.which("rustc"), reason="Rust is not installed")
def test_rust(project):
    project.commit({"main.rs": RUST})
    patches = [{"main.rs": ("x * 11", "let y = x + 5;\n    y * 13")}, {"main.rs": ("22", "23")}]
    assert seen(project, *patches, build="rustc -O main.rs -o app", run="./app") == [[2], [1], []]


GO = SPACER.join(
    [
        "package work\n\nvar Table = [...]int{1, 11}",
        "func Inlined(x int) int {\n\treturn x * 22\n}",
        "//go:noinline\nfunc Cold(x int) int {\n\treturn x * 33\n}",
        'func Greeting() string {\n\treturn "said 44"\n}\n',
    ]
)
GO_MAIN = """package main

import (
	"example/work"
	"os"
)

func main() {
	n := len(os.Args)
	if work.Inlined(n)+work.Table[n] < 0 {
		work.Cold(n)
	}
	os.Stdout.WriteString("cost 1\\n")
}
"""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")
def test_go(project):
    project.commit({"go.mod": "module example\n\ngo 1.18\n", "work/work.go": GO, "main.go": GO_MAIN})
    patches = [{"work/work.go": (number, number[0] + "9")} for number in ("11", "22", "33", "44")]
    build = 'GOCACHE="$ABTEST_CACHE/go" go build -o app .'
    assert seen(project, *patches, build=build, run="./app") == [[1, 2], [3, 4], []]


PYTHON = SPACER.join(
    [
        "LIMIT = 11",
        "def used(x):\n    if x < 0:\n        return 22" + SPACER + "    return x + LIMIT + 33",
        'def unused():\n    """Words 55."""' + SPACER + "    return 44\n",
    ]
)


@pytest.mark.parametrize("is_resident", [False, True])
def test_python(project, is_resident):
    loop = "for _ in sys.stdin:" if is_resident else "if True:"
    main = f"import sys, work\n{loop}\n    work.used(1)\n    print('cost 1', flush=True)\n"
    project.commit({"work.py": PYTHON, "main.py": main, **config("run: python3 main.py", f"resident: {is_resident}")})
    patches = [{"work.py": (number, number[0] + "9")} for number in ("11", "22", "33", "44", "55")]
    patches.append({"work.py": ("    return 49\n", f"    return 49\n{SPACER}def new():\n    return 1\n")})
    assert seen(project, *patches) == [[1, 3], [2, 4, 6], []]


def test_a_python_that_ignores_its_environment_is_unknown(project):
    project.commit({"main.py": PYTHON + "used(1)\nprint('cost 1')\n"})
    assert seen(project, {"main.py": ("33", "34")}, run="python3 -I main.py") == [[], [], [1]]


def test_a_case_that_is_never_taken_does_not_run_because_its_table_of_jumps_does(project):
    cases = "".join(f"\tcase {n}:\n\t\tsink += {n}1;\n\t\tbreak;\n" for n in range(9))
    project.commit(
        {
            "main.c": f"#include <stdio.h>\nvolatile int sink;\nint main(int n)\n{{\n\tswitch (n) {{\n{cases}\t}}\n"
            '\tputs("cost 1");\n}\n'
        }
    )
    options = {"build": "cc -O1 main.c -o app", "run": "./app"}
    assert seen(project, {"main.c": ("sink += 51;", "sink += 51;\n\t\tsink = 5;")}, **options) == [[], [1], []]
    assert seen(project, {"main.c": ("sink += 11;", "sink += 11;\n\t\tsink = 5;")}, **options) == [[1], [], []]


def test_methods_of_one_name_are_told_apart(project):
    method = "struct {} {{\n\t__attribute__((noinline)) int size()\n\t{{\n\t\treturn sink + {};\n\t}}\n}};"
    main = 'int main(int n, char **)\n{\n\tsink = n > 5 ? Cold().size() : Hot().size();\n\tputs("cost 1");\n}\n'
    parts = ["#include <cstdio>\nvolatile int sink;", method.format("Hot", 11), method.format("Cold", 22), main]
    project.commit({"main.cc": SPACER.join(parts)})
    patches = [{"main.cc": ("11", "19")}, {"main.cc": ("22", "29")}]
    ran, _, _ = seen(project, *patches, build="c++ -O2 main.cc -o app", run="./app")
    assert ran == [1]


def test_a_copy_that_the_template_makes_is_watched_too(project):
    lines = "template: cp app $ABTEST_STATE", "reuse_template: true", "run: $ABTEST_STATE/app"
    project.commit({**C_FILES, **config(*lines, top="build: " + C["build"])})
    assert seen(project, {"main.c": ("% 7", "% 9")}) == [[1], [], []]


def test_a_flag_of_the_compiler_runs_with_the_code_that_it_changes(project):
    project.commit({**C_FILES, "Makefile": "app:\n\tcc -O2 main.c tables.c -o app\n"})
    assert seen(project, {"Makefile": ("-O2", "-O0")}, build="make", run="./app") == [[1], [], []]


def test_a_cache_that_keeps_a_function_from_running_is_seen_at_the_base(project):
    main = "import sys, work\nfor _ in sys.stdin:\n    work.used(1)\n    print('cost 1', flush=True)\n"
    files = {"work.py": "import functools\n" + PYTHON, "main.py": main}
    project.commit({**files, **config("run: python3 main.py", "resident: true")})
    assert seen(project, {"work.py": ("def used", "@functools.cache\ndef used")})[1] == []
