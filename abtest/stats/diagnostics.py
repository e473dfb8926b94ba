"""What the trials say about the measurement itself."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from scipy.special import stdtr

from abtest.model import Effect, Metric, Trial
from abtest.stats.comparison import Comparison, percent, variance


def trend(trials: Sequence[Trial], metric: Metric) -> float | None:
    """How much costlier the second half of a trial is than the first, in percent, if it reliably differs."""
    changes = []
    for trial in trials:
        rows = [row for row in trial.values[metric.name] if len(row) >= 4 and min(row) > 0]
        if rows:
            halves = ((row[: len(row) // 2], row[-(len(row) // 2) :]) for row in rows)
            changes.append(fmean(math.log(median(late) / median(early)) for early, late in halves))
    if len(changes) < 4:
        return None
    t = fmean(changes) / math.sqrt(variance(changes) / len(changes) + 1e-18)
    if abs(fmean(changes)) < 0.05 or 2 * stdtr(len(changes) - 1, -abs(t)) > 0.005:
        return None
    return percent(fmean(changes) * (-1 if metric.better == "higher" else 1))


def layout_spread(against_unpadded: Sequence[Comparison], unpadded: Sequence[Comparison]) -> float | None:
    """The standard deviation that layout alone gives one build, in percent.

    A padded arm against its own unpadded build varies by layout and by all else; two unpadded arms by all else.
    """
    padded, plain = ([variance(c.typical) for c in group if len(c) >= 3] for group in (against_unpadded, unpadded))
    if not (padded and plain):
        return None
    # From so few trials, a smaller excess is as likely to be the machine's noise.
    return percent(math.sqrt(fmean(padded) - fmean(plain))) if fmean(padded) > 3 * fmean(plain) else 0.0


def is_placement(across_layouts: Effect, as_built: Effect) -> bool:
    """The unpadded builds differ, and by an amount that the layouts rule out."""
    return (
        as_built.verdict in ("slower", "faster")
        and across_layouts.verdict not in ("slower", "faster")
        and not across_layouts.low <= as_built.percent <= across_layouts.high
    )
