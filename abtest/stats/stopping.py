"""When a question is answered, and what the answer means for the exit status."""

from dataclasses import dataclass

from abtest.model import NO_HIGH, Effect
from abtest.stats import failures, sequence
from abtest.stats.comparison import MIN_RUNS, MIN_TRIALS, log_ratio

ALPHA = 0.05
# Runs an arm that show one slow run in ten, and one in fifty, 95 times in 100. No pass rests on fewer than the first.
FEWEST_RUNS, WANTED_RUNS = 30, 150
# A scenario whose runs have taken this many seconds an arm makes do with MIN_RUNS.
_SLOW_SCENARIO = 30


def may_pass(effect: Effect) -> bool:
    """Nothing besides its interval stands in the way of a pass."""
    return effect.basis == "identical" or (effect.runs >= FEWEST_RUNS and not failures.may_have_risen(effect))


def well_sampled(effect: Effect) -> bool:
    """Rare slow runs would have shown."""
    wanted = MIN_RUNS if effect.seconds > _SLOW_SCENARIO else WANTED_RUNS
    return effect.basis == "identical" or effect.runs >= wanted


def too_coarse(effect: Effect) -> bool:
    """What is left of the interval is the metric's rounding, which no number of trials removes."""
    width = log_ratio(effect.high) - log_ratio(effect.low)
    return effect.runs >= MIN_RUNS and width < 2.5 * log_ratio(effect.rounding)


def status(overall: Effect, threshold: float) -> int:
    if failures.rose(overall):
        return 2
    if overall.high < threshold and may_pass(overall):
        return 0
    return 1 if overall.low > threshold else 3


@dataclass(frozen=True)
class Goal:
    threshold: float
    precision: float | None = None

    def settled(self, effect: Effect) -> bool:
        """The first interval that excludes zero can be too wide to quote; a few more trials shrink it most."""
        vague = effect.high - effect.low > abs(effect.percent) and effect.trials < 10
        # An effect can be quoted as a gain only once slow runs have had their chance to show.
        moved = effect.verdict == "slower" or (effect.verdict == "faster" and effect.runs >= FEWEST_RUNS)
        answered = effect.verdict == "same" or (moved and not vague)
        return (answered and self._precise(effect)) or too_coarse(effect)

    def decided(self, overall: Effect) -> bool:
        """A pass waits until rare slow runs would have shown."""
        outcome = status(overall, self.threshold)
        if outcome == 2 or (outcome == 3 and too_coarse(overall) and overall.high >= self.threshold):
            return True
        passed = outcome == 0 and overall.tail_checked and well_sampled(overall)
        return (outcome == 1 or passed) and (self._precise(overall) or too_coarse(overall))

    def _precise(self, effect: Effect) -> bool:
        return (
            self.precision is None or max(effect.high - effect.percent, effect.percent - effect.low) <= self.precision
        )

    def more_trials(self, effect: Effect, spread: float, for_status: bool) -> int | None:
        """If the estimate is about right. None if it is too near the threshold to say."""
        size, limit = log_ratio(effect.percent), log_ratio(self.threshold)
        room = abs(size - limit) if for_status else abs(size) if abs(size) >= limit else limit - abs(size)
        if effect.low < 0 < effect.high and not (for_status and size < 0):
            room = max(room, limit / 2)  # an estimate that may well be zero says little
        needed = sequence.trials_for(spread, room, 1 - effect.confidence)
        if needed is None:
            return None
        for_tail = MIN_RUNS * effect.trials // effect.runs if size < limit else 0
        return max(1, max(needed, for_tail, MIN_TRIALS + (effect.high == NO_HIGH)) - effect.trials)
