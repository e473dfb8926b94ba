"""A strategy proposes suspects from cheap estimates. It cannot blame a hunk: only `confirming.py` does."""

from dataclasses import dataclass
from typing import Protocol

from abtest.model import Subset
from abtest.search.oracle import Pair


class Faded(Exception):
    """No part of the step carries enough of its effect."""


@dataclass(frozen=True)
class Suspect:
    """`group` has about `size` on top of `context`, and no working subset was found that splits it."""

    group: Subset
    context: Subset
    size: float


@dataclass(frozen=True)
class Accusation:
    groups: tuple[Subset, ...]  # the suspect's, then those without which it has no effect
    whole: Subset  # the smallest working subset that shows the effect
    size: float


class Strategy(Protocol):
    def suspect(self, step: Pair, size: float, least: float) -> Suspect:
        """A group that has at least `least` of the step's `size`, which is below zero for a saving. Or Faded."""

    def accusation(self, suspect: Suspect, floor: Subset) -> Accusation:
        """The suspect in as small a context as shows its effect, though none below `floor`."""

    def closed_in_on(self) -> Subset:
        """The hunks that it suspects just now, should the search be cut short."""
