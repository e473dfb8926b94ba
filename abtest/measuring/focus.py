"""Which of a harness's benchmarks the next trial is for.

A suite gets a brief look at every benchmark. Those that seem to have moved are then followed, and the rest come last.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from abtest.measuring.questions import Question, Questions
from abtest.model import Asking, Metric, Scenario
from abtest.planning.plan import Plan
from abtest.stats import screening
from abtest.stats.comparison import MIN_TRIALS
from abtest.stats.stopping import status
from abtest.status import Status

# Fewer benchmarks than this are simply measured together, until each is settled.
_A_SUITE = 8
# Once one of so many is slower, settling all others would take hours, and could not change the exit status.
_A_LARGE_SUITE = 50
# A trial has at most so many benchmarks, and one run of them all takes about these seconds at most.
_MOST_IN_A_TRIAL, _LONGEST_RUN = 100, 10
# A weak hint is not put first for more trials than this.
_MOST_TO_FOLLOW = 40

Unsettled = Mapping[Question, Sequence[Metric]]


@dataclass(frozen=True)
class Attention:
    metrics: tuple[Metric, ...]
    share_of_time: float = 1.0  # of what one trial may take; 0 for a brief look


class Focus:
    def __init__(self, plan: Plan, scenario: Scenario, questions: Questions) -> None:
        self._plan = plan
        self._scenario = scenario
        self._questions = questions
        self._benchmarks = len({metric.benchmark for metric in scenario.metrics})
        self._asking = scenario.asking or Asking(0)
        self._most_in_a_trial = max(1, int(_LONGEST_RUN / max(self._asking.seconds, _LONGEST_RUN / _MOST_IN_A_TRIAL)))
        self.left_unsettled = 0  # benchmarks that it has last chosen to leave so

    def next(self, overall: Question, unsettled: Unsettled) -> Attention:
        """With no metrics when nothing more is worth a trial."""
        self.left_unsettled = 0
        trials: dict[Metric, int] = {}  # the fewest that a question has of it
        for question, metrics in unsettled.items():
            for metric in metrics:
                trials[metric] = min(len(question.comparison(metric)), trials.get(metric, 1 << 30))
        if overall.identical or not trials:
            return self._least_measured(list(trials), trials)
        slowest = self._slowest(overall)
        if self._benchmarks >= _A_SUITE and not (self._plan.gate and slowest):
            if unseen := [metric for metric in trials if len(overall.comparison(metric)) < MIN_TRIALS]:
                return self._while_screening(overall, unseen, trials)
            hinted = self._to_follow(overall, trials, slowest)
            # Most hints are chance, and fade after a few more brief looks.
            if new := [metric for metric in hinted if len(overall.comparison(metric)) < 2 * MIN_TRIALS]:
                return Attention(self._least_measured(new, trials).metrics, share_of_time=0)
            if hinted:
                return self._least_measured(hinted, trials)
        if slowest is None:
            return self._least_measured(list(trials), trials)
        slower = [metric for metric in trials if self._questions.effect(overall, metric).verdict == "slower"]
        self.left_unsettled = len({metric.benchmark for metric in trials if metric not in slower})
        if self._plan.gate:
            return Attention(())
        return self._least_measured(slower, trials) if slower else Attention(self._to_sharpen(overall, slowest))

    def _to_sharpen(self, overall: Question, slowest: float) -> tuple[Metric, ...]:
        """The worst is what a reader will quote. A run of it for each benchmark adds a tenth to the first look."""
        effects = zip(self._scenario.metrics, self._questions.effects(overall), strict=True)
        metric, effect = next((metric, effect) for metric, effect in effects if effect.percent == slowest)
        is_sharp = effect.high - effect.low < max(self._plan.threshold, slowest / 10)
        has_had_its_share = effect.runs >= self._benchmarks or effect.basis == "timeout"
        return () if is_sharp or has_had_its_share or self._plan.command == "bisect" else (metric,)

    def _slowest(self, overall: Question) -> float | None:
        """The largest slowdown that has decided the exit status, if that is reason enough to stop."""
        plan = self._plan
        may_stop = plan.gate or plan.command == "bisect" or self._benchmarks >= _A_LARGE_SUITE
        if not may_stop or plan.precision or plan.claim or "slower" not in plan.sought:
            return None
        effects = self._questions.effects(overall)
        return max((e.percent for e in effects if status(e, plan.threshold) == Status.SLOWER), default=None)

    def _while_screening(self, overall: Question, unseen: list[Metric], trials: dict[Metric, int]) -> Attention:
        """A large change need not wait until all others have been seen, which the budget may not allow."""
        comparisons = {metric: overall.comparison(metric) for metric in self._scenario.metrics}
        estimates = {
            metric: comparison.at_a_glance()[0] if comparison else self._asking.first_looks.get(metric.name, 0)
            for metric, comparison in comparisons.items()
        }
        far_out = screening.standing_out(list(estimates.values()), self._plan.threshold)
        standing_out = [
            metric
            for metric, is_far_out in zip(estimates, far_out, strict=True)
            if is_far_out and trials.get(metric, _MOST_TO_FOLLOW) < _MOST_TO_FOLLOW // 2
        ]
        if standing_out:
            standing_out.sort(key=lambda metric: -abs(estimates[metric]))
            return Attention(tuple(standing_out[: max(1, self._most_in_a_trial // 4)]), share_of_time=0)
        unseen.sort(key=lambda metric: -abs(estimates[metric]))
        seen = {metric: len(overall.comparison(metric)) for metric in unseen}
        return Attention(self._least_measured(unseen, seen).metrics, share_of_time=0)

    def _to_follow(self, overall: Question, trials: dict[Metric, int], slowest: float | None) -> list[Metric]:
        """On a noisy machine a true change takes many trials. Strong hints may have a quarter of all so far."""
        hinted = [metric for metric in trials if self._is_worth_following(overall, metric, slowest)]
        strong = [metric for metric in hinted if screening.is_strong(overall.comparison(metric), self._plan.threshold)]
        so_far = sum(len(overall.comparison(metric)) for metric in self._scenario.metrics)
        return [
            metric
            for metric in hinted
            if trials[metric] < _MOST_TO_FOLLOW or (metric in strong and 4 * len(strong) * trials[metric] < so_far)
        ]

    def _is_worth_following(self, overall: Question, metric: Metric, slowest: float | None) -> bool:
        comparisons = [question.comparison(metric) for question in self._questions.all()]
        if any(screening.hints_at_a_change(comparison, self._plan.threshold) for comparison in comparisons):
            return True
        return slowest is not None and screening.may_reach(overall.comparison(metric), slowest)

    def _least_measured(self, metrics: list[Metric], trials: dict[Metric, int]) -> Attention:
        benchmarks = list(dict.fromkeys(metric.benchmark for metric in sorted(metrics, key=trials.__getitem__)))
        chosen = set(benchmarks[: self._most_in_a_trial])
        share = len(chosen) / max(1, len(benchmarks))
        return Attention(tuple(metric for metric in metrics if metric.benchmark in chosen), share)
