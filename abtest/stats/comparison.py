"""Two arms' runs, trial by trial, become an effect. The trial is the unit: one number from each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median
from typing import Literal

import numpy as np

from abtest.model import NO_HIGH, NO_LOW, UNMEASURED, Effect, Metric, Trial, Verdict
from abtest.stats import sequence, tails
from abtest.stats.rounding import Rounding
from abtest.stats.tails import Costs

# With fewer trials, layouts that fall into two speeds can all fall the same way by chance.
MIN_TRIALS = 5
# So many trials give a first idea of a spread.
FEW_TRIALS = 3
# A difference below this share of the threshold is not worth allowing for.
NEGLIGIBLE = 1 / 4
# So many runs an arm show one slow run in twenty, 95 times in 100.
MIN_RUNS = 60
_TAIL_HINTED, _TAIL_SHOWN = 0.1, 0.001  # p-values of the sign test
_ERRORS_SHOWN = 3.5  # standard errors between the mean and the typical run; as unlikely as _TAIL_SHOWN
# After one slow run, the true rate may well be four times what was seen.
_ERRORS_FEARED = 3
# A count is exact if all rounds of two trials give one ratio, to within this share of the threshold or of 1%.
_EXACT_WITHIN = 0.05


# The unit of every size inside the package. Log ratios add where percentages multiply, and 0.01 is about 1%.
LogRatio = float


def percent(log_ratio: LogRatio) -> float:
    return min(NO_HIGH, 100 * math.expm1(min(log_ratio, math.log(NO_HIGH))))


def log_ratio(percent: float) -> LogRatio:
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


@dataclass(frozen=True)
class _Paired:
    """One trial's costs, round by round."""

    before: Costs
    after: Costs
    typical: float  # the robust mean of the paired log ratios
    error: float  # the variance of that, from its runs alone
    trimmed: float | None = None  # that robust mean, where `typical` is the plain mean of a long trial instead

    @classmethod
    def of(cls, before: Costs, after: Costs) -> "_Paired":
        return cls(before, after, *robust_mean(np.log(after / before).tolist()))

    @classmethod
    def in_the_long_run(cls, before: Costs, after: Costs) -> "_Paired":
        """The mean of the later half, in which periodic costs have their share, and growing ones have grown."""
        before, after = before[len(before) // 2 :], after[len(after) // 2 :]
        return cls(before, after, math.log(after.sum() / before.sum()), 0, cls.of(before, after).typical)


class Comparison:
    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.clear()

    def clear(self) -> None:
        self._finished: list[_Paired] = []
        self.seeds: list[int] = []  # of those trials
        self._timed_out: list[_Paired] = []  # one round each
        self._unknown = 0  # trials that say nothing of this metric
        self._levels: tuple[list[float], list[float]] = ([], [])  # each arm's median, per trial
        self._rounding: dict[int, Rounding] = {}
        self._failures = (0, 0)
        self._seconds = 0.0
        self._iterations = 0
        self._from_zero = False
        self._spread: float | None = None

    def add(self, trial: Trial, *pairs: tuple[int, int]) -> None:
        """Each pair is an arm before and an arm after. The effects of several pairs are added up."""
        befores, afters = zip(*pairs, strict=True)
        self._spread = None
        if trial.failures:
            failed = [sum(trial.failures[arm] for arm in arms) for arms in (befores, afters)]
            self._failures = self._failures[0] + failed[0], self._failures[1] + failed[1]
        if set(trial.timed_out) & {*befores, *afters}:
            self._add_timeout(trial, pairs)
            return
        rows = trial.values[self.metric.name]
        if not rows[befores[0]]:
            self._unknown += bool(self.metric.percentile and not self)  # the trial had too few requests
            return
        resolutions = trial.resolutions.get(self.metric.name) or [0.0] * len(rows)
        for place, arm in enumerate((*befores, *afters)):
            self._rounding.setdefault(place, Rounding()).add(rows[arm], resolutions[arm])
        self._from_zero = self._from_zero or any(0 in rows[arm] for arm in (*befores, *afters))
        before, after = costs_in(trial, self.metric, befores + afters).reshape(2, len(pairs), -1).prod(axis=1)
        self._finished.append(_Paired.in_the_long_run(before, after) if trial.is_long else _Paired.of(before, after))
        self.seeds.append(trial.seed)
        self._iterations += len(rows[afters[0]]) * trial.iterations.get(self.metric.name, 0)
        self._iterations += trial.requests[afters[0]] if trial.requests else 0
        self._seconds += sum(trial.values["wall"][afters[0]])
        if len(pairs) == 1:
            self._levels[0].append(median(rows[befores[0]]))
            self._levels[1].append(median(rows[afters[0]]))

    def _add_timeout(self, trial: Trial, pairs: Sequence[tuple[int, int]]) -> None:
        """All that is known is that one run took at least as long as the timeout."""
        counted = (
            self.metric.is_memory
            or self.metric.counts_work
            or self.metric.is_count
            or self.metric.name == "instructions"
        )
        self._unknown += counted or any(set(pair) <= set(trial.timed_out) for pair in pairs)
        if counted:
            return
        if len(pairs) == 1 and (row := trial.values[self.metric.name][pairs[0][0]]):
            self._levels[0].append(median(row))
        walls = [
            trial.timeout if arm in trial.timed_out else median(row or [math.nan])
            for arm, row in enumerate(trial.values["wall"])
        ]
        ratio = math.prod(walls[after] / walls[before] for before, after in pairs)
        if not math.isnan(ratio):
            self._timed_out.append(_Paired.of(np.array([max(1, 1 / ratio)]), np.array([max(1, ratio)])))

    @property
    def censored(self) -> bool:
        """Timeouts are the rule. Where they are not, each is one slow run."""
        return bool(self._timed_out) and len(self._timed_out) >= len(self._finished)

    @property
    def blind(self) -> bool:
        """Most trials say nothing of this metric: they time out, or have too few requests for its percentile."""
        return self._unknown >= max(2, (len(self) + 1) / 2)

    @property
    def _trials(self) -> list[_Paired]:
        return self._finished + self._timed_out if self.censored else self._finished

    @property
    def typical(self) -> list[float]:
        return [trial.typical for trial in self._trials]

    @property
    def errors(self) -> list[float]:
        return [trial.error for trial in self._trials]

    @property
    def latest_costs(self) -> tuple[Costs, Costs]:
        return self._trials[-1].before, self._trials[-1].after

    def __len__(self) -> int:
        return len(self._trials)

    def spread(self) -> float:
        """Trials cannot truly agree better than their own runs allow; where they seem to, it is luck."""
        if self._spread is None:
            self._spread = math.sqrt(max(variance(self.typical), median(self.errors)))
        return self._spread

    def estimate(self, threshold: float) -> float:
        """The log ratio."""
        if self._mean_differs(threshold):
            return tails.ratio_of_means(*self._all_runs())[0]
        return fmean(self.typical)

    def effect(self, alpha: float, threshold: float, accident: float = 0) -> Effect:
        """`accident` is how far apart two builds of one tree may be, as a log ratio."""
        if not self or self.blind:
            return replace(UNMEASURED, confidence=1 - alpha, failures=self._failures)
        if self.is_exact(threshold):
            return _judged(self._exact_effect(alpha, accident), threshold)
        error = self.spread() / math.sqrt(len(self))
        typical = self._effect("typical", fmean(self.typical), error, alpha, accident)
        if self.censored:
            return _judged(replace(typical, basis="timeout", after=None), threshold)
        trimmed = [trial.trimmed for trial in self._finished if trial.trimmed is not None]
        if len(trimmed) == len(self) and abs(fmean(trimmed) - fmean(self.typical)) > log_ratio(threshold) / 2:
            mean = self._effect("means", fmean(self.typical), error, alpha, accident)
            typical = self._effect("typical", fmean(trimmed), math.sqrt(variance(trimmed) / len(self)), alpha, accident)
        elif self._mean_differs(threshold):
            mean = self._effect("means", *tails.ratio_of_means(*self._all_runs()), alpha, accident)
        else:
            return _judged(self._with_feared_mean(typical, threshold), threshold)
        typical, mean = _judged(typical, threshold), _judged(mean, threshold)
        # A gain in the mean does not excuse a typical run that may be slower.
        lead = typical if typical.percent > mean.percent and typical.high >= threshold else mean
        return replace(lead, typical=typical, mean=mean)

    def is_exact(self, threshold: float) -> bool:
        if not self.metric.counts_work or len(self) < 2:
            return False
        if self._timed_out or any(self._failures) or any(arm.bias() for arm in self._rounding.values()):
            return False
        return self._range() <= _EXACT_WITHIN * log_ratio(min(threshold, 1))

    def _range(self) -> float:
        """Of all rounds' log ratios."""
        befores, afters = self._all_runs()
        return float(np.ptp(np.log(np.concatenate(afters) / np.concatenate(befores))))

    def _exact_effect(self, alpha: float, accident: float) -> Effect:
        centre, radius = fmean(self.typical), _ERRORS_FEARED * self._range() + accident
        effect = self._effect("typical", centre, 0, alpha, accident)
        return replace(
            effect, low=percent(centre - radius), high=percent(centre + radius), tail_checked=True, exact=True
        )

    def _effect(
        self, basis: Literal["typical", "means"], centre: float, error: float, alpha: float, accident: float
    ) -> Effect:
        rounding = sum(arm.bias() for arm in self._rounding.values())
        width = sequence.multiplier(len(self), alpha) if len(self) >= MIN_TRIALS else math.inf
        low, high = NO_LOW, NO_HIGH
        if not math.isinf(width):
            radius = width * error + rounding + accident
            low, high = percent(centre - radius), percent(centre + radius)
        before, after = self._before_and_after(basis, centre)
        runs = sum(len(trial.before) for trial in self._trials)
        return Effect(
            "inconclusive",
            percent(centre),
            low,
            high,
            1 - alpha,
            before=before,
            after=after,
            trials=len(self),
            runs=runs,
            basis=basis,
            tail_checked=max(runs, self._iterations) >= MIN_RUNS,
            iterations=self._iterations,
            seconds=self._seconds,
            failures=self._failures,
            rounding=percent(rounding),
            accident=percent(accident),
            from_zero=self._from_zero,
        )

    def _before_and_after(self, basis: str, centre: float) -> tuple[float | None, float | None]:
        if not self._levels[0]:
            return None, None
        if self._from_zero:
            return median(self._levels[0]), median(self._levels[1])
        sign = -1 if self.metric.better == "higher" else 1
        before = median(self._levels[0])
        if basis == "means":
            before = float(np.concatenate([trial.before for trial in self._finished]).mean()) ** sign
        return before, before * math.exp(sign * centre)

    def _all_runs(self) -> tuple[list[Costs], list[Costs]]:
        """With each stray timeout as one run."""
        befores, afters = [trial.before for trial in self._finished], [trial.after for trial in self._finished]
        for stray in self._timed_out:
            level = float(np.median(befores[0]))
            befores.append(level * stray.before)
            afters.append(level * stray.after)
        return befores, afters

    def _excess(self, forgiving: bool = False) -> tails.Excess:
        befores, afters = self._all_runs()
        ratios = self.typical + [fmean(self.typical)] * len(self._timed_out)
        predicted = np.concatenate(befores) * np.repeat(np.exp(ratios), [len(costs) for costs in befores])
        return tails.excess(predicted, np.concatenate(afters), forgiving)

    def _lopsidedness(self) -> float:
        befores, afters = self._all_runs()
        return tails.lopsidedness(np.log(np.concatenate(afters) / np.concatenate(befores)))

    def _mean_differs(self, threshold: float) -> bool:
        """From the typical run: by enough to matter, and beyond chance."""
        if self.censored:
            return False
        excess = self._excess()
        if abs(excess.share) < threshold / 100 / 2:
            return False
        return abs(excess.share) > _ERRORS_SHOWN * excess.error or self._lopsidedness() < _TAIL_SHOWN

    def _with_feared_mean(self, typical: Effect, threshold: float) -> Effect:
        """Slow runs on one side, too few yet to be sure of, stretch the interval to the mean that they could give."""
        if typical.percent >= threshold:
            return typical
        excess = self._excess(forgiving=True)
        if abs(excess.share) < NEGLIGIBLE * threshold / 100:
            return typical
        feared = (100 + typical.percent) * (
            1 + excess.share + math.copysign(_ERRORS_FEARED * excess.error, excess.share)
        )
        if excess.share > 0:
            typical = replace(typical, high=max(typical.high, min(NO_HIGH, feared - 100)))
        elif typical.percent > -threshold:
            typical = replace(typical, low=min(typical.low, max(NO_LOW, feared - 100)))
        hinted = abs(excess.share) > threshold / 100 / 2 and self._lopsidedness() < _TAIL_HINTED
        return replace(typical, tail_checked=typical.tail_checked and not hinted)


def costs_in(trial: Trial, metric: Metric, arms: Sequence[int]) -> Costs:
    """One row for each of these arms, and one column for each round. Higher is worse, and all are above zero."""
    rows = trial.values[metric.name]
    costs: Costs = np.array([rows[arm] for arm in arms], dtype=float)
    if not costs.all():
        costs += max(trial.resolutions.get(metric.name) or [0]) or _smallest_step(rows)
    return 1 / costs if metric.better == "higher" else costs


def _smallest_step(rows: list[list[float]]) -> float:
    """One for a count. Other numbers may be in any unit, so their step is a small part of the least of them."""
    values = [value for row in rows for value in row if value]
    return 1.0 if all(value == round(value) for value in values) else min(values) / 100


def _judged(effect: Effect, threshold: float) -> Effect:
    return replace(effect, verdict=verdict(effect.percent, effect.low, effect.high, threshold, effect.tail_checked))
