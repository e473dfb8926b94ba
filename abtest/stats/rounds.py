"""How many rounds a trial should have."""

import math
from dataclasses import dataclass
from statistics import fmean, median

from abtest.model import Trial
from abtest.stats.comparison import MIN_RUNS, MIN_TRIALS, Comparison, log_ratio, variance
from abtest.stats.stopping import WANTED_RUNS

_FEWEST, _MOST = 2, 200
# Beyond so many, what rests on all trials is worked out only once in so many. It hardly moves, and takes long.
_MANY_TRIALS = 100
# An effect above this log ratio shows in a few rounds.
_LARGE = 0.15
# One trial should show such an effect by this many standard errors.
_CLEARLY = 5
# An interval needs this many trials before it stops shrinking faster than their square root.
_TRIALS_WANTED = 12
# And whatever is left of the budget is spread over at least this many more.
_TRIALS_KEPT = 3
# Rounds are cheap while they take no longer than the arm's set-up, or than these seconds.
_CHEAP_SECONDS = 0.15
# Even a slow scenario gets this many, so that the trimmed mean has something to trim.
_FEWEST_FOR_A_SMALL_EFFECT = 4
# Variance between trials that is below this share of the threshold is not worth more trials.
_NEGLIGIBLE = 1 / 8
# A resident scenario's turns are gathered into runs of about these seconds. A hiccup of the machine spoils one run, so
# longer ones would lose more to each; shorter ones would only fill the store.
_RESIDENT_RUN = 0.004
_MOST_TURNS = 200


def turns_in_a_run(turn_seconds: float) -> int:
    return max(1, min(_MOST_TURNS, round(_RESIDENT_RUN / turn_seconds)))


@dataclass(frozen=True)
class RoundsRule:
    """All that the number of rounds depends on, but for what only the trial's warm-up can tell."""

    arms: int
    seconds: float  # that this trial may take
    setup: float | None = None  # seconds per arm in earlier trials
    within: float | None = None  # the variance that one round adds to a pair's difference
    between: float | None = None  # the variance that no number of rounds removes
    large_effect: float | None = None  # as a log ratio
    runs_wanted: int = MIN_RUNS  # an arm, within the first trials

    def count(self, run: float, overhead: float) -> int:
        """`run` is one run's seconds, and `overhead` what this trial has cost so far."""
        setup = overhead / self.arms if self.setup is None else self.setup
        cheap = max(setup, _CHEAP_SECONDS) / run
        if self.within is not None and self.between is not None:
            best = math.sqrt(setup / run * self.within / self.between)  # the least variance for the time
        else:
            best = max(min(cheap, MIN_RUNS / MIN_TRIALS), setup / run / 2)
        if self.large_effect:
            best = min(best, (self.within or 0) / (self.large_effect / _CLEARLY) ** 2)
        else:
            best = max(best, min(max(cheap, _FEWEST_FOR_A_SMALL_EFFECT), self.runs_wanted / MIN_TRIALS))
        affordable = self.seconds / (self.arms * run)
        return max(_FEWEST, 2 * round(min(best, affordable, _MOST) / 2))  # even, so that the order balances


class Pace:
    """Learns the two costs and the two variances from all trials of a scenario."""

    def __init__(self, threshold: float) -> None:
        self.threshold = log_ratio(threshold)
        self.setups: list[float] = []
        self.within: list[float] = []
        self.between: list[float] = []
        self.size = 0.0  # the lowest effect that the last trial measured, as a log ratio

    def learn(self, trial: Trial, comparisons: list[Comparison]) -> None:
        self.setups.append(trial.overhead / len(trial.builds))
        rounds = max(map(len, trial.values["wall"]))
        measured = [comparison for comparison in comparisons if comparison and not comparison.censored]
        if rounds > 1:
            self.within += [comparison.latest_error * rounds for comparison in measured]
        if measured and all(len(each) > _MANY_TRIALS and len(each) % _MANY_TRIALS for each in measured):
            return
        self.between += [max(0, variance(c.typical) - fmean(c.errors)) for c in measured if len(c) >= 3]
        self.size = min((fmean(c.typical) for c in comparisons if c), default=0)

    def rule(self, arms: int, seconds_left: float, sought: float = 0) -> RoundsRule:
        """`sought` is the size of the effect, where a search knows it. Only recent trials count: machines drift."""
        size = sought or self.size
        least_between = (_NEGLIGIBLE * self.threshold) ** 2 + 1e-12
        may_pass = self.setups and not sought and size < self.threshold
        return RoundsRule(
            arms,
            seconds=seconds_left / max(_TRIALS_KEPT, _TRIALS_WANTED - len(self.setups)),
            setup=median(self.setups[-8:]) if self.setups else None,
            within=median(self.within[-40:]) if self.within else None,
            between=max(fmean(self.between[-20:]), least_between) if self.between else None,
            large_effect=size if size > max(_LARGE, 2 * self.threshold) else None,
            runs_wanted=WANTED_RUNS if may_pass else MIN_RUNS,
        )
