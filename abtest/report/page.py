"""One page that needs no network and no script."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from abtest.model import Trial
from abtest.report import plots, sentences, tables, words
from abtest.result import Result


def render(result: Result, trials: Sequence[Trial]) -> str:
    environment = Environment(
        loader=PackageLoader("abtest.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else words.printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("page.html")
    return (
        template.render(result=result, trials=trials, plots=plots, tables=tables, words=words, sentences=sentences)
        + "\n"
    )
