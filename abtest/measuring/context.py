"""What all scenarios of one experiment share."""

from dataclasses import dataclass, field

from abtest.execution.executor import Executor
from abtest.measuring.builds import Builds
from abtest.measuring.layouts import LayoutPolicy
from abtest.model import Scenario, Trial
from abtest.planning.plan import Plan
from abtest.progress import Listener
from abtest.stats.alpha import ConfirmationAlpha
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

    @classmethod
    def of(cls, plan: Plan, executor: Executor, listener: Listener, cpus: dict[str, tuple[int, ...]]) -> "Context":
        return cls(plan, executor, Builds(executor), LayoutPolicy(plan.recipe.layouts), listener, cpus)

    def cpus_of(self, scenario: Scenario) -> tuple[int, ...]:
        return self.wide_cpus if scenario.traits.uses_threads else self.cpus[scenario.name]

    @property
    def goal(self) -> Goal:
        return Goal(self.plan.threshold, self.plan.precision)
