"""Two arms' runs, trial by trial, become an effect. The trial is the unit: one number from each."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median

from abtest.model import NO_HIGH, NO_LOW, UNMEASURED, Effect, Metric, Trial, Verdict
from abtest.stats import sequence, tails

# With fewer trials, layouts that fall into two speeds can all fall the same way by chance.
MIN_TRIALS = 5
# Fewer runs an arm cannot show that one run in five is not much slower.
MIN_RUNS = 60
_TAIL_HINTED, _TAIL_SHOWN = 0.1, 0.001


def percent(log_ratio: float) -> float:
    return min(NO_HIGH, 100 * math.expm1(min(log_ratio, 50)))


def log_ratio(percent: float) -> float:
    return math.log(max(1e-9, 1 + percent / 100))


def variance(values: Sequence[float]) -> float:
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values) / max(1, len(values) - 1)


def robust_mean(values: Sequence[float]) -> tuple[float, float]:
    """The 20% trimmed mean, and its variance from the winsorised values."""
    ordered, cut = sorted(values), (len(values) + 1) // 5
    kept = ordered[cut : len(ordered) - cut]
    winsorised = kept + [kept[0], kept[-1]] * cut
    return fmean(kept), variance(winsorised) * (len(values) - 1) / max(1, len(kept) * (len(kept) - 1))


def verdict(estimate: float, low: float, high: float, threshold: float, tail_checked: bool) -> Verdict:
    if low > 0 and estimate >= threshold:
        return "slower"
    if high < 0 and estimate <= -threshold:
        return "faster"
    if low >= -threshold and high <= threshold and tail_checked:
        return "same"
    return "not-slower" if high < threshold else "inconclusive"


class Comparison:
    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.typical: list[float] = []  # per trial: the robust mean of paired log ratios
        self.errors: list[float] = []  # per trial: the variance of that from its runs alone
        self.of_means: list[float] = []  # per trial: the log of the ratio of mean costs
        self.differences: list[float] = []  # per round
        self.levels: list[float] = []  # per trial: the first arm's median
        self.mean_levels: list[float] = []
        self.censored = False  # an arm timed out
        self.blind = False  # both did, or time says nothing of this metric

    def add(self, trial: Trial, before: int, after: int) -> None:
        if before in trial.timed_out or after in trial.timed_out:
            # All that is known is that the run takes at least as long as the timeout.
            rounds = max(1, *map(len, trial.values["wall"]))
            first, second = (trial.values["wall"][arm] or [trial.timeout] * rounds for arm in (before, after))
            self.censored = True
            counted = self.metric.is_memory or self.metric.name == "instructions"
            self.blind = counted or {before, after} <= set(trial.timed_out)
        else:
            first, second = (trial.values[self.metric.name][arm] for arm in (before, after))
            if self.metric.better == "higher":
                first, second = ([1 / value for value in values] for values in (first, second))
        if not first:
            return
        differences = [math.log(b / a) for a, b in zip(first, second, strict=True)]
        mean, error = robust_mean(differences)
        self.typical.append(mean)
        self.errors.append(error)
        self.of_means.append(math.log(sum(second) / sum(first)))
        self.differences += differences
        if before not in trial.timed_out:
            self.levels.append(median(trial.values[self.metric.name][before]))
            self.mean_levels.append(fmean(trial.values[self.metric.name][before]))

    def __len__(self) -> int:
        return len(self.typical)

    def effect(self, alpha: float, threshold: float) -> Effect:
        if not self or self.blind:
            return replace(UNMEASURED, confidence=1 - alpha)
        values, levels, tail_checked = self._basis(threshold)
        mean = fmean(values)
        width = sequence.multiplier(len(self), alpha) if len(self) >= MIN_TRIALS else math.inf
        if math.isinf(width):
            low, high = NO_LOW, NO_HIGH
        else:
            radius = width * self.spread(values) / math.sqrt(len(self))
            low, high = percent(mean - radius), percent(mean + radius)
        before = median(levels) if levels else None
        ratio = math.exp(-mean if self.metric.better == "higher" else mean)
        return Effect(
            verdict(percent(mean), low, high, threshold, tail_checked),
            percent(mean),
            low,
            high,
            1 - alpha,
            before=before,
            after=None if before is None or self.censored else before * ratio,
            trials=len(self),
            runs=len(self.differences),
            basis="timeout" if self.censored else "typical" if values is self.typical else "means",
            tail_checked=tail_checked,
        )

    def estimate(self, threshold: float) -> float:
        """The log ratio."""
        return fmean(self._basis(threshold)[0])

    def spread(self, values: list[float] | None = None) -> float:
        """Trials cannot truly agree better than their own runs allow; where they seem to, it is luck."""
        return math.sqrt(max(variance(values or self.typical), median(self.errors)))

    def _basis(self, threshold: float) -> tuple[list[float], list[float], bool]:
        enough = len(self.differences) >= MIN_RUNS
        matters = abs(fmean(self.of_means) - fmean(self.typical)) > log_ratio(threshold) / 2
        chance = tails.lopsidedness(self.differences) if matters and not self.censored else 1.0
        if chance < _TAIL_SHOWN:
            return self.of_means, self.mean_levels, enough
        return self.typical, self.levels, enough and chance > _TAIL_HINTED
