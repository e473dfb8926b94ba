"""What the comparisons of twins, two builds of one tree, say about relying on one build of each variant."""

import math
from collections.abc import Sequence
from statistics import fmean

from abtest.stats.alpha import ALPHA
from abtest.stats.comparison import Comparison, log_ratio

# Twins closer than this share of the threshold are as good as alike.
_NEGLIGIBLE = 0.25
# Before a search, they get up to this many trials to prove alike.
MOST_TRIALS = 24


def distance(comparisons: Sequence[Comparison]) -> float:
    """The root mean square of what was measured, as a log ratio."""
    squares = [fmean(comparison.typical) ** 2 for comparison in comparisons if comparison]
    return math.sqrt(fmean(squares)) if squares else 0


def is_negligible(distance: float, threshold: float) -> bool:
    return distance <= log_ratio(_NEGLIGIBLE * threshold)


def shown_alike(comparison: Comparison, threshold: float) -> bool:
    effect = comparison.effect(ALPHA, threshold)
    # Builds that surely differ a little may have drawn alike by luck.
    allowed = _NEGLIGIBLE if effect.low <= 0 <= effect.high else _NEGLIGIBLE**3
    return abs(effect.percent) < allowed * threshold and max(-effect.low, effect.high) < threshold


def shown_to_differ(comparison: Comparison, threshold: float) -> bool:
    return comparison.effect(ALPHA, _NEGLIGIBLE * threshold).verdict in ("slower", "faster")
