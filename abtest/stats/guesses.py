"""When the search has measured enough to guess. A wrong guess costs time, never a wrong finding. Sizes are in points.

`care` starts at 1, and grows each time that a search has gone wrong.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from abtest.model import Estimate
from abtest.stats.comparison import Comparison

# Standard errors that are passed by chance less than once in a hundred.
SURE = 2.5
# Log odds of a thousand to one: a search makes dozens of guesses.
_DECISIVE = 7
# Where the error is below this share of the effect and the halves still look alike, either will do.
_FINE_ENOUGH = 1 / 8
# Beyond so many trials, it is cheaper to guess and be put right later.
_MOST_TO_SPLIT, _MOST_TO_ESTIMATE = 12, 16
# One layout can fake a small effect, but hardly one of this many points.
BEYOND_ANY_LAYOUT = 50
# The machine drifts, so only this many earlier comparisons stand in for a new one's spread.
_RECENT = 12


def standard_error(comparison: Comparison, earlier: Sequence[Comparison]) -> float:
    """The spread of earlier comparisons stands in while this one has few trials."""
    known = [other for other in earlier[-_RECENT:] if len(other) > 1]
    if not known:
        return math.inf
    pooled = fmean([other.spread() ** 2 for other in known], [len(other) - 1 for other in known])
    own = comparison.spread() ** 2 if len(comparison) > 2 else 0
    return 100 * math.sqrt(max(pooled, own) / len(comparison)) + 1e-9


def split_is_clear(first: Estimate, second: Estimate, size: float, threshold: float, care: int) -> bool:
    """Which of two halves has more of `size`, and whether that half reaches the threshold."""
    larger = max(first.size, second.size) if size > 0 else -min(first.size, second.size)
    error = max(first.error, second.error)
    # The halves share an arm, so their difference has three times the variance of one.
    odds = 2 * min(abs(size), larger) * abs(first.size - second.size) / (3 * error**2)
    chosen = odds > _DECISIVE or error < _FINE_ENOUGH * abs(size)
    placed = abs(larger - threshold) > SURE * error
    return (chosen and placed and _enough_layouts(first, size, care)) or first.trials >= _MOST_TO_SPLIT * care


def estimate_is_clear(found: Estimate, size: float, care: int) -> bool:
    """Whether it is about `size` or about nothing."""
    odds = abs(size * (found.size - size / 2)) / found.error**2
    return (odds > _DECISIVE and _enough_layouts(found, size, care)) or found.trials >= _MOST_TO_ESTIMATE * care


def _enough_layouts(found: Estimate, size: float, care: int) -> bool:
    return found.trials >= (care if abs(size) >= BEYOND_ANY_LAYOUT else care + 1)
