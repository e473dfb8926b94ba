"""How many rounds a trial should have."""

import math
from statistics import fmean, median

from abtest.model import Trial
from abtest.stats.comparison import MIN_RUNS, MIN_TRIALS, Comparison, log_ratio, variance
from abtest.stats.stopping import WANTED_RUNS

_MOST = 200
_LARGE = 0.15
# An interval needs this many trials before it stops shrinking faster than their square root.
_TRIALS_WANTED = 12


class Pace:
    """Learns the two costs and the two variances from all trials of a scenario."""

    def __init__(self, threshold: float) -> None:
        self.threshold = log_ratio(threshold)
        self.overheads: list[float] = []  # seconds per arm
        self.within: list[float] = []  # the variance that one round adds to a pair's difference
        self.between: list[float] = []  # the variance that no number of rounds removes
        self.size = 0.0  # the lowest effect that the last trial measured, as a log ratio

    def learn(self, trial: Trial, comparisons: list[Comparison]) -> None:
        self.overheads.append(trial.overhead / len(trial.builds))
        rounds = max(map(len, trial.values["wall"]))
        measured = [comparison for comparison in comparisons if comparison and not comparison.censored]
        if rounds > 1:
            self.within += [comparison.errors[-1] * rounds for comparison in measured]
        self.between += [max(0, variance(c.typical) - fmean(c.errors)) for c in measured if len(c) >= 3]
        self.size = min((fmean(c.typical) for c in comparisons if c), default=0)

    def rounds(self, arms: int, run: float, overhead: float, seconds_left: float, sought: float = 0) -> int:
        """`run` is one run's seconds, and `overhead` what this trial has cost so far.

        `sought` is the size of the effect, where a search knows it.
        """
        size = sought or self.size
        setup = median(self.overheads[-8:]) if self.overheads else overhead / arms
        cheap = max(setup, 0.15) / run  # rounds that cost no more than being ready for them
        if self.between and self.within:
            # The split that gives the least variance for the time.
            floor = (self.threshold / 8) ** 2 + 1e-12
            best = math.sqrt(setup / run * median(self.within[-40:]) / max(fmean(self.between[-20:]), floor))
        else:
            best = max(min(cheap, MIN_RUNS / MIN_TRIALS), setup / run / 2)
        if size > max(_LARGE, 2 * self.threshold):  # enough for one trial to show it by five standard errors
            best = min(best, median(self.within[-40:] or [0]) / (size / 5) ** 2)
        else:
            may_pass = self.overheads and not sought and size < self.threshold
            best = max(best, min(max(cheap, 4), (WANTED_RUNS if may_pass else MIN_RUNS) / MIN_TRIALS))
        affordable = seconds_left / max(3, _TRIALS_WANTED - len(self.overheads)) / (arms * run)
        return max(2, 2 * round(min(best, affordable, _MOST) / 2))  # even, so that the order balances
