"""`report --merge`: one table by machine, from the bundles or experiments of several."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from abtest.errors import AbtestError
from abtest.experiments import lookup
from abtest.model import Metric, Scenario
from abtest.planning import secrets
from abtest.planning.plan import Plan
from abtest.result import Result, ScenarioResult
from abtest.results import machines
from abtest.stats import alpha, stopping
from abtest.status import Status
from abtest.store import bundle


def run(names: Sequence[str], repo: Path) -> Result:
    """Each is a bundle's file or an experiment's id."""
    if len(names) < 2:
        raise AbtestError("--merge needs two or more bundles or experiments.", "Name them: report --merge a.zip b.zip.")
    found = {name: _read(name, repo) for name in names}
    (first_name, (first, _)), *others = found.items()
    for name, (plan, _) in others:
        for what, describe in _MUST_AGREE.items():
            if describe(plan) != describe(first):
                raise AbtestError(
                    f"{name} and {first_name} differ in their {what}.", "Merge only replays of one bundle."
                )
    results = [result for _, result in found.values()]
    if len({result.id for result in results}) < len(names):
        raise AbtestError("--merge was given one experiment twice.", "Name only its latest export.")
    _refuse_opposite_directions(results)
    by_kind: dict[str, Result] = {}
    for result in results:
        for kind, part in _by_kind(result).items():  # two of one kind stay apart too: nothing shows them to be alike
            by_kind[f"{kind} ({result.id})" if kind in by_kind else kind] = _widened(
                part, len(results), first.threshold
            )
    return replace(machines.joined(by_kind), replay=None, geometric_mean=None)


_MUST_AGREE: dict[str, Callable[[Plan], object]] = {
    "base or series": lambda plan: (plan.variants.start, plan.variants.trees[-1]),
    "rival settings": lambda plan: plan.variants.all_settings,
    "scenarios": lambda plan: ([_commands(scenario) for scenario in plan.scenarios], plan.files),
    # Machines may differ in their image and their containers' limits, and in nothing else of the recipe.
    "build": lambda plan: (
        plan.recipe.build,
        plan.recipe.fetch,
        secrets.withheld_from(plan.recipe.env),
        plan.recipe.artifacts,
    ),
    "metrics": lambda plan: [{_meaning(metric) for metric in s.metrics} for s in plan.scenarios],
    "threshold": lambda plan: plan.threshold,
    "claim": lambda plan: plan.claim,
}


def _commands(scenario: Scenario) -> object:
    lines = scenario.template, scenario.setup, scenario.ready, scenario.prepare, scenario.run
    return scenario.name, lines, scenario.params, scenario.resident, scenario.cores


def _meaning(metric: Metric) -> object:
    """A harness may have other benchmarks on another machine. Their directions are compared one by one."""
    return metric.format or (metric.name, metric.regex, metric.better)


def _refuse_opposite_directions(results: Sequence[Result]) -> None:
    directions: dict[tuple[str, str], str] = {}
    for scenario in (scenario for result in results for scenario in result.scenarios):
        if (
            directions.setdefault((scenario.label, scenario.metric.name), scenario.metric.better)
            != scenario.metric.better
        ):
            raise AbtestError(
                f"The experiments differ in whether a higher {scenario.metric.name} is better.",
                "Merge only replays of one bundle.",
            )


def _read(name: str, repo: Path) -> tuple[Plan, Result]:
    if not (Path(name).is_file() or "." in name or "/" in name):
        stored = lookup.find(name, repo)
        return lookup.plan_of(stored), lookup.result_of(stored)
    read = bundle.read(Path(name))
    try:
        return TypeAdapter(Plan).validate_python(read.plan), TypeAdapter(Result).validate_python(read.result)
    except ValidationError as error:
        raise AbtestError(f"{name} is damaged: {error}", "Export it again.") from None


def _by_kind(result: Result) -> dict[str, Result]:
    """A cluster's result comes apart again. Of a kind that it did not describe, only the series as a whole is known."""
    host = result.conditions.host
    parts: dict[str, list[ScenarioResult]] = {}
    for scenario in result.scenarios:
        if not scenario.machines:
            parts.setdefault(f"{host['cpu']}, {host['system'].split()[-1]}", []).append(scenario)
        for row in scenario.machines:
            bare = ScenarioResult(
                scenario.name,
                scenario.metric,
                row.overall,
                0,
                error=row.error,
                params=scenario.params,
                gaps=scenario.gaps,
            )
            own = scenario if row.kind == scenario.machine else bare
            parts.setdefault(row.kind, []).append(replace(own, status=row.status or 0))
    return {kind: replace(result, scenarios=scenarios) for kind, scenarios in parts.items()}


def _widened(result: Result, reports: int, threshold: float) -> Result:
    """And judged again. A claim keeps the ruling that it had."""
    scenarios = []
    for scenario in result.scenarios:
        overall = alpha.as_one_of(scenario.overall, reports, threshold)
        status = scenario.status if scenario.error or scenario.claim else int(stopping.status(overall, threshold))
        status = int(Status.UNDECIDED) if scenario.gaps and status == Status.PASSED else status
        scenarios.append(replace(scenario, overall=overall, status=status))
    return replace(result, scenarios=scenarios)
