"""The strategy that halves a step, and follows the half with more of its effect."""

import math

from abtest.model import Estimate, Subset
from abtest.search.oracle import Estimator, Pair
from abtest.search.strategy import Accusation, Faded, Suspect
from abtest.search.subsets import Subsets, Weights, weight_of

_MOST_GROUPS = 4  # in one interaction
# An estimate may fall short of the least size sought by this factor before the trail counts as cold.
_LENIENCE = 0.7


class Halving:
    def __init__(self, estimator: Estimator, subsets: Subsets, priors: Weights | None = None) -> None:
        """With `priors`, which must be above zero, halves are equal in weight rather than in number."""
        self.estimator = estimator
        self.subsets = subsets
        self.priors = priors or {}
        self._window: Subset = frozenset()

    def closed_in_on(self) -> Subset:
        return self._window

    def suspect(self, step: Pair, size: float, least: float) -> Suspect:
        low, high = step
        sign = 1 if size > 0 else -1
        # Invariant: both ends work, and the step from `low` to `high` has about `size`.
        while len(high - low) > 1:
            self._window = high - low
            part = self._part(low, high, size)
            if part is None:
                break
            low, high, size = part
            if sign * size < _LENIENCE * least:
                raise Faded
        self._window = high - low
        if sign * size < least and (low, high) != step:
            raise Faded
        return Suspect(high - low, low, size)

    def _part(self, low: Subset, high: Subset, size: float) -> tuple[Subset, Subset, float] | None:
        """The ends and the size of the one to follow. None if the step does not come apart."""
        middle = self.subsets.between(low, high, self.priors)
        if middle is None:
            return None
        first, second = self.estimator.split(low, middle, high, size)
        if self._prefers_first(first, second, size, (middle - low, high - middle)):
            return low, middle, first.size
        return middle, high, second.size

    def _prefers_first(self, first: Estimate, second: Estimate, size: float, halves: Pair) -> bool:
        """By the log odds that it holds all of `size`, times the variance. Priors count as far as errors are large."""
        lead = size * (first.size - second.size)
        error = max(first.error, second.error)
        if self.priors and math.isfinite(error):
            lead += error**2 * math.log(weight_of(halves[0], self.priors) / weight_of(halves[1], self.priors))
        return lead >= 0

    def accusation(self, suspect: Suspect, floor: Subset) -> Accusation:
        """Where the effect goes away as the context shrinks, seek the partner that it lost."""
        group, context, size = suspect.group, suspect.context, suspect.size
        groups = [group]
        while True:
            chosen = floor.union(*groups)
            whole = self.subsets.without_false_needs(chosen, self.subsets.smallest(chosen, context | chosen))
            if whole >= context or self._shows(group, whole, size) or len(groups) == _MOST_GROUPS:
                break
            # Invariant: the group has its effect on top of `high`, and not on top of `low`.
            low, high = whole, context | chosen
            while len(high - low) > 1 and (middle := self.subsets.between(low, high)):
                low, high = (low, middle) if self._shows(group, middle, size) else (middle, high)
            groups.append(high - low)
            context = high - group
        return Accusation(tuple(groups), whole, size)

    def _shows(self, group: Subset, whole: Subset, size: float) -> bool:
        without = whole - group
        return (
            self.subsets.works_when_retried(without) and self.estimator.estimate((without, whole), size).size > size / 2
        )
