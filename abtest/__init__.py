"""Did this patch series make the program slower or faster, and which hunk did it?

    result = abtest.bisect("series/", scenario="wal_insert")

Each function takes the command's options as keywords, and returns what its JSON report holds.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, ParamSpec

from abtest.errors import AbtestError
from abtest.planning.request import Request

if TYPE_CHECKING:
    from abtest.result import Result

__all__ = ["AbtestError", "bisect", "compare", "history", "profile", "recheck", "review", "verify"]

_Options = ParamSpec("_Options")


def _command(name: str, request: Callable[_Options, Request]) -> Callable[_Options, "Result"]:
    def run(*series: _Options.args, **options: _Options.kwargs) -> "Result":
        from abtest.commands import measure, review  # here, so that `abtest --help` need not wait for scipy

        asked = request(*series, **options)
        work = review.run if name == "review" else partial(measure.run, name)
        return work(asked, lambda event: asked.progress(event.text))

    run.__name__ = run.__qualname__ = name
    run.__doc__ = f"`abtest {name}`. Raises AbtestError when nothing can be judged."
    return run


compare = _command("compare", Request)
bisect = _command("bisect", Request)
verify = _command("verify", Request)
profile = _command("profile", Request)
review = _command("review", Request)
history = _command("history", Request)


def recheck(experiment: str | None = None, **options: Any) -> "Result":
    """`abtest recheck`. Raises AbtestError when nothing can be judged."""
    from abtest.commands.recheck import run

    asked = Request(**options)
    return run(experiment, asked, lambda event: asked.progress(event.text))
