"""One experiment in every format. A stranger's text stays text in each."""

import csv
import json
import shutil
import subprocess
from xml.etree import ElementTree

import jsonschema
import pytest
import yaml
from markdown_it import MarkdownIt

from abtest.commands import schema
from abtest.planning import config as settings
from abtest.report import formats
from tests.project import C, Project, c_program, config

HOSTILE = "=1+1 <img src=x onerror=alert(1)> | **b** [l](http://example.invalid) @you #1 ]]> \x1b[31m [red] $x^$ ```"


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    project = Project(folder / "project")
    metric = f"metric: {{regex: 'cost (\\d+)', name: {json.dumps(HOSTILE)}, unit: {json.dumps(HOSTILE[:34])}}}"
    project.commit({**c_program("return 0;", "return 0;"), **config("run: ./app", metric, top="build: " + C["build"])})
    project.commit(c_program("return 1;", f"return 90; // </pre></span>\n```{HOSTILE}".replace("\n", " ")), HOSTILE)
    outputs = [f"--output={folder}/report{extension}" for extension in formats.EXTENSIONS]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ABTEST_HOME", str(folder / "home"))
        patch.setenv("ABTEST_LOCK", str(folder / "lock"))
        assert project.run("bisect", "HEAD~..", *outputs, f"--output=json={folder}/named").returncode == 1
    assert (folder / "named").read_text() == (folder / "report.json").read_text()
    return {name: folder / f"report{extension}" for extension, name in formats.EXTENSIONS.items()}


def test_no_escape_code_gets_through(reports):
    assert not [name for name, path in reports.items() if "\x1b" in path.read_text()]
    assert "[red]" in reports["text"].read_text()


def test_text_draws_the_interval(reports):
    assert any(
        line.startswith("0001") and "|" in line and line.endswith("o")
        for line in reports["text"].read_text().splitlines()
    )


def test_markdown(reports):
    page = MarkdownIt("commonmark").enable("table").render(reports["markdown"].read_text())
    assert "<img" not in page and "<a " not in page and "<strong>b" not in page and "@you" not in page.split("<pre>")[0]
    assert page.count("<table>") == 2 and "+9.1% [+9.1, +9.1]" in page
    assert "return 90;" in page.partition('<code class="language-diff">')[2].partition("</code>")[0]


def test_junit(reports):
    (suite,) = ElementTree.parse(reports["junit"]).getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("1", "1")
    assert "0001#2 main.c" in suite.find("testcase/failure").text


def test_csv_has_every_run_and_no_formula(reports):
    rows = list(csv.DictReader(reports["csv"].read_text().splitlines()))
    printed = [row for row in rows if row["metric"].startswith("'=1+1")]
    assert len(printed) == json.loads(reports["json"].read_text())["cost"]["runs"]
    assert {row["value"] for row in printed if row["variant"] == "the base"} == {"1000.0"}


def test_the_schemas_fit_real_files_and_refuse_wrong_ones(reports):
    result = json.loads(reports["json"].read_text())
    jsonschema.validate(result, schema.of("result"))
    for path in settings.suites().values():
        jsonschema.validate(yaml.safe_load(path.read_text()), schema.of("config"))
    for name, wrong in (("result", {**result, "scenarios": [{}]}), ("config", {"biuld": "make"})):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, schema.of(name))


@pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium")
@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_in_a_browser(reports, width):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": width, "height": 800}, offline=True
        )
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: complaints.append(message))
        page.goto(reports["html"].as_uri())
        assert (requests, complaints) == ([reports["html"].as_uri()], [])
        assert "0001#2 main.c" in page.inner_text("h1") and HOSTILE[:40] in page.inner_text("dl")
        assert (page.locator("img, script").count(), page.locator("svg").count()) == (0, 4)
        assert "return 90;" in page.inner_text(".added.marked")
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_bencher(reports):
    ((name, measures),) = json.loads(reports["bencher"].read_text()).items()
    assert name.startswith("main/=1+1") and measures[HOSTILE[:34]] == {"value": 1091}
    assert measures["relative-cost"] == pytest.approx({"value": 109.1, "lower_value": 109.1, "upper_value": 109.1})


def test_version_1_of_benchers_format_has_a_list_of_variants(reports):
    old, new = (json.loads(reports[name].read_text()) for name in ("bencher", "bencher1"))
    assert new == {name: [{"measures": measures}] for name, measures in old.items()}


def test_go(reports):
    unit, *lines = (line.split() for line in reports["go"].read_text().splitlines())
    middle = lines.index(["variant:", "series"])
    assert unit[::2] == ["Unit", "better=lower"] and lines[0] == ["variant:", "base"]
    for rows, cost in ((lines[1:middle], "1000"), (lines[middle + 1 :], "1091")):
        assert rows and all(row[0].startswith("Benchmark") and row[2:] == [cost, unit[1]] for row in rows)


@pytest.mark.skipif(not shutil.which("benchstat"), reason="no benchstat")
def test_benchstat_reads_it(reports):
    done = subprocess.run(["benchstat", "-col", "variant", reports["go"]], capture_output=True, text=True)
    assert "+9.10%" in done.stdout and not done.stderr
