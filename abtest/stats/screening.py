"""Which of many benchmarks deserve more trials now. A wrong guess costs time, or leaves one unsettled, and no more."""

from collections.abc import Sequence
from statistics import median

from abtest.stats.comparison import Comparison, log_ratio

_ERRORS_OF_A_HINT = 2
_SURE = 3  # standard errors
# In medians of the sizes of a suite's estimates. One in fifty gets so far by chance, and costs one brief trial.
_FAR_OUT = 3.5


def hints_at_a_change(comparison: Comparison, threshold: float) -> bool:
    if not comparison:
        return False
    size, error = comparison.at_a_glance()
    return abs(size) >= max(log_ratio(threshold), _ERRORS_OF_A_HINT * error)


def is_strong(comparison: Comparison, threshold: float) -> bool:
    if not comparison:
        return False
    size, error = comparison.at_a_glance()
    return abs(size) >= max(log_ratio(threshold), _SURE * error)


def may_reach(comparison: Comparison, percent: float) -> bool:
    if not comparison:
        return True
    size, error = comparison.at_a_glance()
    return size + _SURE * error > log_ratio(percent)


def standing_out(estimates: Sequence[float], threshold: float) -> list[bool]:
    """Of log ratios that have too few trials to know their own errors."""
    least = max(log_ratio(threshold), _FAR_OUT * median(map(abs, estimates)))
    return [abs(estimate) >= least for estimate in estimates]
