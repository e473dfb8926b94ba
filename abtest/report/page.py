"""One page that needs no network. Its only script is the flame graph's."""

import base64
import hashlib
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from abtest.model import Trial
from abtest.report import (
    coverage,
    explanations,
    flame_graph,
    machines,
    notes,
    opening,
    plots,
    sentences,
    suite,
    tables,
    words,
)
from abtest.result import Result


def templates_of(package: str) -> Environment:
    """In them, every value that is not marked as safe stays text."""
    return Environment(
        loader=PackageLoader(package, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else words.printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )


def with_its_digest(environment: Environment, name: str | None) -> dict[str, str]:
    """The script of that name, for a page whose policy lets it run, and no other."""
    assert environment.loader is not None
    script = environment.loader.get_source(environment, name)[0] if name else ""
    return {
        "script": Markup(script),
        "script_digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }


def render(result: Result, trials: Sequence[Trial]) -> str:
    environment = templates_of("abtest.report")
    environment.globals.update(
        coverage=coverage,
        plots=plots,
        tables=tables,
        words=words,
        sentences=sentences,
        explanations=explanations,
        flame_graph=flame_graph,
        machines=machines,
        notes=notes,
        opening=opening,
        suite=suite,
    )
    is_explained = any(s.explanation or any(f.explanation for f in s.findings) for s in result.scenarios)
    script = with_its_digest(environment, "flame_graph.js" if is_explained else None)
    return environment.get_template("page.html").render(result=result, trials=trials, **script) + "\n"
