"""The strategy for many lanes: it cuts a step into many parts in one round, rather than into two."""

from abtest.model import Subset
from abtest.search.halving import Halving
from abtest.search.oracle import Estimator
from abtest.search.subsets import Subsets, Weights

# Each further part costs a build, and one more chance to follow noise.
_MOST_PARTS = 16


class Dividing(Halving):
    def __init__(self, estimator: Estimator, subsets: Subsets, priors: Weights | None, lanes: int) -> None:
        super().__init__(estimator, subsets, priors)
        self.parts = min(lanes, _MOST_PARTS)

    def _part(self, low: Subset, high: Subset, size: float) -> tuple[Subset, Subset, float] | None:
        """With fewer than three lanes, or where few cuts work, it halves."""
        cuts = self.subsets.cuts(low, high, self.parts, self.priors) if self.parts > 2 else []
        if len(cuts) < 2:
            return super()._part(low, high, size)
        chain = [low, *cuts, high]
        sizes = [estimate.size for estimate in self.estimator.divide(chain, size)]
        best = max(range(len(sizes)), key=lambda index: sizes[index] * size)
        return chain[best], chain[best + 1], sizes[best]
