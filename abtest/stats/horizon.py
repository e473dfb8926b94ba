"""How far a pass must have looked, and whether a long trial says something else than the short ones."""

import math

import numpy as np

from abtest.stats.comparison import Comparison, log_ratio

# Only the later half of a long trial counts, so that is as long as the longest period that it is sure to see.
LONG_TURNS, LONG_RUNS = 6000, 120
# A long trial ends sooner if an arm's runs would take more than these seconds, or this share of the budget.
LONGEST_SECONDS, LONGEST_SHARE = 30, 1 / 8
# An arm takes at least so many turns in a row. A wait that has moved behind an answer then delays the next one.
TURNS_IN_A_ROW = 8
# So many seeds show a cost under one seed in ten, 99 times in 100.
SEEDS = 45

# A stall of the machine looks like a checkpoint, but does not come back. So many more long trials must differ than not.
LEAD_TO_BE_SURE = 3
_ERRORS = 2
# Turns in a row find warmer caches, and so read a large effect up to about this share larger or smaller.
_BY_CACHES = 0.1
# Memory has grown if the series gains so many bytes on the base, and this share of what the base has.
_GROWTH_BYTES, _GROWTH_SHARE = 4 << 20, 0.1


def costs_more(long: Comparison, short: Comparison, threshold: float) -> bool:
    """Whether the latest long trial is worse for the series than the short ones are, by more than its noise."""
    before, after = long.latest_costs
    # Stalls hit both arms alike, so those that hit the first show how much the second's may amount to.
    surprises = after - before * float(np.median(after / before))
    stalls = math.sqrt(2 * float((np.minimum(surprises, 0) ** 2).sum())) / float(after.sum())
    usual = short.estimate(threshold)
    least = max(log_ratio(threshold) / 2, _BY_CACHES * abs(usual), _ERRORS * math.hypot(stalls, short.spread()))
    return long.typical[-1] - usual > least


def memory_growth(short: tuple[float, float], long: tuple[float, float]) -> float:
    """From each end's bytes after a short trial and after a long one: what the series has gained, or 0 if little."""
    gained = (long[1] - short[1]) - (long[0] - short[0])
    return gained if gained > max(_GROWTH_BYTES, _GROWTH_SHARE * long[0]) else 0
