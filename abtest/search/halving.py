"""The search's strategy: cheap guesses that propose a suspect. Nothing here blames a hunk."""

from dataclasses import dataclass

from abtest.model import Subset
from abtest.search.oracle import Oracle, Pair
from abtest.search.subsets import Subsets

_MOST_GROUPS = 4  # in one interaction
# An estimate may fall short of the least size sought by this factor before the trail counts as cold.
LENIENCE = 0.7


class Faded(Exception):
    """No half carries enough of the effect."""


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


class Halving:
    def __init__(self, oracle: Oracle, subsets: Subsets) -> None:
        self.oracle = oracle
        self.subsets = subsets
        self.window: Subset = frozenset()  # the hunks that it has closed in on, should it be cut short

    def suspect(self, step: Pair, size: float, least: float) -> Suspect:
        """Follow the half with more of `size`, which is below zero for a saving."""
        low, high = step
        sign = 1 if size > 0 else -1
        # Invariant: both ends work, and the step from `low` to `high` has about `size`.
        while len(high - low) > 1:
            self.window = high - low
            middle = self.subsets.between(low, high)
            if middle is None:
                break
            first, second = self.oracle.split(low, middle, high, size)
            low, high, size = (low, middle, first) if sign * first >= sign * second else (middle, high, second)
            if sign * size < LENIENCE * least:
                raise Faded
        self.window = high - low
        if sign * size < least and (low, high) != step:
            raise Faded
        return Suspect(high - low, low, size)

    def accusation(self, suspect: Suspect, floor: Subset) -> Accusation:
        """Shrink the suspect's context towards `floor`. Where the effect goes away, seek the partner that it lost."""
        group, context, size = suspect.group, suspect.context, suspect.size
        groups = [group]
        while True:
            chosen = floor.union(*groups)
            whole = self.subsets.without_false_needs(chosen, self.subsets.smallest(chosen, context | chosen))
            if whole >= context or self.shows(group, whole, size) or len(groups) == _MOST_GROUPS:
                break
            # Invariant: the group has its effect on top of `high`, and not on top of `low`.
            low, high = whole, context | chosen
            while len(high - low) > 1 and (middle := self.subsets.between(low, high)):
                low, high = (low, middle) if self.shows(group, middle, size) else (middle, high)
            groups.append(high - low)
            context = high - group
        return Accusation(tuple(groups), whole, size)

    def shows(self, group: Subset, whole: Subset, size: float) -> bool:
        without = whole - group
        return self.subsets.works_when_retried(without) and self.oracle.estimate((without, whole), size) > size / 2
