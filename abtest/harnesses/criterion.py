"""Criterion, as it prints on a terminal or with `--output-format bencher`."""

import re
import shlex
from collections.abc import Iterator, Sequence

from abtest.harnesses import commands, libtest, units
from abtest.harnesses.reading import Reading, last_digit

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# A long name has a line of its own. Then come the lower bound, the estimate and the upper bound.
_RESULT = re.compile(r"^(\S.*?)(?: +|\n +)time: +\[\S+ \S*s +(\S+) (\S*s) ", re.MULTILINE)
# Its options for a short run, from release 0.5 back to 0.3. A group's own settings overrule all but `--quick`.
_SHORT_RUNS = (
    {"--quick": "", "--measurement-time": "0.05", "--significance-level": "0.2", "--discard-baseline": ""},
    {"--quick": "", "--measurement-time": "1", "--discard-baseline": ""},
    {"--warm-up-time": "1", "--measurement-time": "1", "--sample-size": "10"},
)


def read(output: str) -> Iterator[Reading]:
    for name, number, unit in _RESULT.findall(_COLOUR.sub("", output).replace("\r", "\n")):
        scale = units.parse(unit).scale * 1e9
        yield Reading(name, float(number) * scale, "ns", last_digit(number) * scale, benchmark=name)
    yield from libtest.read(output)


def ways_to_ask(run: str, benchmarks: Sequence[str]) -> list[str]:
    # It prints only the first hundred characters of a name, and numbers those that are then alike.
    patterns = [re.sub(r"\.\.\.( #\d+)?$", ".*", commands.loosely(name)) for name in benchmarks]
    chosen = [shlex.quote(f"^({'|'.join(patterns)})$")] if benchmarks else []
    # Without this variable, every run asks cargo where the target folder is.
    settings = 'export CRITERION_HOME="$ABTEST_STATE/criterion"'
    ways = []
    for short_run in _SHORT_RUNS:
        if commands.has_option(run, "sample-size", "measurement-time"):  # `--quick` does not go with the first
            short_run = {}
        options = commands.unless_given(run, {**short_run, "--noplot": "", "--nresamples": "1001"})
        ways += commands.given(run, [*libtest.as_benchmarks(run), *options, *chosen], settings)
    return ways
