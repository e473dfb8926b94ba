"""Which of many benchmarks deserve more trials now. A wrong guess costs time, or leaves one unsettled, and no more."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from abtest.stats.comparison import Comparison, log_ratio

_ERRORS_OF_A_HINT = 2
_ERRORS_TO_RULE_OUT = 3
# Five standard deviations of the suite's estimates, in medians of their sizes.
_FAR_OUT = 7.5


def hints_at_a_change(comparison: Comparison, threshold: float) -> bool:
    if not comparison:
        return False
    return abs(fmean(comparison.typical)) >= max(log_ratio(threshold), _ERRORS_OF_A_HINT * _error(comparison))


def may_reach(comparison: Comparison, percent: float) -> bool:
    return not comparison or fmean(comparison.typical) + _ERRORS_TO_RULE_OUT * _error(comparison) > log_ratio(percent)


def standing_out(comparisons: Sequence[Comparison], threshold: float) -> list[bool]:
    """For when each has too few trials to know its own error."""
    sizes = [abs(fmean(comparison.typical)) if comparison else None for comparison in comparisons]
    usual = median([size for size in sizes if size is not None] or [0])
    return [size is not None and size >= max(log_ratio(threshold), _FAR_OUT * usual) for size in sizes]


def _error(comparison: Comparison) -> float:
    return comparison.spread() / math.sqrt(len(comparison))
