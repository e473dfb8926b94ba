"""The geometric mean of several benchmarks' effects."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from abtest.model import IDENTICAL, NO_HIGH, NO_LOW, UNMEASURED, Effect
from abtest.stats import sequence
from abtest.stats.alpha import ALPHA
from abtest.stats.comparison import MIN_TRIALS, Comparison, log_ratio, percent, verdict


def of(parts: Sequence[tuple[Effect, Comparison]], threshold: float) -> Effect:
    """Benchmarks of one trial share its layout and its noise, so their errors are added up trial by trial."""
    measured = [(effect, comparison) for effect, comparison in parts if effect.basis != "identical"]
    if not measured:
        return IDENTICAL
    if any(effect.basis in ("unmeasured", "timeout") for effect, _ in measured):
        return UNMEASURED
    by_trial: dict[int, float] = defaultdict(float)
    apart = 0.0  # the variance if they shared nothing. A few trials can agree better than that only by luck
    for effect, comparison in measured:
        count, centre = len(comparison), fmean(comparison.typical)
        for seed, value in zip(comparison.seeds, comparison.typical, strict=True):
            by_trial[seed] += (value - centre) / math.sqrt(count * max(1, count - 1))
        apart += comparison.spread() ** 2 / count if effect.basis == "typical" else _error(effect) ** 2
    error = math.sqrt(max(apart, sum(share**2 for share in by_trial.values()))) / len(parts)
    centre = fmean(log_ratio(effect.percent) for effect, _ in parts)
    trials = min((effect.trials for effect, _ in measured if not effect.exact), default=MIN_TRIALS)
    low, high = NO_LOW, NO_HIGH
    if trials >= MIN_TRIALS:
        bias = fmean(log_ratio(effect.rounding) + log_ratio(effect.accident) for effect, _ in parts)
        radius = sequence.multiplier(trials, ALPHA) * error + bias
        low, high = percent(centre - radius), percent(centre + radius)
    tail_checked = all(effect.tail_checked for effect, _ in measured)
    found = verdict(percent(centre), low, high, threshold, tail_checked)
    return Effect(found, percent(centre), low, high, 1 - ALPHA, trials=trials, tail_checked=tail_checked)


def _error(effect: Effect) -> float:
    return (
        (log_ratio(effect.high) - log_ratio(effect.low)) / 2 / sequence.multiplier(effect.trials, 1 - effect.confidence)
    )
