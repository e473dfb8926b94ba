"""`go test -bench`, in Go's benchmark data format."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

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
_CORE_COUNT = re.compile(r"-\d+(?= )")
_OF_A_USUAL_ALLOCATION = 0.25
_LENGTHS: tuple[dict[str, str], ...] = ({"benchtime": "20ms"}, {"benchtime": "200ms"}, {}, {"benchtime": "1ms"})


def read(output: str) -> Iterator[Reading]:
    directions: dict[str, Direction] = dict(_DIRECTION.findall(output))
    last = None
    for package, name, values in _results(output):
        words, is_repetition, last = values.split(), last == (package, name), (package, name)  # as under -count
        for number, unit in zip(words[::2], words[1::2], strict=True):
            is_count = number.isdigit() and not units.parse(unit).rounds
            resolution = 0 if is_count else last_digit(number)
            better = directions.get(unit)
            yield Reading(
                f"{name} {unit}",
                float(number),
                unit,
                resolution,
                package,
                better,
                benchmark=name,
                is_repetition=is_repetition,
            )


def without_core_counts(names: list[str]) -> list[str]:
    """With several cores, Go puts their number after each name. abtest chose that number, so it is no part of one."""
    counts = {found[0] if (found := _CORE_COUNT.search(name)) else None for name in names}
    return [_CORE_COUNT.sub("", name, count=1) for name in names] if len(counts) == 1 else names


def may_differ_by_truncation(source: str, before: Mapping[str, Reading], after: Mapping[str, Reading]) -> bool:
    """Go cuts off the fraction of its counts, so 9 and 10 may stand for 9.99 and 10.00.

    A whole further allocation shows in the bytes too.
    """
    one, other = before[source], after[source]
    if one.unit not in ("allocs/op", "B/op") or abs(one.value - other.value) != 1:
        return False
    of_bytes = source.removesuffix(one.unit) + "B/op"
    if one.unit == "B/op" or of_bytes not in before or of_bytes not in after:
        return True
    fewer, more = sorted(readings[of_bytes].value for readings in (before, after))
    return more - fewer <= max(1, _OF_A_USUAL_ALLOCATION * more / max(one.value, other.value))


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


def ways_to_ask(run: str, benchmarks: Sequence[str], length: int) -> list[str]:
    usual = {"run": "'^$'", "bench": ".", **_LENGTHS[length]}
    options = {name: value for name, value in usual.items() if not commands.has_option(run, name)}
    if benchmarks:  # of two, the last counts
        options["bench"] = shlex.quote("|".join(map(_pattern, benchmarks)))
    return commands.given(run, [f"-test.{name}={value}" for name, value in options.items()])


def _pattern(benchmark: str) -> str:
    """Go matches each level of a name by itself. With several cores, it prints their number after the last."""
    *parents, last = map(commands.loosely, benchmark.split("/"))
    return "/".join([*(f"^{parent}$" for parent in parents), "^({}|{})$".format(last, re.sub(r"-\d+$", "", last))])
