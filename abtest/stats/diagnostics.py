"""What the trials say about the measurement itself."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from scipy.special import stdtr

from abtest.model import Effect, Metric, Trial
from abtest.stats.comparison import MIN_TRIALS, Comparison, percent, variance
from abtest.stats.stopping import Goal

# Arms that share a core also share its caches, which distorts a ratio as large as this.
_MOST_SHARED = 1.15
# One arm's idle work must exceed another's by this share of the rounds' time, and by these seconds, to count.
_IDLE_SHARE, _IDLE_SECONDS = 0.01, 0.01
# The unpadded builds decide no verdict, so they join only one trial in so many.
_AS_BUILT_OFTEN, _AS_BUILT_SELDOM = 2, 8
_AS_BUILT_FIRST = 3
_ERRORS_OF_LANES = 3


def trend(trials: Sequence[Trial], metric: Metric) -> float | None:
    """How much costlier the second half of a trial is than the first, in percent, if it reliably differs."""
    changes = []
    for trial in trials:
        rows = [row for row in trial.values.get(metric.name, []) if len(row) >= 4 and min(row) > 0]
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


def distorted_by_sharing(trial: Trial) -> bool:
    """Of arms that shared a core: the effect is too large for that, or they fought over a port or a file."""
    levels = [median(row) for row in trial.values["cpu"] if row]
    return any(trial.failures) or bool(trial.timed_out) or not levels or max(levels) / min(levels) > _MOST_SHARED


def distorted_by_lanes(with_lanes: Comparison, alone: Comparison, threshold: float) -> float | None:
    """The percent on one lane, if it differs by enough to matter and beyond chance."""
    if len(alone) < 2:
        return None
    spread = max(with_lanes.spread(), alone.spread())
    difference = abs(fmean(alone.typical) - fmean(with_lanes.typical))
    error = spread * math.sqrt(1 / len(alone) + 1 / len(with_lanes))
    return percent(fmean(alone.typical)) if difference > max(threshold / 200, _ERRORS_OF_LANES * error) else None


def worked_while_idle(trial: Trial) -> bool:
    """An arm that works between its runs slows the others, and so hides its own cost."""
    unequal = max(trial.idle_cpu, default=0) - min(trial.idle_cpu, default=0)
    return unequal > max(_IDLE_SECONDS, _IDLE_SHARE * (trial.seconds - trial.overhead))


def wants_as_built(across: Sequence[Effect], trials: int, as_built_trials: int, goal: Goal) -> bool:
    """In the first trials. If they then seem to say something else, until they have an interval, and now and then."""
    if as_built_trials < _AS_BUILT_FIRST:
        return True
    if as_built_trials <= MIN_TRIALS:
        return any(e.as_built and abs(e.as_built.percent - e.percent) > goal.threshold / 2 for e in across)
    unsettled = [
        (effect, effect.as_built) for effect in across if effect.as_built and not goal.settled(effect.as_built)
    ]
    suspicious = any(
        abs(as_built.percent) >= goal.threshold and effect.verdict not in ("slower", "faster")
        for effect, as_built in unsettled
    )
    return bool(unsettled) and trials % (_AS_BUILT_OFTEN if suspicious else _AS_BUILT_SELDOM) == 0
