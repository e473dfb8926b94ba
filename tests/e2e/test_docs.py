"""The manual's examples run, in the order of their page, and its lists are complete."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from abtest.planning import config as settings
from tests.project import config, shell_program

CHECKOUT = Path(__file__).parents[2]
PAGES = {path.name: path.read_text() for path in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]}


def blocks(language, page):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if blocks("console", page)])
def test_examples(project, name):
    makefile = "app: cost.sh\n\tinstall cost.sh app\n"
    project.commit({**shell_program(0, 100), "Makefile": makefile, **config("run: ./app", top="build: make")})
    first, second = shell_program(200, 100), shell_program(200, 0)
    for folder in (project.series(first, second), project.series(second, name="rival")):
        folder.rename(project.top / folder.name)
    project.git("checkout", "--quiet", "-b", "topic")
    project.git("am", "--quiet", *sorted((project.top / "series").iterdir()))
    project.git("checkout", "--quiet", "main")
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for line in re.findall(r"(?m)^\$ (.*)", "".join(blocks("console", PAGES[name]))):
        done = subprocess.run(line, shell=True, env=env, capture_output=True, text=True)
        assert done.returncode in (0, 1) and done.stdout, f"{line}\n{done.stderr}"
    for code in blocks("python", PAGES[name]):
        assert "['0001#1']" in subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.parametrize("name", ["config.md", "postgres.md", "review.md"])
def test_configs_are_valid(name):
    assert all(settings.parse(text.encode(), name).scenarios for text in blocks("yaml", PAGES[name]))


def test_every_key_and_warning_is_described():
    keys = {*settings.Settings.model_fields, *settings.ScenarioSettings.model_fields} - {"scenarios"}
    assert [key for key in keys if f"`{key}`" not in PAGES["config.md"]] == []
    source = "".join(path.read_text() for path in CHECKOUT.glob("abtest/**/*.py"))
    listed = set(re.findall(r"`(\w+)`(?=.* \| )", PAGES["reports.md"].partition("## Gaps")[2]))
    assert set(re.findall(r'Notice\(\s*"(\w+)"', source)) | {"three_way"} == listed


def test_links_lead_somewhere():
    for path in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]:
        assert [
            link
            for link in re.findall(r"\]\((?!https:)([\w./-]+)", path.read_text())
            if not (path.parent / link).exists()
        ] == []
