"""Samples become seconds in a run.

The machine's speed drifts, so samples give only shares. What they are shares of comes from paired rounds.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean, median
from typing import TypeVar

from scipy.special import stdtrit

from abtest.evidence import Frame, Samples
from abtest.explanation import TimeChange
from abtest.stats.comparison import robust_mean, variance

KERNEL, WAITING, NOT_SAMPLED = "(the kernel)", "(waiting)", "(not sampled)"
CPU_TIME = "(on the processor)"

_Key = TypeVar("_Key")
Stack = tuple[Frame, ...]
Seconds = dict[Stack, float]


class Times:
    def __init__(
        self, trials: Sequence[tuple[Samples, Samples]], is_python: bool, by_cpu: bool, by_means: bool
    ) -> None:
        """`by_cpu` leaves waiting out. `by_means` keeps rare slow runs in."""
        self._trials: list[tuple[Seconds, Seconds]] = []
        self._parts: dict[str, list[tuple[float, float]]] = {KERNEL: [], WAITING: [], CPU_TIME: []}
        for pair in trials:
            walls, cpus = (_levels([getattr(arm, name) for arm in pair], by_means) for name in ("wall", "cpu"))
            kernel = [
                cpu * (1 - arm.user / fmean(arm.cpu)) if arm.user else 0 for arm, cpu in zip(pair, cpus, strict=True)
            ]
            waiting = [0 if by_cpu else wall - cpu for wall, cpu in zip(walls, cpus, strict=True)]
            self._parts[KERNEL].append((kernel[0], kernel[1]))
            self._parts[WAITING].append((waiting[0], waiting[1]))
            self._parts[CPU_TIME].append(cpus)
            sides = []
            for side, arm in enumerate(pair):
                # Python's functions are sampled while they wait, too.
                apart = {} if is_python else {KERNEL: kernel[side], WAITING: waiting[side]}
                sides.append(_shared_out(arm, cpus[side] + waiting[side], apart))
            self._trials.append((sides[0], sides[1]))

    def total(self) -> TimeChange:
        return _change([(sum(before.values()), sum(after.values())) for before, after in self._trials])

    def part(self, name: str) -> TimeChange:
        """The time of KERNEL, of WAITING or of CPU_TIME."""
        return _change(self._parts[name])

    def by_function(self, charged: Mapping[str, str] | None = None) -> dict[str, TimeChange]:
        """`charged` gives a row, such as the kernel's, to a function."""
        charged = charged or {}
        grouped = self._grouped(lambda stack: [charged.get(owner(stack), owner(stack))])
        return {name: _change(pairs) for name, pairs in grouped.items()}

    def by_line(self) -> dict[tuple[str, int], tuple[float, float]]:
        """With all that each line calls."""
        grouped = self._grouped(lambda stack: {(frame.file, frame.line) for frame in stack if frame.file})
        return {line: _means(pairs) for line, pairs in grouped.items()}

    def by_names(self) -> dict[tuple[str, ...], tuple[float, float]]:
        """By the functions of each stack."""
        grouped = self._grouped(lambda stack: [tuple(frame.function for frame in stack)])
        return {names: _means(pairs) for names, pairs in grouped.items()}

    def _grouped(self, keys: Callable[[Stack], Iterable[_Key]]) -> dict[_Key, list[list[float]]]:
        found: dict[_Key, list[list[float]]] = defaultdict(lambda: [[0.0, 0.0] for _ in self._trials])
        for number, pair in enumerate(self._trials):
            for side, seconds in enumerate(pair):
                for stack, value in seconds.items():
                    for key in keys(stack):
                        found[key][number][side] += value
        return found


def owner(stack: Stack) -> str:
    """The innermost function of the project's, since libraries work on its behalf. Else the library or the script."""
    leaf = stack[-1]
    stranger = f"({leaf.file.rpartition('/')[2]})" if leaf.file else leaf.function
    return next((frame.function for frame in reversed(stack) if frame.is_own), stranger)


def is_function(name: str) -> bool:
    return not name.startswith("(")


def _levels(rows: Sequence[Sequence[float]], by_means: bool) -> tuple[float, float]:
    before, after = ([max(value, 1e-9) for value in row] for row in rows)
    if by_means:
        return fmean(before), fmean(after)
    ratio = robust_mean([math.log(b / a) for a, b in zip(before, after, strict=True)])[0]
    return median(before), median(before) * math.exp(ratio)


def _shared_out(arm: Samples, whole: float, apart: Mapping[str, float]) -> Seconds:
    stacks = arm.stacks or [([Frame(NOT_SAMPLED, "", 0, False)], 1)]
    worth = (whole - sum(apart.values())) / sum(count for _, count in stacks)
    seconds = {tuple(frames): worth * count for frames, count in stacks}
    return seconds | {(Frame(name, "", 0, False),): value for name, value in apart.items() if value}


def _means(pairs: Sequence[Sequence[float]]) -> tuple[float, float]:
    return fmean(pair[0] for pair in pairs), fmean(pair[1] for pair in pairs)


def _change(pairs: Sequence[Sequence[float]]) -> TimeChange:
    """Student's interval, over trials."""
    before, after = _means(pairs)
    error = math.sqrt(variance([pair[1] - pair[0] for pair in pairs]) / len(pairs))
    radius = float(stdtrit(len(pairs) - 1, 0.975)) * error
    return TimeChange(before, after, after - before, after - before - radius, after - before + radius)
