"""When a question is answered, and what the answer means for the exit status."""

from dataclasses import dataclass

from abtest.model import NO_HIGH, Effect
from abtest.stats import sequence
from abtest.stats.comparison import MIN_RUNS, MIN_TRIALS, log_ratio

ALPHA = 0.05


def status(overall: Effect, threshold: float) -> int:
    if overall.high < threshold or overall.basis == "identical":
        return 0
    return 1 if overall.low > threshold else 3


@dataclass(frozen=True)
class Goal:
    threshold: float
    precision: float | None = None

    def settled(self, effect: Effect) -> bool:
        """The first interval that excludes zero can be too wide to quote; a few more trials shrink it most."""
        vague = effect.high - effect.low > abs(effect.percent) and effect.trials < 10
        answered = effect.verdict == "same" or (effect.verdict in ("slower", "faster") and not vague)
        return answered and self._precise(effect)

    def decided(self, overall: Effect) -> bool:
        """A pass waits until rare slow runs would have shown, unless the gain is beyond doubt."""
        outcome = status(overall, self.threshold)
        passed = outcome == 0 and (overall.tail_checked or overall.high < -10)
        return (outcome == 1 or passed) and self._precise(overall)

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
        for_tail = MIN_RUNS * effect.trials // effect.runs if abs(size) < limit else 0
        return max(1, max(needed, for_tail, MIN_TRIALS + (effect.high == NO_HIGH)) - effect.trials)
