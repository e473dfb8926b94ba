"""Run a command's work, and write its report wherever it was asked for."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from abtest.cli import progress
from abtest.errors import AbtestError
from abtest.progress import Listener
from abtest.result import Diagnosis, Listing, Result

_Value = TypeVar("_Value", Result, Listing, Diagnosis)


def deliver(options: dict[str, Any], work: Callable[[Listener], _Value], every_format: bool = True) -> _Value:
    from abtest.report import formats  # here, so that `abtest --help` need not wait for it

    allowed = list(formats.EXTENSIONS.values() if every_format else formats.OF_ANYTHING)
    outputs: list[tuple[str, Path]] = [_output(text) for text in options["output"] or []]  # before an hour is spent
    for name in {options["format"], *(name for name, _ in outputs)} - set(allowed):
        raise AbtestError(f"This command has no format {name!r}.", f"Formats: {', '.join(allowed)}.")
    try:
        with progress.shown() as listener:
            value = work(listener)
    except KeyboardInterrupt as interrupt:
        if hasattr(interrupt, "result"):
            _write(interrupt.result, options, outputs)
        raise
    except AbtestError as error:
        if options["format"] == "json":
            sys.stdout.write(formats.render_error(error))
        raise
    _write(value, options, outputs)
    return value


def _write(value: Result | Listing | Diagnosis, options: dict[str, Any], outputs: Sequence[tuple[str, Path]]) -> None:
    from abtest.report import formats

    shown, is_brief, trials = options["format"], options.get("brief", False), []
    if isinstance(value, Result) and {shown, *(name for name, _ in outputs)} & set(formats.OF_RAW_RUNS):
        from abtest.experiments import lookup

        trials = [] if options.get("merge") else lookup.trials(value.id)
    for name, path in outputs:
        path.write_text(formats.render(value, name, trials), encoding="utf-8")
    print(formats.render(value, shown, trials, is_brief), end="", flush=True)


def _output(text: str) -> tuple[str, Path]:
    from abtest.report import formats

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
