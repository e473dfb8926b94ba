"""What the search may ask. Sizes are log ratios, signed so that the effect sought is positive."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from statistics import median
from typing import Protocol

from abtest.model import Effect, Subset
from abtest.result import Purpose
from abtest.stats.comparison import LogRatio
from abtest.stats.cost_model import UNKNOWN, Estimate

# The change from one working subset to a larger one.
Pair = tuple[Subset, Subset]


class Broke(Exception):
    """A subset that had worked failed while it was measured."""

    def __init__(self, subset: Subset, in_trials: bool = False) -> None:
        """`in_trials`: it builds and gets through a try-out, but has failed in three trials."""
        self.subset = subset
        self.in_trials = in_trials


class Tester(Protocol):
    def failure(self, subset: Subset, attempt: int = 0) -> frozenset[str] | None:
        """None if it builds and runs; else the identifiers that the error names."""

    def prepare(self, subsets: Sequence[Subset]) -> None:
        """These are about to be asked for, and may be built and tried side by side."""


class Guesser(Protocol):
    @property
    def sign(self) -> int:
        """1 if a slowdown is sought, and -1 if a speedup is."""

    @property
    def lanes(self) -> int:
        """How many trials run at once."""

    def estimate(self, *pairs: Pair) -> Estimate:
        """Of these changes added up, from all trials so far. It runs none."""

    def measure(self, sums: Sequence[Sequence[Pair]], purpose: Purpose) -> None:
        """Run one trial on each lane: for the first of these sums, and for as many of the others as fit."""


class Oracle(Guesser, Protocol):
    def confirm(self, pairs: Sequence[Pair], least: LogRatio, beside: Sequence[Pair]) -> list[Effect | None]:
        """On fresh trials: each pair's effect if it is real and reaches `least`. Those `beside` may join the trials."""

    def effect(self, pairs: Sequence[Pair]) -> Effect:
        """Of these changes added up, with an interval that may be reported. It runs no trial."""

    def settle(self, pairs: Sequence[Pair]) -> bool:
        """Run a trial for that interval. False, and no trial, once it is worth reporting."""


def decide(guesser: Guesser, pairs: Sequence[Pair], question: Callable[[Estimate], bool | None]) -> bool:
    """Measure the sum of these changes until the question has an answer."""
    while (answer := question(guesser.estimate(*pairs))) is None:
        guesser.measure([pairs], "weigh")
    return answer


def nearest_zero(guesser: Guesser, pairs: Sequence[Pair]) -> Estimate:
    """The sum of changes that were measured among different hunks, where the same seconds are another percentage.

    Costs may multiply or add. Of the sums that these two and anything between them give, it is the one nearest zero.
    """
    levels = {end: guesser.estimate((pairs[0][0], end)) for pair in pairs for end in pair}
    if not all(level.trials for level in levels.values()):
        return UNKNOWN
    costs = {end: math.exp(guesser.sign * level.size) for end, level in levels.items()}
    if_they_add = guesser.sign * sum(costs[after] - costs[before] for before, after in pairs)
    if_they_multiply = guesser.estimate(*pairs)
    return replace(if_they_multiply, size=median([if_they_multiply.size, 0, if_they_add]))


def hunks_of(pairs: Iterable[Pair]) -> Subset:
    return frozenset(unit for low, high in pairs for unit in high - low)
