"""Which of many benchmarks deserve more trials now. A wrong guess costs time, or leaves one unsettled, and no more."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from abtest.stats.comparison import Comparison, log_ratio

_ERRORS_OF_A_HINT = 2
_SURE = 3  # standard errors
# In medians of the sizes of a suite's estimates. One in fifty gets so far by chance, and costs one brief trial.
_FAR_OUT = 3.5


def hints_at_a_change(comparison: Comparison, threshold: float) -> bool:
    if not comparison:
        return False
    return abs(fmean(comparison.typical)) >= max(log_ratio(threshold), _ERRORS_OF_A_HINT * _error(comparison))


def is_strong(comparison: Comparison, threshold: float) -> bool:
    return hints_at_a_change(comparison, threshold) and abs(fmean(comparison.typical)) > _SURE * _error(comparison)


def may_reach(comparison: Comparison, percent: float) -> bool:
    return not comparison or fmean(comparison.typical) + _SURE * _error(comparison) > log_ratio(percent)


def standing_out(estimates: Sequence[float], threshold: float) -> list[bool]:
    """Of log ratios that have too few trials to know their own errors."""
    least = max(log_ratio(threshold), _FAR_OUT * median(map(abs, estimates)))
    return [abs(estimate) >= least for estimate in estimates]


def _error(comparison: Comparison) -> float:
    return comparison.spread() / math.sqrt(len(comparison))
