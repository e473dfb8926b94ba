"""Work that is saved, and the cases in which it must not be."""

import shutil

import pytest

from abtest.agent.building import cargo
from abtest.agent.cache import blobs
from abtest.experiments import lookup
from tests.project import SPACER, c_program, config

MAKEFILE = (
    "app: main.o\n\tcc main.o -o app\nmain.o: main.c\n\tcc -c main.c {flags}\nmarker:\n\ttouch marker; echo >>{log}\n"
)


def clean_builds(project, log, flags):
    """Of a bisect, which must name the second function."""
    top = "build: make marker app\nincremental: true\nartifacts: [app]"
    files = {"Makefile": MAKEFILE.format(log=log, flags=flags), **config("run: ./app", top=top)}
    project.commit({**c_program("return 0;", "return 0;", top="int trace = TRACE;"), **files})
    series = project.series(c_program("return 1;", "return 90;", top="int trace = TRACE;"))
    (finding,) = project.bisect(series, until="found").scenarios[0].findings
    assert finding.hunks[0].function == "f2"
    return len(log.read_text())


def test_a_finding_is_confirmed_on_top_of_a_base_that_equals_its_clean_build(project, tmp_path):
    assert clean_builds(project, tmp_path / "log", "-DTRACE=0") == 2  # the base and its twin


@pytest.mark.slow
def test_but_not_if_earlier_builds_leave_a_trace(project, tmp_path):
    assert clean_builds(project, tmp_path / "log", "-DTRACE=$$(ls | wc -l)") == 5  # then every build is clean


@pytest.mark.slow
@pytest.mark.parametrize(("loss", "clean"), [("gc", 3), ("its source", 4)])
def test_a_tree_that_was_never_built_upon_can_be_after_a_loss_in_the_cache(project, tmp_path, home, loss, clean):
    log, top = tmp_path / "log", "build: make marker app\nincremental: true\nartifacts: [app]"
    files = {"Makefile": MAKEFILE.format(log=log, flags=""), **config("run: ./app", top=top)}
    project.commit({**c_program("return 0;"), **files})
    project.compare(project.series({**c_program("return 50;"), "new.h": ""}, name="first"))
    if loss == "gc":
        project.run("gc")
    else:
        blob = blobs.name_of(c_program("return 0;")["main.c"].encode())
        next(home.glob(f"cache/**/blobs/{blob[:2]}/{blob[2:]}")).unlink()
    result = project.compare(project.series(c_program("return 90;"), name="second"))
    assert (result.status, len(log.read_text())) == (1, clean)


def test_a_build_can_follow_a_clean_one_that_has_failed(project):
    top = "build: cc -c other.c && cc main.c -o app\nincremental: true\nartifacts: [app]"
    project.commit({**c_program("return 0;"), "other.c": "int other;\n", **config("run: ./app", top=top)})
    project.compare(project.series(c_program("return 50;"), name="first"))
    broken = project.series({"main.c": "}\n", "new.h": ""}, name="broken")
    project.run("compare", broken)
    mended = project.series({**c_program("return 90;"), "new.h": ""}, name="mended")
    assert project.compare(mended).status == 1


@pytest.mark.skipif(not shutil.which("cargo"), reason="no cargo")
def test_a_foreign_crate_is_built_once(project, tmp_path):
    crate = type(project)(tmp_path / "crate")
    log = f'std::fs::File::options().append(true).create(true).open("{tmp_path}/log").unwrap()'
    counting = f'use std::io::Write; fn main() {{ {log}.write_all(b".").unwrap(); }}'
    package = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    crate.commit(
        {"Cargo.toml": package.format("far"), "build.rs": counting, "src/lib.rs": "pub const COST: u32 = 100;"}
    )
    top = "fetch: cargo fetch\nbuild: cargo build --release --offline\nartifacts: [target/release/app]"
    project.commit(
        {
            "Cargo.toml": package.format("app") + f'[dependencies]\nfar = {{ git = "{crate.top.as_uri()}" }}\n',
            "src/main.rs": 'fn main() { println!("cost {}", far::COST + 0); }',
            **config("run: target/release/app", top=top),
        }
    )
    result = project.compare(project.series({"src/main.rs": ("+ 0", "+ 50")}), layouts=False)
    assert round(result.scenarios[0].overall.percent) == 50 and (tmp_path / "log").read_text() == "."


def test_crates_that_are_kept_in_the_tree_are_built_again(tmp_path):
    (tmp_path / "Cargo.lock").write_text('name = "far"\nversion = "1.0.0"\nsource = "elsewhere"\n')
    built = ["target/release/.fingerprint/far-0123456789abcdef/lib", "target/release/deps/libfar-0123456789abcdef.rlib"]
    assert cargo.built_dependencies(str(tmp_path), ["Cargo.lock", *built]) == set(built)
    assert not cargo.built_dependencies(str(tmp_path), ["Cargo.lock", "vendor/far/.cargo-checksum.json", *built])


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ld.lld"), reason="no lld")
def test_a_large_program_gets_its_layouts_from_lld(project, tmp_path):
    many = "".join(f"int spare{number}(void) {{ return {number}; }}\n" for number in range(2100))
    run = f"run: ./app; grep -c Linker.*LLD app >>{tmp_path}/linkers || true"
    project.commit({"many.c": many + SPACER, **c_program("return 0;"), **config(run, top="build: cc *.c -o app")})
    result = project.compare(project.series(c_program("return 90;")))
    assert round(result.scenarios[0].overall.percent) == 9 and result.scenarios[0].layouts.varied == ["app"]
    assert set((tmp_path / "linkers").read_text().split()) == {"0", "1"}  # as built, and padded
    assert {len(trial.builds) for trial in lookup.trials(result.id)[3:]} == {2}  # as built said the same


def test_a_changed_document_costs_no_clean_build(project, tmp_path):
    rules = f"app: main.c started\n\tcc main.c -o app\nstarted:\n\techo >>{tmp_path}/log; touch started\n"
    settings = config("run: ./app", top="build: make\nincremental: true\nartifacts: [app]")
    project.commit({"Makefile": rules, "README": "old\n", **c_program("return 0;"), **settings})
    assert project.compare(project.series({"README": "new\n", **c_program("return 100;")})).status == 1
    assert (tmp_path / "log").read_text().count("\n") == 2  # the base and its twin


def test_a_program_whose_rule_omits_its_library_is_linked_again_without_a_clean_build(project, tmp_path):
    rules = (
        "app: main.c | libcost.a started\n\tcc main.c libcost.a -o app\n"
        "libcost.a: cost.c\n\tcc -c cost.c; ar rcD libcost.a cost.o\n"
        f"started:\n\techo >>{tmp_path}/log; touch started\n"
    )
    main = '#include <stdio.h>\nint cost(void);\nint main(void) { printf("cost %d\\n", cost()); }\n'
    settings = config("run: ./app", top="build: make\nincremental: true\nartifacts: [app]")
    project.commit({"Makefile": rules, "main.c": main, "cost.c": "int cost(void) { return 100; }\n", **settings})
    result = project.compare(project.series({"cost.c": ("100", "150")}), layouts=False)
    assert round(result.scenarios[0].overall.percent) == 50
    assert (tmp_path / "log").read_text().count("\n") == 2  # the base and its twin


@pytest.mark.parametrize(
    ("flags", "changed", "clean_builds_after"),
    [
        ("-DTRACE=0", "main.c", 0),
        ("-DTRACE=0", "Makefile", 2),  # new rules may not repeat
        ("-DTRACE=$$(wc -l <$(LOG))", "main.c", 2),  # the first base has not repeated, so both ends get twins
    ],
)
def test_a_nearby_base_needs_no_twin_if_it_is_built_on_top_of_one_that_repeats(
    project, tmp_path, flags, changed, clean_builds_after
):
    log = tmp_path / "log"
    top = f"build: make marker app LOG={log}\nincremental: true\nartifacts: [app]"
    files = {"Makefile": MAKEFILE.format(log=log, flags=flags), **c_program("return 0;", top="int trace = TRACE;")}
    project.commit({**files, **config("run: ./app", top=top)})
    project.compare(project.series({"main.c": ("return 0;", "return 1;")}), layouts=False, budget="1ms")
    before = len(log.read_text())
    project.commit({changed: "# if 0\n# endif\n" + files[changed]})
    project.compare(project.series({"main.c": ("return 0;", "return 2;")}), layouts=False, budget="1ms")
    assert len(log.read_text()) - before == clean_builds_after
