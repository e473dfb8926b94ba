"""The one model behind every guess. Verdicts and confirmations do not use it: they have intervals of their own.

For each arm of each trial, log cost = the trial's level + the build's level + noise. The noise has one variance that
more rounds remove, and one that they do not, such as the layout's. All builds share both. So every trial serves every
later guess, and two builds that never ran side by side are compared through those that they did run with.
"""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from abtest.model import Metric, Trial
from abtest.stats.comparison import LogRatio, costs_in, robust_mean

# A statement is likely enough to act on once it has this probability.
LIKELY = 0.99
# Where a mistake could blame an innocent hunk, the statement that would do so starts with this prior probability.
WARY = 0.1
# A question that is still open after so many trials is answered with no.
MOST_TRIALS = 80

_Array = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    """A change in cost, with its standard error. It is likely to lie between `low` and `high`."""

    size: LogRatio
    error: LogRatio = 0
    degrees_of_freedom: int = MOST_TRIALS  # unless the error is itself estimated from fewer
    trials: float = math.inf  # of just one pair, that would have taught as much

    def margin(self, prior: float = 0.5) -> LogRatio:
        """A statement with this prior probability is likely enough once its opposite lies so far from the estimate.

        It is where the ratio of the two likelihoods under Student's t brings the odds to those of `LIKELY`.
        """
        evidence, degrees = math.log(LIKELY / (1 - LIKELY) * (1 - prior) / prior), max(1, self.degrees_of_freedom)
        return self.error * math.sqrt(degrees * math.expm1(2 * max(1e-9, evidence) / (degrees + 1)))

    @property
    def low(self) -> LogRatio:
        return self.size - self.margin()

    @property
    def high(self) -> LogRatio:
        return self.size + self.margin()

    @property
    def unsigned(self) -> "Estimate":
        return replace(self, size=abs(self.size))

    def times(self, sign: int) -> "Estimate":
        return self if sign > 0 else replace(self, size=-self.size)

    def reaches(
        self, least: LogRatio, expected: LogRatio = math.inf, prior: float = 0.5, minor: LogRatio = 0
    ) -> bool | None:
        """Yes if it is at least `least`, and likely not zero. No if it is less, and likely not as much as `expected`.

        None means that it takes more trials to say. `prior` is the probability of yes before any trial.
        A size below `minor` is not worth those trials, so unless it is likely already, it counts as less than `least`.
        """
        if self.size >= least and self.size > self.margin(prior):
            return True
        is_small = self.size < max(least, minor) and self.size + self.margin(1 - prior) < expected
        return False if is_small or self.trials >= MOST_TRIALS else None


UNKNOWN = Estimate(0, math.inf, trials=0)


@dataclass(frozen=True)
class _Fit:
    levels: _Array  # by build
    covariance: _Array  # of those, in units of `variance`
    unknown: _Array  # it projects onto the differences that no chain of trials connects
    variance: float  # of an arm in an average trial
    degrees_of_freedom: int
    residual: float  # the weighted sum of squares


class CostModel:
    """Of one metric. Builds are named by their digests."""

    def __init__(self, metric: Metric, basis: str = "typical") -> None:
        """`basis` is that of the effect that is being followed: the typical run, the mean, or runs that time out."""
        self._metric = metric
        self._basis = basis
        self._places: dict[str, int] = {}
        self._arms = array("d")  # three numbers for each: its trial, its build, and its level in that trial
        self._rounds = array("d")  # by trial
        self._variances = array("d")  # by trial: of one arm in one round
        self._between = 0.0
        self._fit: _Fit | None = None
        self._estimates: dict[tuple[tuple[str, str], ...], Estimate] = {}  # since the last trial

    def add(self, trial: Trial, arms: Mapping[str, int]) -> None:
        """`arms` has the place in the trial of each build that counts."""
        if trial.timed_out and self._basis == "timeout":
            walls = trial.values["wall"]
            seconds = {d: [trial.timeout] if arm in trial.timed_out else walls[arm] for d, arm in arms.items()}
            self._add({digest: np.array([np.median(row)]) for digest, row in seconds.items() if row}, by_mean=False)
        elif arms and not trial.timed_out and self._metric.name in trial.values:
            costs = costs_in(trial, self._metric, list(arms.values()))
            if trial.is_long:
                costs = costs[:, costs.shape[1] // 2 :]
            self._add(dict(zip(arms, costs, strict=True)), by_mean=trial.is_long or self._basis == "means")

    def _add(self, runs: Mapping[str, _Array], by_mean: bool) -> None:
        costs = np.array(list(runs.values()))
        if len(costs) < 2 or not costs.size:
            return
        count, rounds = costs.shape
        logs = np.log(costs)
        by_arm = [robust_mean(row) for row in (logs - logs.mean(axis=0)).tolist()]
        levels = np.log(costs.mean(axis=1)) if by_mean else np.array([level for level, _ in by_arm])
        for digest, level in zip(runs, levels - levels.mean(), strict=True):
            self._arms.extend((len(self._rounds), self._places.setdefault(digest, len(self._places)), level))
        self._rounds.append(rounds)
        self._variances.append(rounds * sum(error for _, error in by_arm) / (count - 1))
        self._fit, self._estimates = None, {}

    def estimate(self, *pairs: tuple[str, str]) -> Estimate:
        """The sum of the changes from the first build of each pair to the second."""
        if pairs not in self._estimates:
            self._estimates[pairs] = self._estimate(pairs)
        return self._estimates[pairs]

    def _estimate(self, pairs: Iterable[tuple[str, str]]) -> Estimate:
        weights = Counter(after for _, after in pairs)
        weights.subtract(before for before, _ in pairs)
        involved = [digest for digest, weight in weights.items() if weight]
        if not involved:
            return Estimate(0)
        if not all(digest in self._places for digest in involved):
            return UNKNOWN
        fit, contrast = self._fitted(), np.zeros(len(self._places))
        contrast[[self._places[digest] for digest in involved]] = [weights[digest] for digest in involved]
        if contrast @ fit.unknown @ contrast > 1e-9:
            return UNKNOWN
        share = float(contrast @ fit.covariance @ contrast)
        error = math.sqrt(share * fit.variance)
        return Estimate(float(contrast @ fit.levels), error, fit.degrees_of_freedom, trials=2 / share)

    @property
    def within(self) -> float | None:
        """The variance of one arm in one round of a usual trial."""
        return float(np.median(self._variances)) if self._rounds else None

    @property
    def between(self) -> float | None:
        """The variance of one arm in one trial that no number of rounds removes."""
        return self._between if self._rounds and self._fitted().degrees_of_freedom > 1 else None

    def _fitted(self) -> _Fit:
        """What a fit that knows only the noise within trials leaves over is the noise between them.

        That is the method of DerSimonian and Laird. A trial whose rounds disagree, as after a stall, weighs less.
        """
        if self._fit is None:
            within = np.maximum(self._variances, (self.within or 0) + 1e-18) / self._rounds
            first = self._solved(within)
            self._between = max(0, first.residual / max(1, first.degrees_of_freedom) - first.variance)
            self._fit = self._solved(self._between + within) if self._between else first
        return self._fit

    def _solved(self, variances: _Array) -> _Fit:
        """Weighted least squares, with each trial's level taken out. `variances` are by trial."""
        present, measured = np.zeros((2, len(self._rounds), len(self._places)))
        table = np.array(self._arms).reshape(-1, 3)
        trials, builds = table[:, :2].T.astype(int)
        present[trials, builds], measured[trials, builds] = 1, table[:, 2]
        variance = 1 / float(np.mean(1 / variances))
        weights, arms = variance / variances, present.sum(axis=1)
        normal = np.diag(weights @ present) - present.T * (weights / arms) @ present
        covariance = np.linalg.pinv(normal, 1e-9, hermitian=True)
        levels, known = covariance @ (weights @ measured), covariance @ normal
        degrees_of_freedom = round((arms - 1).sum() - known.trace())
        residual = float(weights @ (measured**2).sum(axis=1) - weights @ measured @ levels)
        return _Fit(levels, covariance, np.eye(len(levels)) - known, variance, degrees_of_freedom, residual)
