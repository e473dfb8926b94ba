"""What is measured is what the user's own clean build would give, whatever a cache or a build tool believes."""

import os
import shutil
import subprocess

import pytest

from abtest.agent.building import attempts, environment, shims
from abtest.agent.cache.area import Area
from abtest.agent.tracing import notes
from abtest.errors import AbtestError
from benchmarks.generated import checking
from tests.project import SPACER, c_program, config, ids

INCREMENTAL = config("run: ./app", top="build: make\nincremental: true\nartifacts: [app]")
PRINTING = '#include <stdio.h>\n{}\nint main(void) {{ printf("cost %d\\n", COST); }}\n'
COMMENT = {"main.c": ("#include <stdio.h>", "#include <stdio.h> /* printf */")}


def steps(result):
    return [round(patch.step.percent) for patch in result.scenarios[0].patches]


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"no {tool}")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1000, 1006), ids=checking.kind_of)
def test_a_generated_project_agrees_with_its_clean_builds(seed):
    kind = checking.kind_of(seed)
    if not shutil.which("python3" if kind == "python" else kind):
        pytest.skip(f"no {kind}")
    checked = checking.check(seed)
    assert checked.trees >= 3 and checked.faults == {checking.TODAY: []}


def initialised(project, files):
    """With the build that `init` writes, made incremental, and the printed cost as the metric."""
    project.commit(files)
    assert project.run("init").returncode == 0
    settings = (project.top / "abtest.yaml").read_text()
    project.commit({"abtest.yaml": settings + "incremental: true\n" * ("\nincremental: true" not in settings)})
    return {"metric": r"cost (\d+)"}


@pytest.mark.slow
@needs("cmake")
def test_a_cmake_option_that_is_turned_off(project):
    rules = 'project(p C)\noption(QUICK "" ON)\nadd_executable(app main.c)\n'
    rules += "target_compile_definitions(app PRIVATE COST=$<IF:$<BOOL:${QUICK}>,100,200>)\n"
    options = initialised(project, {"CMakeLists.txt": rules, "main.c": PRINTING.format("")})
    assert steps(project.compare(project.series({"CMakeLists.txt": (" ON)", " OFF)")}), **options)) == [100]


@pytest.mark.parametrize("name", ["config.mak", "added.mk"])
def test_flags_in_an_included_makefile(project, name):
    rules = "include config.mak\n-include added.mk\napp: main.o\n\tcc main.o -o app\n"
    files = {"Makefile": rules, "config.mak": "CFLAGS = -DCOST=100\n", "main.c": PRINTING.format("")}
    project.commit({**files, **INCREMENTAL})
    assert steps(project.compare(project.series({name: "CFLAGS = -DCOST=200\n"}))) == [100]


@pytest.mark.slow
def test_a_generators_unlisted_input_is_blamed_and_not_the_comment_after_it(project):
    rules = "app: main.c cost.h\n\tcc main.c -o app\ncost.h: main.c\n\tsed 's/^/#define COST /' table.txt >$@\n"
    files = {"Makefile": rules, "table.txt": "100\n", "main.c": PRINTING.format('#include "cost.h"')}
    options = initialised(project, files)
    result = project.bisect(project.series({"table.txt": "200\n"}, COMMENT), **options)
    assert steps(result) == [100, 0] and [ids(each.hunks) for each in result.scenarios[0].findings] == [["0001#1"]]


@needs("ccache")
@pytest.mark.parametrize(("other_files", "lists"), [(0, ""), (100, "-MMD")], ids=["traced", "noted and listed"])
def test_a_header_that_hides_another(project, other_files, lists):
    files = {"first/other.h": "", "second/cost.h": "#define COST 100\n", "main.c": PRINTING.format("#include <cost.h>")}
    project.commit({**files, **{f"other/{number}": "" for number in range(other_files)}})
    series = project.series({"first/cost.h": "#define COST 200\n"}, COMMENT)
    result = project.bisect(series, build=f"cc -Ifirst -Isecond {lists} -c main.c && cc main.o -o app", run="./app")
    assert steps(result) == [100, 0] and [ids(each.hunks) for each in result.scenarios[0].findings] == [["0001#1"]]


@needs("ccache")
@pytest.mark.parametrize("making", ["mkdir first; cp other/cost.h first", "ln -s other first"])
def test_a_generated_header_that_hides_another(project, making):
    files = {"other/cost.h": "#define COST 200\n", "second/cost.h": "#define COST 100\n", "generate.sh": ""}
    project.commit({**files, "main.c": PRINTING.format("#include <cost.h>")})
    build = "sh generate.sh && cc -Ifirst -Isecond -c main.c && cc main.o -o app"
    assert steps(project.compare(project.series({"generate.sh": making}), build=build, run="./app")) == [100]


@needs("ccache")
@pytest.mark.parametrize(
    ("making", "using"),
    [
        ("sed 's/^/#define COST /'", "#include <made>"),
        ("cat", 'asm("text: .incbin \\"made\\"; .byte 0"); extern char text[]; int atoi();\n#define COST atoi(text)'),
    ],
    ids=["a system header", "an embedded file"],
)
def test_a_generated_file_that_the_compilers_list_of_headers_leaves_out(project, making, using):
    project.commit({"cost.txt": "100\n", "main.c": PRINTING.format(using)})
    build = f"{making} cost.txt >made && cc -isystem . -MMD -c main.c && cc main.o -o app"
    assert steps(project.compare(project.series({"cost.txt": "200\n"}), build=build, run="./app")) == [100]


@needs("ccache")
def test_a_file_that_the_assembler_includes(project):
    files = {"cost.S": '.data\n.globl cost\ncost:\n.include "value.inc"\n', "value.inc": ".long 100\n"}
    project.commit({**files, "main.c": PRINTING.format("extern int cost;\n#define COST cost")})
    build = "cc -c cost.S && cc main.c cost.o -o app"
    assert steps(project.compare(project.series({"value.inc": ("100", "200")}), build=build, run="./app")) == [100]


@needs("ccache")
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_make_still_gets_the_list_of_headers_that_it_asked_for(project, tmp_path, compiler):
    rules = f"app: main.o\n\tcc $< -o app; cp list {tmp_path}; $(MAKE) -q main.o\n-include list\n"
    rules += f"main.o: main.c\n\t{compiler} -MMD -MP -MF list -c main.c\n"
    project.commit({"Makefile": rules, "cost.h": "#define COST 100\n", "main.c": PRINTING.format('#include "cost.h"')})
    assert steps(project.compare(project.series({"cost.h": ("100", "200")}), build="make", run="./app")) == [100]
    assert (tmp_path / "list").read_text().replace("\\", "").split() == ["main.o:", "main.c", "cost.h", "cost.h:"]


@needs("ccache")
def test_the_trace_shows_a_header_that_ccache_already_knows(tmp_path):
    """By default from version 4.8, it need not open one again that is two seconds old."""
    area = Area(str(tmp_path), str(tmp_path))
    env = environment.of_build(area, {"inherit": ["PATH"], "epoch": 0, "files": {}, "env": {}}, None)
    (tmp_path / "ccache/ccache.conf").write_text("inode_cache = true\n")
    (tmp_path / "main.c").write_text('#include "cost.h"\n')
    (tmp_path / "cost.h").write_text("int cost;\n")
    attempts.run("sleep 2.1; ccache cc -c main.c", str(tmp_path), env, None, None)
    _, trace = attempts.run("ccache cc -c main.c", str(tmp_path), env, None, "without probes")
    assert str(tmp_path / "cost.h") in trace.read()


@pytest.mark.parametrize("linking", ["ln", "ln -s"])
def test_a_source_that_is_read_only_through_a_link(project, linking):
    rules = f"app: main.c cost.h\n\tcc main.c -o app\ncost.h:\n\t{linking} real.h cost.h\n"
    files = {"Makefile": rules, "real.h": "#define COST 100\n", "main.c": PRINTING.format('#include "cost.h"')}
    project.commit({**files, **INCREMENTAL})
    assert steps(project.compare(project.series({"real.h": ("100", "200")}))) == [100]


@pytest.mark.slow
@needs("go")
def test_a_header_outside_a_cgo_package(project):
    source = 'package main\n\n// #include "../include/cost.h"\nimport "C"\n\nfunc main() { println("cost", C.COST) }\n'
    project.commit({"go.mod": "module m\n", "main/main.go": source, "include/cost.h": "#define COST 100\n"})
    series = project.series({"include/cost.h": "#define COST 200\n"})
    assert steps(project.compare(series, build="GOCACHE=$ABTEST_CACHE go build -o app ./main", run="./app")) == [100]


def test_a_header_outside_the_tree_that_is_updated_between_two_experiments(project, tmp_path):
    project.commit({"main.c": PRINTING.format(f'#include "{tmp_path}/cost.h"')})
    for cost in (100, 130):
        (tmp_path / "cost.h").write_text(f"#define COST {cost}\n")
        series = project.series({"main.c": ("int main", f"/* {cost} */ int main")}, name=f"at {cost}")
        result = project.compare(series, build="cc -c main.c && cc main.o -o app", run="./app")
        assert (result.status, steps(result)) == (0, [0])
    series = project.series({"main.c": ("COST);", "COST + 13);")})
    overall = project.compare(series, build="cc -c main.c && cc main.o -o app", run="./app").scenarios[0].overall
    assert (overall.before, overall.after) == (130, 143)


def test_a_package_that_the_build_does_not_use_leaves_the_cache_valid(project, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    project.commit(c_program("return 0;"))
    series, options = project.series(c_program("return 100;")), {"build": "cc main.c -o app", "run": "./app"}
    assert project.compare(series, **options).cost.compiled == 2
    shutil.copy("/bin/true", tmp_path / "bin/unrelated")
    assert project.compare(series, **options).cost.compiled == 0


def test_a_version_bump_in_a_lock_file_is_not_blamed_for_a_newer_dependency(project, tmp_path):
    top = f"fetch: cp {tmp_path}/index $ABTEST_DEPS/cost\nlocks: [lock]"
    project.commit({"lock": "version 1\n", "a": "0", **config("run: echo cost $(cat $ABTEST_DEPS/cost)", top=top)})
    (tmp_path / "index").write_text("100")
    project.compare(project.series({"a": "1"}, name="earlier"))
    (tmp_path / "index").write_text("150")
    assert steps(project.compare(project.series({"lock": "version 2\n"}))) == [0]


def test_arms_do_not_run_each_others_byte_code(project, tmp_path):
    top = f"env: {{PYTHONPYCACHEPREFIX: {tmp_path}/byte-code, PYTHONDONTWRITEBYTECODE: ''}}"
    files = {"lib.py": "COST = 100\n", "main.py": "import lib\nprint('cost', lib.COST)\n"}
    project.commit({**files, **config("run: python3 -S main.py", top=top)})
    assert steps(project.compare(project.series({"lib.py": "COST = 200\n"}, {"lib.py": "COST = 300\n"}))) == [100, 50]


@pytest.mark.parametrize(
    ("further_step", "run"), [("true", "python3 -S main.py"), ("python3 -S main.py >printed", "cat printed")]
)
def test_no_byte_code_outlives_a_generated_module_of_the_same_size_and_time(project, tmp_path, further_step, run):
    """Python goes by whole seconds, and two builds can end within one."""
    top = f"env: {{PYTHONPYCACHEPREFIX: {tmp_path}/byte-code, PYTHONDONTWRITEBYTECODE: ''}}\n"
    top += f"build: cp lib.txt lib.py && touch -t 202001010000 lib.py && {further_step}"
    files = {"lib.txt": "COST = 100\n", "main.py": "import lib\nprint('cost', lib.COST)\n"}
    project.commit({**files, **config(f"run: {run}", top=top)})
    series = project.series({"lib.txt": "COST = 200\n"}, {"lib.txt": "COST = 300\n"})
    assert steps(project.compare(series, budget="2s")) == [100, 50]


@pytest.mark.parametrize("changed", ["variable", "file", "nothing"])
def test_a_history_is_measured_anew_when_its_surroundings_have_changed(project, tmp_path, monkeypatch, changed):
    monkeypatch.setenv("SIZE", "0")
    (tmp_path / "size").write_text("0")
    script = f"factor=0{SPACER}echo cost $((1000 + factor * ($SIZE + $(cat {tmp_path}/size))))\n"
    base = project.commit({"cost.sh": script, **config("run: sh cost.sh")})
    project.commit({"cost.sh": ("factor=0", "factor=1")})
    assert project.json("history", f"{base}..HEAD")["status"] == 0
    if changed == "variable":
        monkeypatch.setenv("SIZE", "500")
    (tmp_path / "size").write_text("500" if changed == "file" else "0")
    assert project.json("history", f"{base}..HEAD")["status"] == (changed != "nothing")


def test_artifacts_that_omit_a_changed_file_that_the_run_needs(project):
    files = {"cost.sh": "echo cost $(cat data || echo 100)\n", "data": "100\n"}
    project.commit({**files, **config("run: sh cost.sh", top="artifacts: [cost.sh]")})
    with pytest.raises(AbtestError, match="looks for data, which the series changes and `artifacts` omits"):
        project.compare(project.series({"data": "200\n"}))


def test_artifacts_that_omit_the_program_itself(project):
    project.commit({"cost.sh": "echo cost 100\n", "README": "", **config("run: sh cost.sh", top="artifacts: [README]")})
    with pytest.raises(AbtestError, match=r"cost\.sh"):
        project.compare(project.series({"cost.sh": "echo cost 200\n"}))


def test_an_installed_copy_behind_a_script_on_the_path(project, tmp_path, monkeypatch):
    project.commit({**c_program("return 0;"), "bench.sh": "wrapper\n"})
    (tmp_path / "bin").mkdir()
    subprocess.run(["cc", "main.c", "-o", tmp_path / "bin/app"], check=True)
    (tmp_path / "bin/wrapper").write_text('#!/bin/sh\napp "$@"\n')
    (tmp_path / "bin/wrapper").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    with pytest.raises(AbtestError, match="not its arm's own copy"):
        project.compare(project.series(c_program("return 100;")), build="cc main.c -o app", run="wrapper")


def test_an_installed_package_of_a_monorepo(project, tmp_path, monkeypatch):
    files = {"packages/shop/src/shop/__init__.py": "COST = 100\n", "b.py": "import shop\nprint('cost', shop.COST)\n"}
    project.commit(files)
    shutil.copytree(project.top / "packages/shop/src/shop", tmp_path / "site-packages/shop")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))
    with pytest.raises(AbtestError, match="not its arm's own copy"):
        project.compare(project.series({"packages/shop/src/shop/__init__.py": "COST = 150\n"}), run="python3 b.py")


def test_the_compilers_of_a_large_tree_note_what_the_tracer_would_see(tmp_path):
    (tmp_path / "first").mkdir()
    (tmp_path / "main.c").write_text("#include <stdio.h>\n#include <cost.h>\n")
    (tmp_path / "cost.h").write_text("")
    folder, line = str(tmp_path / "notes"), "cc -Ifirst -I. -c main.c"
    library = notes.library_for(folder, os.environ["PATH"])
    env = {"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path), notes.VARIABLE: folder}

    def read(line, env):
        _, trace = attempts.run(line, str(tmp_path), env, None, "with probes")
        (compiler,) = (process for process in trace.processes if process.name == "cc1")
        return {path for path in compiler.reads if path.endswith((".c", ".h"))}

    traced = read(line, env)
    assert {f"{tmp_path}/first/cost.h", f"{tmp_path}/./cost.h", "/usr/include/stdio.h"} <= traced
    assert read(f"LD_PRELOAD={library} {line}", env) == traced
    del env[notes.VARIABLE]  # so the tracer has only its own eyes
    assert not read(f"LD_PRELOAD={library} {line}", env)


def test_make_notes_what_it_looks_for_and_its_commands_get_no_library(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "Makefile").write_text("all: $(wildcard /absent/outer.h)\n\t$(MAKE) -C inner\n")
    (tmp_path / "inner/Makefile").write_text("all: ../Makefile\n\techo $(MAKE) $$LD_PRELOAD >../seen\n")
    folder, path = str(tmp_path / "notes"), os.environ["PATH"]
    (tmp_path / "shims/bin").mkdir(parents=True)
    shims.install_for_make(str(tmp_path / "shims"), path, notes.library_for(folder, path))

    def probed(path, **env):
        env.update(PATH=path, TMPDIR=str(tmp_path))
        outcome, trace = attempts.run("make", str(tmp_path), env, None, "with probes")
        assert outcome["status"] == 0 and (tmp_path / "seen").read_text() == "make\n"
        return trace.probed & {"/absent/outer.h", f"{tmp_path}/inner/../Makefile"}

    assert len(probed(path)) == len(probed(f"{tmp_path}/shims/bin:{path}", **{notes.VARIABLE: folder})) == 2
    assert f"{tmp_path}/inner/../Makefile" not in probed(f"{tmp_path}/shims/bin:{path}")  # by the tracer's own eyes
