"""What the search may ask.

Sizes are log ratios in points (1.0 is about 1%), signed so that the effect sought is positive.
"""

from collections.abc import Sequence
from typing import Protocol

from abtest.model import Effect, Subset

Pair = tuple[Subset, Subset]


class Broke(Exception):
    """A subset that had worked failed while it was measured."""

    def __init__(self, subset: Subset) -> None:
        self.subset = subset


class Oracle(Protocol):
    def failure(self, subset: Subset) -> frozenset[str] | None:
        """None if it builds and runs; else the identifiers that the error names."""

    def split(self, low: Subset, middle: Subset, high: Subset, size: float) -> tuple[float, float]:
        """The sizes of both steps, well enough to guess the larger when they add up to about `size`."""

    def estimate(self, pair: Pair, size: float) -> float:
        """Well enough to guess whether it is about `size` or about nothing."""

    def confirm(self, pairs: Sequence[Pair], least: float) -> list[Effect | None]:
        """On fresh trials and clean builds: each pair's effect if it is real and reaches `least`."""

    def settle(self, pair: Pair) -> tuple[Effect, float]:
        """An effect to report, and its size if it is worth a search, else 0."""

    def start_over(self) -> None:
        """A search went wrong: use new layouts, and more trials for each guess."""
