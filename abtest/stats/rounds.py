"""How many rounds a trial should have."""

import math
from dataclasses import dataclass

from abtest.stats.comparison import MIN_RUNS, MIN_TRIALS, LogRatio
from abtest.stats.cost_model import WARY, Estimate

_MOST = 200
# An effect above this shows in a few rounds. It is also too large to be measured on a core that the arms share.
LARGE: LogRatio = 0.15
# Rounds are cheap while they take no longer than the arm's set-up, or than these seconds.
_CHEAP_SECONDS = 0.15
# The rounds take at least this share of the time that it has taken to set them up.
_SHARE_OF_THE_SET_UP = 1 / 2
_NO_NOISE = 1e-12  # a variance
# Even a slow scenario gets this many, so that the trimmed mean has something to trim.
FEWEST_TO_TRIM = 4


@dataclass(frozen=True)
class RoundsRule:
    """All that the number of rounds depends on, but for what only the trial's warm-up can tell."""

    arms: int
    seconds: float  # that this trial may take
    setup: float | None = None  # seconds per arm in earlier trials
    within: float | None = None  # the variance that one round adds to a pair's difference
    between: float | None = None  # the variance that no number of rounds removes
    large_effect: LogRatio | None = None
    runs_wanted: int = MIN_RUNS  # an arm, within the first trials
    enough: LogRatio = 0  # with so small an error, trials settle the question as soon as they are enough in number

    def count(self, run: float, overhead: float) -> int:
        """`run` is one run's seconds, and `overhead` what this trial has cost so far."""
        setup = overhead / self.arms if self.setup is None else self.setup
        cheap = max(setup, _CHEAP_SECONDS) / run
        if self.within is not None and self.between is not None:
            best = math.sqrt(setup / run * self.within / self.between)  # the least variance for the time
        else:
            best = min(cheap, MIN_RUNS / MIN_TRIALS)
        if self.enough:
            best = max(cheap / 3, min(best, (self.within or 0) / self.enough**2))
        if self.large_effect:  # one trial should leave no doubt of it
            best = min(best, (Estimate(0, math.sqrt(self.within or 0)).margin(WARY) / self.large_effect) ** 2)
        else:
            best = max(best, min(max(cheap, FEWEST_TO_TRIM), self.runs_wanted / MIN_TRIALS))
        if self.within is None or self.within > _NO_NOISE:
            # A trial's first moments are its noisiest, and their noise would pass for the kind that no rounds remove.
            best = max(best, _SHARE_OF_THE_SET_UP * setup / run)
        affordable = self.seconds / (self.arms * run)
        return 2 * max(1, round(min(best, affordable, _MOST) / 2))  # even, so that the order balances
