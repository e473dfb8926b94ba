"""Read a claim such as "5% faster", and judge it."""

import re
from dataclasses import dataclass
from typing import Literal

from abtest.errors import AbtestError
from abtest.model import Effect, Metric
from abtest.stats import failures
from abtest.stats.stopping import Goal, may_pass, status, too_coarse, well_sampled
from abtest.status import Status

ClaimVerdict = Literal["confirmed", "overstated", "refuted", "inconclusive"]

# An interval can never show all of a gain that is exactly as claimed.
_SHARE = 0.8
_SLACK = 1e-9  # percent, for the error of floating point
_GAIN = re.compile(
    r"(?:~|about |at least )?\+?(\d*\.?\d+) ?(%|percent|x|\N{MULTIPLICATION SIGN}|times) ?(faster|speed-?up|as fast)"
)


@dataclass(frozen=True)
class Claim:
    text: str
    gain: float | None = None  # as a fraction; None is "no slowdown"
    of_speed: bool = False
    least_gain: float = 0  # that would be written with the claim's digits

    def bar(self, metric: Metric, threshold: float) -> float:
        """The change in cost, in percent, that the interval must lie below."""
        if self.gain is None:
            return threshold
        if self.gain >= 1 and not (self.of_speed or metric.better == "higher"):
            raise AbtestError(
                f"{self.text!r} would leave no time at all.", 'Write it as a factor, such as "2x faster".'
            )
        return self._as_cost(_SHARE * self.gain, metric)

    def _as_cost(self, gain: float, metric: Metric) -> float:
        return 100 * (1 / (1 + gain) - 1) if self.of_speed or metric.better == "higher" else -100 * gain

    def judge(self, overall: Effect, metric: Metric, threshold: float) -> ClaimVerdict:
        if self.gain is None:
            outcome = status(overall, threshold)
            return (
                "confirmed" if outcome == Status.PASSED else "refuted" if outcome == Status.SLOWER else "inconclusive"
            )
        if overall.low > min(self.bar(metric, threshold), self._as_cost(self.least_gain, metric) + _SLACK):
            return "overstated" if overall.high < 0 else "refuted"
        if overall.high <= self.bar(metric, threshold):
            return "confirmed" if may_pass(overall) else "inconclusive"
        return "inconclusive"

    def decided(self, overall: Effect, metric: Metric, goal: Goal, gate: bool) -> bool:
        if self.gain is None:
            return goal.decided(overall)
        verdict = self.judge(overall, metric, goal.threshold)
        if verdict == "inconclusive":
            return too_coarse(overall) and not failures.may_have_risen(overall)
        if verdict == "confirmed" and not well_sampled(overall):
            return False
        return gate or goal.settled(overall)  # whether there is any gain tells "overstated" from "refuted"


def parse(text: str) -> Claim:
    words = " ".join(text.lower().split()).rstrip(".")
    if words in ("no slowdown", "no regression", "not slower"):
        return Claim(text)
    found = _GAIN.fullmatch(words)
    if found:
        of_speed = found[2] not in ("%", "percent")
        gain = float(found[1]) - 1 if of_speed else float(found[1]) / 100
        if gain > 0:
            half_a_digit = 0.5 * 10.0 ** -len(found[1].partition(".")[2]) / (1 if of_speed else 100)
            return Claim(text, gain, of_speed, gain - half_a_digit)
    raise AbtestError(
        f"The claim {text!r} is not understood.", 'Write it as "5% faster", "2.5x faster" or "no slowdown".'
    )
