"""Rare slow runs, which a robust average hides."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc

# In log ratio: a run that is about 10%, 20% or 35% slower than its neighbour.
_CUTS = (0.1, 0.18, 0.3)


def lopsidedness(differences: Sequence[float]) -> float:
    """The p-value for outliers among paired log ratios falling on one side more than on the other.

    The machine's own hiccups hit both arms alike, however heavy their tail.
    """
    centred = np.asarray(differences) - np.median(differences)
    floor = 4.5 * float(np.median(np.abs(centred)))  # three robust standard deviations
    smallest = 1.0
    for cut in {max(floor, cut) for cut in (0.04, *_CUTS)} | {_CUTS[-1]}:
        above, below = int((centred > cut).sum()), int((centred < -cut).sum())
        if above != below:
            smallest = min(smallest, 2 * float(bdtrc(max(above, below) - 1, above + below, 0.5)))
    return smallest
