"""Run a command's work, write its report wherever it was asked for, and exit."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from abtest.cli import progress
from abtest.errors import AbtestError
from abtest.model import Progress
from abtest.report import formats
from abtest.result import Diagnosis, Listing, Result


def deliver(
    options: dict[str, Any], work: Callable[[Progress], Result | Listing | Diagnosis], judge: bool = True
) -> NoReturn:
    formats.check(options["format"])
    outputs = [_output(text) for text in options["output"] or []]  # before an hour is spent
    try:
        with progress.shown() as say:
            value = work(say)
    except KeyboardInterrupt as interrupt:
        if not hasattr(interrupt, "result"):
            raise
        value, judge = interrupt.result, True
    except AbtestError as error:
        if options["format"] == "json":
            sys.stdout.write(formats.render_error(error))
        raise
    sys.stdout.write(formats.render(value, options["format"]))
    for name, path in outputs:
        path.write_text(formats.render(value, name), encoding="utf-8")
    sys.exit(value.status if judge and isinstance(value, Result) else 0)


def _output(text: str) -> tuple[str, Path]:
    name, equals, rest = text.partition("=")
    if not (equals and name in formats.EXTENSIONS.values()):
        name, rest = formats.EXTENSIONS.get(Path(text).suffix.lower(), ""), text
    path = Path(rest).expanduser()
    if not name:
        raise AbtestError(
            f"--output {text}: its name does not say which format.",
            f"End it in {', '.join(formats.EXTENSIONS)}, or write FORMAT=FILE.",
        )
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise AbtestError(f"--output {text}: that file cannot be written.", "Check that its folder exists.")
    return name, path
