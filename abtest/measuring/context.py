"""What all scenarios of one experiment share."""

from dataclasses import dataclass, field

from abtest.execution.executor import Executor
from abtest.measuring.builds import Builds
from abtest.measuring.layouts import LayoutPolicy
from abtest.model import Scenario, Trial
from abtest.planning.plan import Plan
from abtest.progress import Listener
from abtest.stats.alpha import ConfirmationAlpha, per_interval
from abtest.stats.stopping import Goal


@dataclass(frozen=True)
class Context:
    plan: Plan
    executor: Executor
    builds: Builds
    layouts: LayoutPolicy
    listener: Listener
    cpus: dict[str, tuple[int, ...]]  # by scenario
    confirmation_alpha: ConfirmationAlpha = field(default_factory=ConfirmationAlpha)
    earlier_trials: tuple[Trial, ...] = ()  # of the history that this one extends
    has_lanes: bool = False  # on some host, trials run side by side
    wide_cpus: tuple[int, ...] = ()  # for a scenario that uses threads
    machine_classes: int = 1  # that share the report's chance of error

    @classmethod
    def of(cls, plan: Plan, executor: Executor, listener: Listener, cpus: dict[str, tuple[int, ...]]) -> "Context":
        return cls(plan, executor, Builds(executor), LayoutPolicy(plan.recipe.layouts), listener, cpus)

    def cpus_of(self, scenario: Scenario) -> tuple[int, ...]:
        return self.wide_cpus if scenario.traits.uses_threads else self.cpus[scenario.stage]

    @property
    def alpha_per_interval(self) -> float:
        variants, halves = self.plan.variants, self.plan.policy.halves
        metrics = self.machine_classes * sum(len(scenario.metrics) for scenario in self.plan.scenarios)
        rivals = len(variants.rivals) + 2 * len(variants.settings)  # a setting has up to four intervals
        return per_interval(len(variants.patches), halves, rivals, len(variants.alone), metrics)

    @property
    def goal(self) -> Goal:
        return Goal(self.plan.threshold, self.plan.precision)
