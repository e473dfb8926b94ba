"""Effects on several kinds of machine, side by side."""

from collections.abc import Sequence
from dataclasses import replace

from abtest.model import Effect
from abtest.stats import sequence
from abtest.stats.comparison import log_ratio, percent, verdict


def clearness(effect: Effect, sought: Sequence[str]) -> tuple[bool, float]:
    """Whether it has moved the way sought, and then its size in widths of its interval."""
    signed = {"slower": effect.percent, "faster": -effect.percent}
    width = log_ratio(effect.high) - log_ratio(effect.low) + 1e-9
    return effect.verdict in sought, max(signed[way] for way in sought) / width


def as_one_of(effect: Effect, reports: int, threshold: float) -> Effect:
    """Of a report that was made by itself, widened so that the intervals of so many hold together."""
    if not effect.bounded:
        return effect
    alpha, centre = (1 - effect.confidence) / reports, log_ratio(effect.percent)
    wider = 1.0
    if not effect.exact:
        wider = sequence.multiplier(effect.trials, alpha) / sequence.multiplier(effect.trials, 1 - effect.confidence)
    low, high = (percent(centre + min(wider, 1e6) * (log_ratio(end) - centre)) for end in (effect.low, effect.high))
    judged = verdict(effect.percent, low, high, threshold, effect.tail_checked)
    return replace(effect, verdict=judged, low=low, high=high, confidence=1 - alpha)
