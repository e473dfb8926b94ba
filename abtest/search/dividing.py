"""The strategy for many lanes: it cuts a step into many parts in one round, rather than into two."""

from abtest.model import Subset
from abtest.search.halving import Halving
from abtest.search.oracle import Estimator, Pair
from abtest.search.strategy import Suspect
from abtest.search.subsets import Subsets, Weights

# Each further part costs a build, and one more chance to follow noise.
_MOST_PARTS = 16


class Dividing(Halving):
    def __init__(self, estimator: Estimator, subsets: Subsets, priors: Weights | None, lanes: int) -> None:
        super().__init__(estimator, subsets, priors)
        self.parts = min(lanes, _MOST_PARTS)
        self._step: Pair = frozenset(), frozenset()

    def suspect(self, step: Pair, size: float, least: float) -> Suspect:
        self._step = step
        found = super().suspect(step, size, least)
        if self.parts > 2 and len(found.group) == 1:
            self.subsets.prepare(self._to_weigh(found.group))
        return found

    def _to_weigh(self, hunks: Subset) -> list[Subset]:
        """What will be built for each that becomes a suspect: the step without it, and it alone."""
        low, high = self._step
        return [subset for hunk in sorted(hunks) for subset in (high - {hunk}, low | {hunk})]

    def _part(self, low: Subset, high: Subset, size: float) -> tuple[Subset, Subset, float] | None:
        """With fewer than three lanes, or where few cuts work, it halves."""
        if 3 * len(high - low) <= self.parts:  # lanes would stand idle
            self.subsets.prepare([*(low | {hunk} for hunk in sorted(high - low)), *self._to_weigh(high - low)])
        cuts = self.subsets.cuts(low, high, self.parts, self.priors) if self.parts > 2 else []
        if len(cuts) < 2:
            return super()._part(low, high, size)
        chain = [low, *cuts, high]
        sizes = [estimate.size for estimate in self.estimator.divide(chain, size)]
        best = max(range(len(sizes)), key=lambda index: sizes[index] * size)
        return chain[best], chain[best + 1], sizes[best]
