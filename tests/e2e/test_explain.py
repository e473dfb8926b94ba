"""Real programs get their cause. Instructions are the metric, or else the effect is very large."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import abtest
from abtest.execution.running import profiles
from abtest.report import formats
from abtest.results import subjects
from benchmarks.gallery import in_c, in_other_languages
from tests.e2e import test_layouts

CASES = {**in_c.CASES, **in_other_languages.CASES}

pytestmark = pytest.mark.skipif(
    not (shutil.which("perf") and shutil.which("valgrind"))
    or subprocess.run(["perf", "stat", "true"], capture_output=True).returncode != 0,
    reason="perf or valgrind is missing, or not allowed",
)


@pytest.fixture(autouse=True)
def brief_trials(monkeypatch):
    monkeypatch.setattr(profiles, "_CYCLES", (0.1, 0.4, 1.0))


def explained(project, case, **options):
    commands = case.commit(project.top)
    if not shutil.which((commands["build"] or "sh").split()[0]):
        pytest.skip("its compiler is missing")
    return abtest.compare("HEAD~..", repo=project.top, explain=True, threshold=10, gate=True, **{**commands, **options})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("more copies", "instructions"),
        ("noinline", "cpu"),
        ("a larger table", "cpu"),
        ("a coin toss", "cpu"),
        ("small writes", "cpu"),
        ("a back-off", "wall"),
        ("C++: a copy in a loop", "cpu"),
        ("Rust: a checked sum", "cpu"),
        ("Python: parsed three times", "cpu"),
    ],
)
def test_the_gallery(project, name, metric):
    found = explained(project, CASES[name], metric=metric).scenarios[0].explanation
    assert CASES[name].is_explained_by(found) and not found.missing


@pytest.mark.slow
def test_debug_information_that_changes_the_code_is_not_used(project):
    case = replace(CASES["a longer loop"], new="i < 5000")
    build = "cc -O2 -S -DDEBUG=0 main.c && cc -O2 -DDEBUG=$(grep -c debug_info main.s) main.c -o app"
    case = replace(case, source=case.source.replace("* 31", "* (31 + 4 * DEBUG)"))
    found = explained(project, case, metric="cpu", build=build).scenarios[0].explanation
    assert "other code than was measured" in found.missing[0] and not found.lines
    assert found.functions[0].name == "checksum"


@pytest.mark.slow
def test_a_missing_tool_is_named_and_the_rest_is_shown(project, tmp_path, monkeypatch):
    (tools := tmp_path / "tools").mkdir()
    for path in Path("/usr/bin").iterdir():
        if "valgrind" not in path.name:
            (tools / path.name).symlink_to(path)
    monkeypatch.setenv("PATH", str(tools))
    found = explained(project, CASES["a coin toss"], metric="cpu").scenarios[0].explanation
    assert (found.cause, found.functions[0].name) == ("unexplained", "filter")
    assert [text.split()[0] for text in found.missing] == ["valgrind"]


@pytest.mark.slow
def test_placement(project, monkeypatch):
    monkeypatch.setattr(profiles, "_CYCLES", (0.05,))
    project.commit({"main.c": test_layouts.DISTANCE})
    result = project.compare(project.series({"main.c": test_layouts.UNCALLED}), explain=True, **test_layouts.BUILD)
    assert result.scenarios[0].explanation.cause == "placement"
    assert "Why: With the change, the code lands less well" in formats.render(result, "text")


@pytest.mark.slow
def test_a_stored_finding_in_every_form(project, tmp_path):
    hostile = "</script><img src=x onerror=alert(1)>"
    case = replace(CASES["an early exit"], new=CASES["an early exit"].new + f" /* {hostile} */")
    options = [word for name, value in case.commit(project.top).items() for word in (f"--{name}", value)]
    assert project.run("bisect", "HEAD~..", *options, "--metric", "cpu", "--threshold", "10").returncode == 1
    done = project.run("explain", "--output", tmp_path / "page.html", "--output", tmp_path / "reply.md")
    assert done.returncode == 1 and "a loop in total is not vectorised" in " ".join(done.stdout.split())
    assert "vector instructions" in (tmp_path / "reply.md").read_text()

    found = project.json("report")["scenarios"][0]["findings"][0]["explanation"]
    assert (found["cause"], found["functions"][0]["name"]) == ("not_vectorised", "total")
    assert found["functions"][0]["code"]["vector_instructions"][1] == 0 and found["functions"][0]["code"]["diff"]
    speedscope, *dumps = found["files"]
    assert [profile["name"] for profile in json.loads(Path(speedscope).read_text())["profiles"]] == ["before", "after"]
    assert "total" in subprocess.check_output(["callgrind_annotate", dumps[0]], text=True, errors="replace")
    if shutil.which("chromium"):
        look_at_the_page(tmp_path / "page.html", hostile)


def look_at_the_page(path, hostile):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        complaints = []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: complaints.append(message))
        page.goto(path.as_uri())
        whole, total, shuffle = (
            page.get_by_role("button", name=name, exact=True).first for name in ("a whole run", "total", "shuffle")
        )
        assert total.bounding_box()["width"] < 0.97 * whole.bounding_box()["width"]
        total.click()
        assert total.bounding_box()["width"] == pytest.approx(whole.bounding_box()["width"], abs=1)
        assert shuffle.is_hidden()
        whole.click()
        page.fill(".flames input", "shuf")
        assert page.locator(".flames .match").all_inner_texts() == ["shuffle"] and shuffle.is_visible()
        assert hostile in page.inner_text(".costs") and (page.locator("img").count(), complaints) == (0, [])


def test_a_series_that_changes_no_artifact_is_not_profiled(project):
    project.commit({"app": "echo cost 1", "notes": "", "abtest.yaml": "artifacts: [app]"})
    result = project.compare(project.series({"notes": "more"}), run="sh app", explain=True)
    assert result.scenarios[0].explanation.functions == []
    assert all("nothing to explain" in formats.render(result, name) for name in ("text", "markdown", "html"))


@pytest.mark.slow
def test_counting_that_does_not_end_is_given_up_within_the_budget(project, monkeypatch):
    monkeypatch.setattr(subjects, "_SHORTEST", 4)
    case = CASES["a longer loop"]
    hanging = "case $LD_PRELOAD in *vgpreload*) sleep 1000 ;; esac; ./app"
    found = explained(project, case, metric="cpu", run=hanging, budget="8s").scenarios[0].explanation
    assert found.functions and any("timed out" in text for text in found.missing)
