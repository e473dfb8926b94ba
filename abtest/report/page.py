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


def render(result: Result, trials: Sequence[Trial]) -> str:
    loader = PackageLoader("abtest.report", ".")
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else words.printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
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
    script = loader.get_source(environment, "flame_graph.js")[0] if is_explained else ""
    # The page's policy lets this script run, and no other.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = environment.get_template("page.html")
    return template.render(result=result, trials=trials, script=Markup(script), script_digest=digest) + "\n"
