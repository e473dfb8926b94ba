"""The measuring of one scenario: its steps, then its search."""

import math

from abtest.errors import AbtestError, OutOfBudget, SeriesFails
from abtest.measuring import lane_check, outputs
from abtest.measuring.bisection import Bisection
from abtest.measuring.budget import Budget
from abtest.measuring.context import Context
from abtest.measuring.questions import Questions
from abtest.measuring.sampler import Sampler
from abtest.measuring.steps import Steps, alpha_per_interval
from abtest.measuring.variants import BuiltVariants
from abtest.model import Metric, Scenario
from abtest.series.hunks.series_hunks import Split


class ScenarioMeasurement:
    def __init__(self, context: Context, scenario: Scenario, split: Split) -> None:
        self._context = context
        self._budget = Budget()
        self.sampler = Sampler(context, scenario, self._budget)
        self.variants = BuiltVariants(context.plan.variants, context.builds)
        self.questions = Questions(context, self.sampler, alpha_per_interval(context.plan))
        self.steps = Steps(context, self.sampler, self.variants, self.questions)
        self.bisection: Bisection | None = None
        if context.plan.command == "bisect":
            parts = self.sampler, self._budget, self.variants, self.questions, self.steps
            self.bisection = Bisection(context, *parts, split)
        self.error: AbtestError | None = None
        self.out_of_budget = False
        self.output_changed = False
        self.distorted: list[tuple[Metric, float]] | None = None  # by lanes; None until that has been checked

    @property
    def scenario(self) -> Scenario:
        """With the units and directions that its output has shown."""
        return self.sampler.scenario

    @property
    def spent(self) -> float:
        return self._budget.spent

    def build(self) -> None:
        self.steps.build()

    def measure(self, seconds: float) -> None:
        self._budget.allow(seconds)
        try:
            if self.bisection:
                self.bisection.run()
            while not self.bisection and self.steps.advance():
                pass
            self.out_of_budget = bool(self.bisection and self.bisection.cut_short)
        except OutOfBudget:
            self.out_of_budget = True
        except AbtestError as error:
            kind = SeriesFails if isinstance(error, SeriesFails) else AbtestError
            self.error = kind(f"Scenario {self.scenario.name}: {error.cause}", error.advice)
            self.out_of_budget = False
        self.sampler.pipeline.drop()
        if self.scenario.compare_output and not self.error:
            self.output_changed = outputs.changed(self.sampler, self.variants.base, self.variants.tip)

    def check_lanes(self) -> None:
        """On top of the budget."""
        if self._context.has_lanes and not self.error and self.distorted is None:
            self._budget.allow(math.inf)
            self.distorted = list(
                lane_check.distortions(self.sampler, self.steps.overall, self._context.plan.threshold)
            )
