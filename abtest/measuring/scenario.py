"""The measuring of one scenario on one class of machine, a turn at a time."""

import math
from collections.abc import Callable
from dataclasses import replace

from abtest.errors import AbtestError, OutOfBudget, SeriesFails, Untestable
from abtest.measuring import lane_check, outputs, progress_line
from abtest.measuring.bisection import Bisection
from abtest.measuring.budget import Budget
from abtest.measuring.context import Context
from abtest.measuring.goals import Cell, Goals
from abtest.measuring.long_trials import LongTrials
from abtest.measuring.questions import Questions
from abtest.measuring.sampler import Manner, Sampler
from abtest.measuring.steps import Steps
from abtest.measuring.variants import BuiltVariants
from abtest.model import Metric, Scenario
from abtest.progress import TrialStarted
from abtest.series.hunks.series_hunks import Split

# It chooses among the open cells, and says how their trial is to be run.
Choose = Callable[["ScenarioMeasurement", list[Cell]], tuple[list[Cell], Manner]]


class ScenarioMeasurement:
    def __init__(self, context: Context, scenario: Scenario) -> None:
        self.context = context
        self.scenario = scenario
        self.budget = Budget()
        self.sampler = Sampler(context, scenario, self.budget)
        self.variants = BuiltVariants(context.plan.variants, context.builds)
        self.questions = Questions(context, self.sampler)
        self.steps = Steps(context, self.sampler, self.variants, self.questions)
        self.goals = Goals(context, self.sampler, self.questions, self.steps)
        self.long_trials = LongTrials(
            self.sampler, self.questions, context.plan.threshold, context.plan.policy.postpones_long_trials
        )
        self._fewest_trials = 2 if scenario.asking and scenario.asking.turns and not scenario.takes_turns else 1
        self.bisection: Bisection | None = None
        self.error: AbtestError | None = None
        self.out_of_budget = False
        self.output_changed = False
        self.distorted: list[tuple[Metric, float]] = []  # by lanes, with the percent on one lane

    @property
    def spent(self) -> float:
        return self.budget.spent

    def go_into_the_series(self, split: Split) -> None:
        """Until this is called, only the two ends are compared."""
        self.steps.build_the_others()
        self.questions.adopt(self.context.earlier_trials)
        if self.context.plan.policy.searches:
            self.bisection = Bisection(self.context, self.sampler, self.variants, self.questions, self.steps, split)

    def take_turn(self, seconds: float, choose: Choose) -> bool:
        """Search a step, halve some, or run a trial. False when nothing is left to learn, or no time for it."""
        # It gets one trial at least. Benchmarks that take turns never share a trial with those that do not.
        self.budget.allow(seconds if len(self.sampler.all_trials) >= self._fewest_trials else max(seconds, 1e-9))
        try:
            is_busy = self._advance(choose)
            self.out_of_budget = bool(self.bisection and self.bisection.cut_short)
        except OutOfBudget:
            is_busy, self.out_of_budget = False, True
        except AbtestError as error:
            kind = SeriesFails if isinstance(error, SeriesFails) else AbtestError
            is_busy, self.error = False, kind(f"Scenario {self.scenario.name}: {error.cause}", error.advice)
        if not is_busy:
            self.sampler.pipeline.drop()
        return is_busy

    def _advance(self, choose: Choose) -> bool:
        if self.bisection and self.bisection.search_next(steps_are_settled=False):
            return True
        has_found_enough = self.bisection and self.bisection.has_found_enough() and not self._owes_an_exit_status()
        try:
            if not has_found_enough and self._measure_the_steps(choose):
                return True
        except Untestable as error:
            self.steps.handle(error)
            return True
        return bool(self.bisection and self.bisection.search_next(steps_are_settled=True))

    def _owes_an_exit_status(self) -> bool:
        """A review stops at its first finding of its own accord, and so goes on until that can fail the series."""
        plan, effects = self.context.plan, self.questions.effects(self.steps.overall)
        return plan.policy.rests_on_a_finding and all(effect.low <= plan.threshold for effect in effects)

    def _measure_the_steps(self, choose: Choose) -> bool:
        steps, trials = self.steps, self.sampler.trials
        steps.require_a_base_in_time()
        if self.long_trials.is_due(steps.overall):
            self.context.listener(TrialStarted(self.scenario.name, len(trials) + 1, "a long trial"))
            self.long_trials.look(steps.overall)
            return True
        cells = self.goals.open_cells()
        if steps.halve(are_settled=not cells):
            return True
        if cells:
            chosen, manner = choose(self, cells)
            self._announce(cells, manner)
            # A first timeout may be a stall of the machine. To a search, every one is a result.
            patient = self.context.plan.policy.searches or not (trials and trials[-1].timed_out)
            self.questions.measure([cell.question for cell in chosen], steps.overall, replace(manner, patient=patient))
        return bool(cells)

    def _announce(self, cells: list[Cell], manner: Manner) -> None:
        overall = dict(zip(self.scenario.metrics, self.questions.effects(self.steps.overall), strict=True))
        moved = self.steps.moved(self.context.plan.sought) if self.variants.last > 1 else []
        found = self.bisection.found if self.bisection else ""
        so_far = progress_line.so_far(overall, len({cell.question for cell in cells}), moved, found)
        purpose = progress_line.purpose(manner.metrics, manner.is_brief)
        self.context.listener(TrialStarted(self.scenario.name, len(self.sampler.trials) + 1, purpose, so_far))

    def finish(self) -> None:
        """The last checks, which are on top of the budget."""
        self.budget.allow(math.inf)
        if self.scenario.compare_output and not self.error:
            self.output_changed = outputs.changed(self.sampler, self.variants.base, self.variants.tip)
        if self.context.has_lanes and not self.error:
            self.distorted = list(lane_check.distortions(self.sampler, self.steps.overall, self.context.plan.threshold))
