"""Rust's own `#[bench]`, and the crates that print as it does."""

import re
import shlex
from collections.abc import Iterator, Sequence

from abtest.harnesses import commands
from abtest.harnesses.reading import Reading, last_digit

# With one thread, what a benchmark prints comes between its name and its number.
_RESULT = re.compile(r"^test (\S.*?) +\.\.\. (?:(?!^test )[\s\S])*?bench: +([\d,.]+) (\S+)/iter", re.MULTILINE)


def read(output: str) -> Iterator[Reading]:
    for name, printed, unit in _RESULT.findall(output):
        number = printed.replace(",", "")
        yield Reading(name, float(number), unit, last_digit(number), benchmark=name)


def as_benchmarks(run: str) -> list[str]:
    """The arguments after which a program runs its benchmarks, and the next ones reach it. cargo adds `--bench`."""
    if re.search(r"\bcargo( +\+\S+)? +bench\b", run):
        return [] if " -- " in f"{run} " else ["--"]
    return commands.unless_given(run, {"--bench": ""})


def ways_to_ask(run: str, benchmarks: Sequence[str], length: int) -> list[str]:
    """It has no option for a shorter run."""
    chosen = [*commands.unless_given(run, {"--exact": ""}), *map(shlex.quote, benchmarks)] if benchmarks else []
    return commands.given(run, [*as_benchmarks(run), *chosen])
