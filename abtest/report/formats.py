"""The formats by name."""

import json
from collections.abc import Sequence

from abtest.errors import AbtestError
from abtest.model import Trial
from abtest.report import bencher, brief, go_benchmarks, junit, markdown, runs, text
from abtest.result import Diagnosis, Listing, Result

EXTENSIONS = {
    ".txt": "text",
    ".json": "json",
    ".md": "markdown",
    ".xml": "junit",
    ".csv": "csv",
    ".html": "html",
    ".bmf": "bencher",
    ".bmf1": "bencher1",
    ".bench": "go",
}
OF_ANYTHING = ("text", "json")
OF_RAW_RUNS = ("csv", "html", "go")


def render(value: Result | Listing | Diagnosis, name: str, trials: Sequence[Trial] = (), is_brief: bool = False) -> str:
    if name == "json":
        return json.dumps({"format": value.format, **vars(value)}, default=vars, indent=2, allow_nan=False) + "\n"
    if isinstance(value, Listing):
        return text.render_listing(value)
    if isinstance(value, Diagnosis):
        return text.render_diagnosis(value)
    if is_brief and name in ("text", "markdown"):
        return brief.render(value) if name == "text" else markdown.fenced(brief.render(value, lines=28))
    if name == "html":
        from abtest.report import page  # matplotlib takes half a second to import

        return page.render(value, trials)
    if name in ("csv", "go"):
        return (runs if name == "csv" else go_benchmarks).render(value, trials)  # type: ignore[no-any-return]
    if name == "bencher1":
        return bencher.render_version_1(value)
    modules = {"text": text, "markdown": markdown, "junit": junit, "bencher": bencher}
    return modules[name].render(value)  # type: ignore[no-any-return]


def render_error(error: AbtestError) -> str:
    about = {"cause": error.cause, "advice": error.advice}
    return json.dumps({"format": 1, "status": 2, "error": about}, indent=2) + "\n"
