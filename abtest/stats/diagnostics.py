"""What the trials say about the measurement itself."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from abtest.model import Effect, Metric, Trial
from abtest.stats.comparison import FEW_TRIALS, MIN_TRIALS, Comparison, log_ratio, percent, variance
from abtest.stats.cost_model import WARY, Estimate
from abtest.stats.rounds import FEWEST_TO_TRIM, LARGE
from abtest.stats.stopping import Goal

# One arm's idle work must exceed another's by this share of the rounds' time, or of a second, to count.
_IDLE_SHARE = 0.01
# A smaller change within a trial is not worth a warning.
_LEAST_TREND = 0.05


def trend(trials: Sequence[Trial], metric: Metric) -> float | None:
    """How much costlier the second half of a trial is than the first, in percent, if it reliably differs."""
    changes = []
    for trial in (trial for trial in trials if not trial.iterations):  # a harness's process only warms up
        if rows := [row for row in trial.values.get(metric.name, []) if len(row) >= FEWEST_TO_TRIM and min(row) > 0]:
            halves = ((row[: len(row) // 2], row[-(len(row) // 2) :]) for row in rows)
            changes.append(fmean(math.log(median(late) / median(early)) for early, late in halves))
    if len(changes) <= FEW_TRIALS:
        return None
    change = Estimate(abs(fmean(changes)), math.sqrt(variance(changes) / len(changes)), len(changes) - 1)
    sign = -1 if metric.better == "higher" else 1
    return percent(sign * fmean(changes)) if change.reaches(_LEAST_TREND, prior=WARY) else None


def layout_spread(against_unpadded: Sequence[Comparison], unpadded: Sequence[Comparison]) -> float | None:
    """The standard deviation that layout alone gives one build, in percent.

    A padded arm against its own unpadded build varies by layout and by all else; two unpadded arms by all else.
    """
    padded, plain = (
        [variance(c.typical) for c in each if len(c) >= FEW_TRIALS] for each in (against_unpadded, unpadded)
    )
    if not (padded and plain):
        return None
    # From so few trials, a smaller excess is as likely to be the machine's noise.
    excess = fmean(padded) - fmean(plain)
    return percent(math.sqrt(excess)) if excess > 2 * fmean(plain) else 0.0


def is_placement(across_layouts: Effect, as_built: Effect) -> bool:
    """The unpadded builds differ, and by an amount that the layouts rule out."""
    return (
        as_built.verdict in ("slower", "faster")
        and across_layouts.verdict not in ("slower", "faster")
        and not across_layouts.low <= as_built.percent <= across_layouts.high
    )


def distorted_by_sharing(trial: Trial) -> bool:
    """Of arms that shared a core and its caches: the effect is too large for that, or they fought over a port."""
    levels = [median(row) for row in trial.values["cpu"] if row]
    return any(trial.failures) or bool(trial.timed_out) or not levels or max(levels) / min(levels) > 1 + LARGE


def distorted_by_lanes(with_lanes: Comparison, alone: Comparison, threshold: float) -> float | None:
    """The percent on one lane, if it differs by enough to matter and beyond chance."""
    if len(alone) < 2:
        return None
    error = max(with_lanes.spread(), alone.spread()) * math.sqrt(1 / len(alone) + 1 / len(with_lanes))
    difference = Estimate(abs(fmean(alone.typical) - fmean(with_lanes.typical)), error)
    return percent(fmean(alone.typical)) if difference.reaches(log_ratio(threshold) / 2) else None


def worked_while_idle(trial: Trial) -> bool:
    """An arm that works between its runs slows the others, and so hides its own cost."""
    unequal = max(trial.idle_cpu, default=0) - min(trial.idle_cpu, default=0)
    return unequal > _IDLE_SHARE * max(1, trial.seconds - trial.overhead)


def wants_as_built(across: Sequence[Effect], trials: int, as_built_trials: int, goal: Goal) -> bool:
    """The unpadded builds decide no verdict. They join the first trials, and stay if they seem to say something else.

    Once they have an interval, they join every second trial, and only while they alone seem to have moved.
    """
    if as_built_trials < FEW_TRIALS:
        return True
    both = [(effect, effect.as_built) for effect in across if effect.as_built]
    if as_built_trials <= MIN_TRIALS:
        return any(abs(as_built.percent - effect.percent) > goal.threshold / 2 for effect, as_built in both)
    return trials % 2 == 0 and any(
        abs(as_built.percent) >= goal.threshold and not goal.settled(as_built)
        for effect, as_built in both
        if effect.verdict not in ("slower", "faster")
    )
