"""Which cells of a scenario still need trials. A cell is one metric or benchmark of one pair of builds."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from abtest.measuring.context import Context
from abtest.measuring.questions import Question, Questions
from abtest.measuring.sampler import Sampler
from abtest.measuring.steps import Steps
from abtest.model import Metric
from abtest.stats import claims, failures
from abtest.stats.comparison import MIN_TRIALS, log_ratio
from abtest.stats.cost_model import MOST_TRIALS, UNKNOWN, WARY, Estimate
from abtest.stats.stopping import ENOUGH_TRIALS, status
from abtest.status import Status

# Fewer benchmarks than this are no suite, and are simply measured together. No more than this get special attention.
FEW_BENCHMARKS = 8


@dataclass(frozen=True)
class Cell:
    question: Question
    metric: Metric
    trials: int
    guess: Estimate
    is_promising: bool  # it seems to have moved, so a few more trials are likely to settle it


class Goals:
    def __init__(self, context: Context, sampler: Sampler, questions: Questions, steps: Steps) -> None:
        self._plan = context.plan
        self._goal = context.goal
        self._sampler = sampler
        self._scenario = sampler.scenario
        self._questions = questions
        self._steps = steps
        self._benchmarks = len({metric.benchmark for metric in self._scenario.metrics})
        self._first_looks = self._scenario.asking.first_looks if self._scenario.asking else {}
        # Most benchmarks have not moved, and half of normal values lie within two thirds of their deviation.
        self._error_of_a_first_look = 1.5 * median([abs(size) for size in self._first_looks.values()] or [0])
        self.is_a_suite = self._scenario.is_selective and self._benchmarks >= FEW_BENCHMARKS
        claim = self._plan.claim_on(self._scenario)
        self.claim = claims.parse(claim) if claim else None
        self.left_unsettled = 0  # benchmarks that were last left so

    def is_claimed(self, metric: Metric) -> bool:
        """A claim of speed says nothing of the memory that is measured beside it."""
        return not metric.is_memory or all(other.is_memory for other in self._scenario.metrics)

    def open_cells(self) -> list[Cell]:
        unsettled = self._unsettled()
        # So that a cell which cannot be settled does not starve the others, its turn ends at half of all their trials.
        so_far = sum(len(question.comparison(metric)) for question, metric in unsettled)
        most_trials = max(2 * ENOUGH_TRIALS, so_far / 2)
        cells = [self._cell(question, metric, most_trials) for question, metric in unsettled]
        slowest = self._slowest() if cells else None
        self.left_unsettled = 0
        if slowest is None:
            return cells
        kept = {cell.metric.benchmark for cell in cells if self._may_matter_beside(slowest, cell)}
        self.left_unsettled = len({cell.metric.benchmark for cell in cells} - kept)
        return [cell for cell in cells if cell.metric.benchmark in kept] or self._to_sharpen(slowest)

    def _unsettled(self) -> list[tuple[Question, Metric]]:
        steps, questions, metrics = self._steps, self._questions, self._scenario.metrics
        undecided = [metric for metric in metrics if not self._is_decided(metric)]
        if any(map(failures.rose, questions.effects(steps.overall))) or (self._plan.gate and not undecided):
            return []
        cells, followed = [(steps.overall, metric) for metric in undecided], self._followed(undecided)
        cells += [(step, metric) for step in steps.by_span().values() for metric in questions.unsettled(step, followed)]
        cells += [(other, metric) for other in steps.of_rivals() for metric in questions.unsettled(other, metrics)]
        return list(dict.fromkeys(cells))

    def _is_decided(self, metric: Metric) -> bool:
        if self._steps.overall.comparison(metric).blind:
            return True
        overall = self._questions.effect(self._steps.overall, metric)
        if self.claim and self.is_claimed(metric):
            return self.claim.decided(overall, metric, self._goal, self._plan.gate)
        return self._goal.decided(overall)

    def _followed(self, undecided: list[Metric]) -> Sequence[Metric]:
        """The metrics for which each step is to be settled."""
        scenario, policy = self._scenario, self._plan.policy
        if scenario.is_selective and self._plan.gate:
            return undecided
        if scenario.is_selective and policy.halves and policy.searches:
            effects = dict(zip(scenario.metrics, self._questions.effects(self._steps.overall), strict=True))
            moved = [metric for metric, effect in effects.items() if effect.verdict in self._plan.sought]
            return sorted(moved, key=lambda metric: -abs(effects[metric].percent))[:FEW_BENCHMARKS] or scenario.metrics
        return scenario.metrics

    def _cell(self, question: Question, metric: Metric, most_trials: float = 0) -> Cell:
        """Until it has had a trial, the two runs that listed a harness's benchmarks stand in for the model."""
        trials, guess = len(question.comparison(metric)), self._sampler.model(metric).estimate(*question.digests)
        if guess is UNKNOWN and question is self._steps.overall and metric.name in self._first_looks:
            guess = Estimate(self._first_looks[metric.name], self._error_of_a_first_look, self._benchmarks - 1, 0)
        seems_to_move = guess.unsigned.reaches(log_ratio(self._plan.threshold), prior=1 - WARY)
        # A gain that is shown waits only for enough runs to pass, as all others do.
        is_shown = self._questions.effect(question, metric).verdict == "faster"
        return Cell(question, metric, trials, guess, bool(seems_to_move) and not is_shown and trials < most_trials)

    def _slowest(self) -> Metric | None:
        """The largest slowdown that has decided the exit status, if that is reason enough to leave the others."""
        if not self._scenario.is_selective or self._benchmarks < self._plan.policy.leaves_suites_from:
            return None
        effects = dict(zip(self._scenario.metrics, self._questions.effects(self._steps.overall), strict=True))
        slower = [metric for metric in effects if status(effects[metric], self._plan.threshold) == Status.SLOWER]
        return max(slower, key=lambda metric: effects[metric].percent, default=None)

    def _may_matter_beside(self, slowest: Metric, cell: Cell) -> bool:
        """It is slower too, has hardly been looked at, seems to have moved, or may yet prove to be the worst."""
        if self._plan.gate:
            return False
        own, worst = (self._questions.effect(self._steps.overall, metric) for metric in (cell.metric, slowest))
        if own.verdict == "slower" or not self.is_a_suite:
            return own.verdict == "slower"
        may_be_worst = (
            cell.guess.size + cell.guess.margin(1 - WARY) > log_ratio(worst.percent) and cell.trials < MOST_TRIALS
        )
        return cell.trials < MIN_TRIALS or cell.is_promising or may_be_worst

    def _to_sharpen(self, slowest: Metric) -> list[Cell]:
        """The worst is what a reader will quote. A run of it for each benchmark adds a tenth to the first look."""
        effect = self._questions.effect(self._steps.overall, slowest)
        is_done = effect.high - effect.low < self._plan.threshold or effect.runs >= self._benchmarks
        if is_done or effect.basis == "timeout" or self._plan.gate or self._plan.policy.searches:
            return []
        return [self._cell(self._steps.overall, slowest)]
