"""What the search may ask. Sizes are log ratios, signed so that the effect sought is positive."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from statistics import median
from typing import Protocol

from abtest.model import Effect, Subset
from abtest.result import Purpose
from abtest.stats.comparison import LogRatio
from abtest.stats.cost_model import Estimate

# The change from one working subset to a larger one.
Pair = tuple[Subset, Subset]


class Broke(Exception):
    """A subset that had worked failed while it was measured."""

    def __init__(self, subset: Subset) -> None:
        self.subset = subset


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


def nearest_zero(guesser: Guesser, total: Estimate, stand_ins: Iterable[tuple[Pair, Pair]]) -> Estimate:
    """Of a sum in which each first pair stands in for the second, though it was measured among other hunks.

    If costs multiply, that makes no difference. If they add, the same seconds are another percentage there. Anything
    between the two is allowed for.
    """
    if_they_add = total.size
    for pair, other in stand_ins:
        size = guesser.estimate(pair).size
        levels = guesser.sign * guesser.estimate((_cheaper(guesser, other), _cheaper(guesser, pair))).size
        if_they_add += math.copysign(math.log1p(math.expm1(abs(size)) * math.exp(levels)), size) - size
    return replace(total, size=median([total.size, 0, if_they_add]))


def _cheaper(guesser: Guesser, pair: Pair) -> Subset:
    return pair[0] if guesser.sign * guesser.estimate(pair).size > 0 else pair[1]


def hunks_of(pairs: Iterable[Pair]) -> Subset:
    return frozenset(unit for low, high in pairs for unit in high - low)
