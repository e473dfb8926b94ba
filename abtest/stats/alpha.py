"""How a report's chance of error is divided."""

from dataclasses import replace

from abtest.model import NO_HIGH, Effect
from abtest.stats import sequence
from abtest.stats.comparison import log_ratio, percent, verdict

# For all intervals of a report's steps, series and rivals together.
ALPHA = 0.05
# For all its findings together.
_ALPHA_OF_FINDINGS = 0.01
# A series that is halved is measured after no more of its patches than this.
MOST_POINTS = 128


def per_interval(patches: int, halved: bool, rivals: int, alone: int, metrics: float) -> float:
    """An equal share for every interval that the report can hold."""
    if halved:  # which points are built depends on earlier trials, but each new pair has only later ones
        patches = min(patches, MOST_POINTS)
    # Each patch has a step and a cumulative effect, which are one and the same for the first.
    pairs = 2 * patches - 1
    if halved:  # steps over several patches were looked at on the way
        pairs += patches
    pairs += 2 * rivals  # against the base and against the series
    pairs += max(0, alone - 1)  # the first patch is alone anyway
    return ALPHA / pairs / metrics


def as_one_of(effect: Effect, reports: int, threshold: float) -> Effect:
    """Of a report that was made by itself, widened so that the intervals of so many hold together."""
    if not effect.bounded:
        return effect
    alpha, centre = (1 - effect.confidence) / reports, log_ratio(effect.percent)
    wider = 1.0
    if not effect.exact:
        wider = sequence.multiplier(effect.trials, alpha) / sequence.multiplier(effect.trials, 1 - effect.confidence)
    low, high = (percent(centre + min(wider, NO_HIGH) * (log_ratio(end) - centre)) for end in (effect.low, effect.high))
    judged = verdict(effect.percent, low, high, threshold, effect.tail_checked)
    return replace(effect, verdict=judged, low=low, high=high, confidence=1 - alpha)


class ConfirmationAlpha:
    """Each attempt to confirm gets half of what is left, so that any number of them stays within the whole."""

    def __init__(self) -> None:
        self.left = _ALPHA_OF_FINDINGS

    def spend(self) -> float:
        self.left /= 2
        return self.left
