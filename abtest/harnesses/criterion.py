"""Criterion, as it prints on a terminal or with `--output-format bencher`."""

import re
import shlex
from collections.abc import Iterator, Sequence

from abtest.harnesses import commands, libtest, units
from abtest.harnesses.reading import Reading, last_digit

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# A long name has a line of its own. Then come the lower bound, the estimate and the upper bound.
_RESULT = re.compile(r"^(\S.*?)(?: +|\n +)time: +\[[\d.]+ \S+ +([\d.]+) (\S+) ", re.MULTILINE)
# Its options for each length, from release 0.5 back to 0.3. A group's own settings overrule all but `--quick`.
_TENTHS = {"--warm-up-time": "0.1", "--measurement-time": "0.2", "--sample-size": "10"}
_WHOLE_SECONDS = {"--warm-up-time": "1", "--measurement-time": "1", "--sample-size": "10"}
_QUICK = {"--quick": "", "--measurement-time": "0.05", "--significance-level": "0.2", "--discard-baseline": ""}
_QUICK_SECOND = {"--quick": "", "--measurement-time": "1", "--discard-baseline": ""}
_RELEASES: tuple[tuple[dict[str, str], ...], ...] = (
    (_QUICK, _TENTHS, {}, {**_QUICK, "--measurement-time": "0.001"}),
    (_QUICK_SECOND, _WHOLE_SECONDS, {}, _QUICK_SECOND),
    (_WHOLE_SECONDS, _WHOLE_SECONDS, {}, _WHOLE_SECONDS),
)


def read(output: str) -> Iterator[Reading]:
    for name, number, unit in _RESULT.findall(_COLOUR.sub("", output).replace("\r", "\n")):
        # With a measurement of the project's own, such as cycles, it still says "time".
        scale, unit = (units.parse(unit).scale * 1e9, "ns") if units.parse(unit).is_time else (1, unit)
        yield Reading(name, float(number) * scale, unit, last_digit(number) * scale, benchmark=name)
    yield from libtest.read(output)


def ways_to_ask(run: str, benchmarks: Sequence[str], length: int) -> list[str]:
    # It prints only the first hundred characters of a name, and numbers those that are then alike.
    patterns = [re.sub(r"\.\.\.( #\d+)?$", ".*", commands.loosely(name)) for name in benchmarks]
    chosen = [shlex.quote(f"^({'|'.join(patterns)})$")] if benchmarks else []
    # Without this variable, every run asks cargo where the target folder is.
    settings = 'export CRITERION_HOME="$ABTEST_STATE/criterion"'
    ways = []
    is_chosen = commands.has_option(run, "sample-size", "measurement-time", "warm-up-time", "quick")
    for lengths in _RELEASES:
        options = commands.unless_given(
            run, {**({} if is_chosen else lengths[length]), "--noplot": "", "--nresamples": "1001"}
        )
        ways += commands.given(run, [*libtest.as_benchmarks(run), *options, *chosen], settings)
    return ways
