"""When a question is answered, and what the answer means for the exit status."""

from dataclasses import dataclass, replace

from abtest.model import Effect
from abtest.stats import failures
from abtest.stats.comparison import MIN_RUNS, MIN_TRIALS, LogRatio, log_ratio
from abtest.status import Status

# A part of a step counts as settled once it cannot hold this many times the threshold, and shows no effect.
SETTLED = 3
# The first interval that excludes zero may be wider than its effect. Up to this many trials, it narrows quickly.
ENOUGH_TRIALS = 2 * MIN_TRIALS
# An interval within this many times its rounding is four fifths rounding.
_MOSTLY_ROUNDING = 2.5
# Runs an arm that show one slow run in ten, and one in fifty, 95 times in 100. No pass rests on fewer than the first.
FEWEST_RUNS, WANTED_RUNS = 30, 150
# A scenario whose runs have taken this many seconds an arm makes do with MIN_RUNS, and its long trial ends there.
SLOW_SCENARIO = 30
# So many seeds show a cost under one seed in ten, 99 times in 100.
SEEDS = 45


def with_regard_to_seeds(effect: Effect) -> Effect:
    """Of a scenario that reads its seed. Each trial has one, and a cost may come under only some of them."""
    if effect.trials >= SEEDS:
        return effect
    return replace(effect, few_seeds=True, verdict="not-slower" if effect.verdict == "same" else effect.verdict)


def may_pass(effect: Effect) -> bool:
    """Nothing besides its interval stands in the way of a pass."""
    if effect.few_seeds:
        return False
    return _is_certain(effect) or (effect.repetitions >= FEWEST_RUNS and not failures.may_have_risen(effect))


def well_sampled(effect: Effect) -> bool:
    """Rare slow runs would have shown."""
    wanted = MIN_RUNS if effect.seconds > SLOW_SCENARIO else WANTED_RUNS
    return _is_certain(effect) or effect.repetitions >= wanted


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


def is_settled(part: Effect, sign: int, threshold: LogRatio) -> bool:
    """Of a part of a step that has moved the way of `sign`."""
    at_most = max(sign * log_ratio(part.low), sign * log_ratio(part.high))
    return part.verdict != ("slower" if sign > 0 else "faster") and at_most < SETTLED * threshold


@dataclass(frozen=True)
class Goal:
    threshold: float
    precision: float | None = None

    def settled(self, effect: Effect) -> bool:
        vague = effect.high - effect.low > abs(effect.percent) and effect.trials < ENOUGH_TRIALS
        # An effect can be quoted as a gain only once slow runs have had their chance to show.
        moved = effect.verdict == "slower" or (
            effect.verdict == "faster" and (effect.exact or effect.repetitions >= FEWEST_RUNS)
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

    def is_worth_reporting(self, part: Effect, sign: int) -> bool:
        """Of a part of a step, such as its remainder: it has moved the way of `sign`, or is settled."""
        return (
            part.verdict == ("slower" if sign > 0 else "faster")
            or is_settled(part, sign, log_ratio(self.threshold))
            or too_coarse(part)
        )

    def confirms(self, effect: Effect, sign: int, least: LogRatio) -> bool:
        """An estimate that only just reaches the threshold, on a wide interval, got there by being chosen."""
        nearest_zero = min(sign * log_ratio(effect.low), sign * log_ratio(effect.high))
        is_large = effect.verdict in ("slower", "faster") and sign * log_ratio(effect.percent) >= least
        return is_large and nearest_zero > log_ratio(self.threshold) / 2

    def is_quotable(self, confirmed: Effect) -> bool:
        """Its interval is narrow enough for a finding, or has had its chance to become so."""
        nearest_zero = min(abs(confirmed.low), abs(confirmed.high))
        is_narrow = nearest_zero > max(self.threshold, abs(confirmed.percent) / 2)
        return (is_narrow or confirmed.trials >= 2 * ENOUGH_TRIALS) and self.settled(confirmed)

    def _precise(self, effect: Effect) -> bool:
        return (
            self.precision is None or max(effect.high - effect.percent, effect.percent - effect.low) <= self.precision
        )
