"""A scenario that runs none of the changed code says nothing of that code, whatever it has measured."""

from dataclasses import replace

from abtest.model import Notice
from abtest.result import Result, ScenarioResult
from abtest.status import Status, worst

NOTICE = Notice(
    "not_exercised",
    "None of the changed code ran, so this says nothing of its speed. `abtest review` looks for workloads that run it.",
)


def allowed_for(result: Result) -> Result:
    scenarios = result.scenarios
    if not scenarios or not all(map(_ran_nothing, scenarios)):
        return result
    scenarios = [_judged(scenario) for scenario in scenarios]
    status = result.status if result.status == Status.INTERRUPTED else worst(each.status for each in scenarios)
    return replace(result, scenarios=scenarios, status=status, warnings=[NOTICE, *result.warnings])


def _ran_nothing(scenario: ScenarioResult) -> bool:
    """A cost that has moved all the same came by a way that the traced runs did not see, such as the set-up."""
    effects = [scenario.overall, *(step.step for step in scenario.patches)]
    has_moved = any(effect.verdict in ("slower", "faster") for effect in effects) or scenario.status == Status.ERROR
    return scenario.exercised is not None and scenario.exercised.is_nothing and not has_moved


def _judged(scenario: ScenarioResult) -> ScenarioResult:
    """No claim is confirmed by it. But the same instructions ran at both ends, so noise need not hold up a pass."""
    if scenario.claim:
        return replace(scenario, status=int(Status.UNDECIDED), claim=replace(scenario.claim, verdict="inconclusive"))
    is_only_noise = not scenario.gaps and scenario.overall.low <= 0 and not any(scenario.overall.failures)
    return replace(scenario, status=int(Status.PASSED)) if is_only_noise else scenario
