"""What the search may ask.

Sizes are log ratios in points (1.0 is about 1%), signed so that the effect sought is positive.
"""

from collections.abc import Sequence
from typing import Protocol

from abtest.model import Effect, Estimate, Subset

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


class Estimator(Protocol):
    """All that a strategy may ask."""

    def split(self, low: Subset, middle: Subset, high: Subset, size: float) -> tuple[Estimate, Estimate]:
        """Both steps, well enough to guess which has more of `size`, to which they add up."""

    def divide(self, chain: Sequence[Subset], size: float) -> list[Estimate]:
        """Each step of a chain of subsets, well enough to guess which has most of `size`."""

    def estimate(self, pair: Pair, size: float) -> Estimate:
        """Well enough to guess whether it is about `size` or about nothing."""


class Oracle(Estimator, Protocol):
    def weigh(self, pair: Pair, least: float) -> float:
        """On fresh trials: its size if that is surely above zero and reaches `least`, else 0."""

    def confirm(self, pairs: Sequence[Pair], least: float) -> list[Effect | None]:
        """On fresh trials: each pair's effect if it is real and reaches `least`."""

    def settle(self, pairs: Sequence[Pair], saving: float) -> tuple[Effect, float]:
        """Of all these steps together: an effect to report, and its size if it is worth a search, else 0.

        A size below zero is worth one too. Measuring goes on until one as large as `saving` would have shown.
        """

    def may_cancel(self, pairs: Sequence[Pair], below: float, above: float) -> bool:
        """False if these steps together are shown to save more than `below`, or to cost more than `above`."""

    def start_over(self) -> None:
        """A search went wrong: use more trials for each guess."""
