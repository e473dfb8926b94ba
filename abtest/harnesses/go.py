"""`go test -bench`, in Go's benchmark data format."""

import re
import shlex
from collections.abc import Iterator, Sequence

from abtest.harnesses import commands, units
from abtest.harnesses.reading import Reading, last_digit
from abtest.model import Direction

_NUMBER = r"(?:[-+]?[\d.]+(?:e[-+]?\d+)?|NaN|[-+]Inf)"
_VALUES = rf"((?:\s+{_NUMBER}\s+[^\s\d]\S*)+)\s*"
_WHOLE_LINE = re.compile(rf"\s*(Benchmark\S*)\s+\d+{_VALUES}")
# Go prints the name and a tab, runs the benchmark, and prints the numbers. What the benchmark prints comes between.
_NAME = re.compile(r"(Benchmark\S*) *\t")
_LATE_VALUES = re.compile(rf"\d(?=\t){_VALUES}$")
_DIRECTION = re.compile(r"^Unit (\S+) .*\bbetter=(higher|lower)\b", re.MULTILINE)


def read(output: str) -> Iterator[Reading]:
    directions: dict[str, Direction] = dict(_DIRECTION.findall(output))
    for package, name, values in _results(output):
        words = values.split()
        for number, unit in zip(words[::2], words[1::2], strict=True):
            is_count = number.isdigit() and not units.parse(unit).rounds
            resolution = 0 if is_count else last_digit(number)
            better = directions.get(unit)
            yield Reading(f"{name} {unit}", float(number), unit, resolution, package, better, benchmark=name)


def _results(output: str) -> Iterator[tuple[str, str, str]]:
    package = waiting = ""
    for line in output.splitlines():
        whole = _WHOLE_LINE.fullmatch(line)
        if line.startswith("pkg: "):
            package, waiting = line.split()[-1], ""
        elif whole and (line.count("\t") != 1 or "/op" in line):  # else it printed something like "3 4 items"
            waiting = ""
            yield package, whole[1], whole[2]
        else:
            started = _NAME.search(line)
            waiting = started[1] if started else waiting
            if waiting and (late := _LATE_VALUES.search(line)):
                yield package, waiting, late[1]
                waiting = ""


def ways_to_ask(run: str, benchmarks: Sequence[str]) -> list[str]:
    if not re.search(r"\bgo +(-C +\S+ +)?test\b|\.test\b|-test\.|\$@", run):
        return []
    usual = {"run": "'^$'", "bench": ".", "benchtime": "20ms"}
    options = {name: value for name, value in usual.items() if not commands.has_option(run, name)}
    if benchmarks:  # of two, the last counts
        options["bench"] = shlex.quote("|".join(map(_pattern, benchmarks)))
    return commands.given(run, [f"-test.{name}={value}" for name, value in options.items()])


def _pattern(benchmark: str) -> str:
    """Go matches each level of a name by itself. With several cores, it prints their number after the last."""
    *parents, last = map(commands.loosely, benchmark.split("/"))
    return "/".join([*(f"^{parent}$" for parent in parents), "^({}|{})$".format(last, re.sub(r"-\d+$", "", last))])
