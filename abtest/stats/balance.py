"""Whether the parts of a step add up to it."""

import math
from collections.abc import Sequence

from abtest.model import Effect, Metric
from abtest.stats import sequence
from abtest.stats.comparison import log_ratio, percent

# The sum is looked at once, but its errors come from few trials.
_ERRORS = 4


def fits(step: Effect, parts: Sequence[Effect], metric: Metric, threshold: float) -> bool:
    """Costs may add or multiply, so any total between the two will do. True if an interval has no bounds."""
    effects = [effect for effect in (step, *parts) if effect.basis != "identical"]
    if not all(effect.bounded for effect in effects):
        return True
    totals = [sum(part.percent for part in parts), percent(sum(log_ratio(part.percent) for part in parts))]
    totals.append(sum(part.percent * _weight(part, step, metric) for part in parts))
    slack = threshold + _ERRORS * math.hypot(*map(_standard_error, effects))
    slack += sum(effect.rounding + effect.accident for effect in effects)
    return min(totals) - slack <= step.percent <= max(totals) + slack


def _standard_error(effect: Effect) -> float:
    radius = (effect.high - effect.low) / 2 - effect.rounding - effect.accident
    return max(0, radius) / sequence.multiplier(effect.trials, 1 - effect.confidence)


def _weight(part: Effect, step: Effect, metric: Metric) -> float:
    """A hunk is confirmed without the earlier patches, where the same cost can be another percentage."""
    if not (part.before and step.before):
        return 1.0
    return part.before / step.before if metric.better == "lower" else step.before / part.before
