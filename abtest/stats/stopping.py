"""When a question is answered, and what the answer means for the exit status."""

from dataclasses import dataclass, replace

from abtest.model import Effect
from abtest.stats import failures, horizon
from abtest.stats.comparison import MIN_RUNS, log_ratio
from abtest.status import Status

# The first interval that excludes zero may be wider than its effect. Up to this many trials, it is worth going on.
_TRIALS_FOR_A_QUOTABLE_INTERVAL = 10
# An interval within this many times its rounding is four fifths rounding.
_MOSTLY_ROUNDING = 2.5
# Runs an arm that show one slow run in ten, and one in fifty, 95 times in 100. No pass rests on fewer than the first.
FEWEST_RUNS, WANTED_RUNS = 30, 150
# A scenario whose runs have taken this many seconds an arm makes do with MIN_RUNS.
_SLOW_SCENARIO = 30


def with_regard_to_seeds(effect: Effect) -> Effect:
    """Of a scenario that reads its seed. Each trial has one, and a cost may come under only some of them."""
    if effect.trials >= horizon.SEEDS:
        return effect
    return replace(effect, few_seeds=True, verdict="not-slower" if effect.verdict == "same" else effect.verdict)


def may_pass(effect: Effect) -> bool:
    """Nothing besides its interval stands in the way of a pass."""
    if effect.few_seeds:
        return False
    return _is_certain(effect) or (effect.runs >= FEWEST_RUNS and not failures.may_have_risen(effect))


def well_sampled(effect: Effect) -> bool:
    """Rare slow runs would have shown."""
    wanted = MIN_RUNS if effect.seconds > _SLOW_SCENARIO else WANTED_RUNS
    return _is_certain(effect) or effect.runs >= wanted


def _is_certain(effect: Effect) -> bool:
    return effect.basis == "identical" or effect.exact


def too_coarse(effect: Effect) -> bool:
    """What is left of the interval is the metric's rounding, which no number of trials removes."""
    width = log_ratio(effect.high) - log_ratio(effect.low)
    return effect.runs >= MIN_RUNS and not effect.few_seeds and width < _MOSTLY_ROUNDING * log_ratio(effect.rounding)


def status(overall: Effect, threshold: float) -> Status:
    if failures.rose(overall):
        return Status.ERROR
    if overall.high < threshold and may_pass(overall):
        return Status.PASSED
    return Status.SLOWER if overall.low > threshold else Status.UNDECIDED


@dataclass(frozen=True)
class Goal:
    threshold: float
    precision: float | None = None

    def settled(self, effect: Effect) -> bool:
        vague = effect.high - effect.low > abs(effect.percent) and effect.trials < _TRIALS_FOR_A_QUOTABLE_INTERVAL
        # An effect can be quoted as a gain only once slow runs have had their chance to show.
        moved = effect.verdict == "slower" or (
            effect.verdict == "faster" and (effect.exact or effect.runs >= FEWEST_RUNS)
        )
        answered = effect.verdict == "same" or (moved and not vague)
        return (answered and self._precise(effect)) or too_coarse(effect)

    def decided(self, overall: Effect) -> bool:
        """A pass waits until rare slow runs would have shown."""
        outcome = status(overall, self.threshold)
        if outcome == Status.ERROR:
            return True
        if outcome == Status.UNDECIDED:
            return too_coarse(overall) and overall.high >= self.threshold
        passed = outcome == Status.PASSED and overall.tail_checked and well_sampled(overall)
        return (outcome == Status.SLOWER or passed) and (self._precise(overall) or too_coarse(overall))

    def _precise(self, effect: Effect) -> bool:
        return (
            self.precision is None or max(effect.high - effect.percent, effect.percent - effect.low) <= self.precision
        )
