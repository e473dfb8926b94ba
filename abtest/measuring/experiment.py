"""The measuring of all scenarios, within one budget."""

from dataclasses import dataclass

from abtest.measuring.context import Context
from abtest.measuring.scenario import ScenarioMeasurement
from abtest.series.hunks.series_hunks import Split


@dataclass(frozen=True)
class Measured:
    scenarios: list[ScenarioMeasurement]
    interrupted: bool


def measure(context: Context, split: Split) -> Measured:
    plan = context.plan
    scenarios = [ScenarioMeasurement(context, scenario, split) for scenario in plan.scenarios]
    for scenario in scenarios:
        scenario.build()
    try:
        _share_out(plan.budget, scenarios, scenarios, at_least=1e-3)  # each gets one trial, come what may
        # Comparisons then take up what the others did not need.
        _share_out(plan.budget, scenarios, [s for s in scenarios if s.out_of_budget and not s.bisection], at_least=0)
        for scenario in scenarios:
            scenario.check_lanes()
    except KeyboardInterrupt:
        return Measured(scenarios, interrupted=True)
    if scenarios[0].error and all(scenario.error for scenario in scenarios):
        raise scenarios[0].error
    return Measured(scenarios, interrupted=False)


def _share_out(
    budget: float, everyone: list[ScenarioMeasurement], waiting: list[ScenarioMeasurement], at_least: float
) -> None:
    """Each in turn gets an equal share of what is left."""
    for index, scenario in enumerate(waiting):
        left = budget - sum(other.spent for other in everyone)
        scenario.measure(max(left, at_least) / (len(waiting) - index))
