"""Put an experiment's result together."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from abtest import status
from abtest.errors import SeriesFails
from abtest.execution.conditions import differences
from abtest.execution.jobs import Built
from abtest.measuring.bisection import Bisection
from abtest.measuring.context import Context
from abtest.measuring.driver import Measured
from abtest.measuring.scenario import ScenarioMeasurement
from abtest.model import UNMEASURED, Scenario, labelled
from abtest.planning.plan import Plan
from abtest.result import Conditions, Cost, GeometricMean, Replay, Result, ScenarioResult
from abtest.results import effects, findings, unexercised, warnings
from abtest.results.patch_files import PatchFiles
from abtest.series.git.private import Private
from abtest.stats import geometric_mean
from abtest.status import Status


@dataclass(frozen=True)
class Occasion:
    """What a result needs besides the measurements."""

    id: str
    folder: Path  # for its patches
    repo: Private
    conditions: Conditions
    unused_trials: int


def result(context: Context, measured: Measured, occasion: Occasion) -> Result:
    plan, labels = context.plan, context.builds.labels()
    scenarios: list[ScenarioResult] = []
    notices = [
        *plan.notices,
        *warnings.about_layouts(context.layouts.fixed),
        *warnings.about_isolation(occasion.conditions),
    ]
    for number, scenario in enumerate(measured.scenarios, 1):
        results = _of_scenario(context, scenario, occasion.repo, occasion.folder / str(number))
        scenarios += [_described(result, scenario.scenario) for result in results]
        if not scenario.error:
            notices += warnings.about_scenario(scenario, results, labels, plan, occasion.id)
    scenarios += [
        _described(ScenarioResult(each.name, metric, UNMEASURED, int(Status.PASSED)), each)
        for each in plan.unexercised
        for metric in each.metrics
    ]
    notices += warnings.about_the_end(measured, occasion.id, plan.budget, occasion.unused_trials)
    replay = None
    if plan.original:
        changed = differences(asdict(plan.original.conditions), asdict(occasion.conditions))
        replay = Replay(plan.original.id, plan.original.scenarios, changed)
    statuses = [scenario.status for scenario in scenarios] or [int(Status.PASSED)]
    assembled = Result(
        occasion.id,
        plan.command,
        int(Status.INTERRUPTED) if measured.interrupted else status.worst(statuses),
        list(dict.fromkeys(notices)),
        occasion.conditions,
        _cost(context, measured),
        scenarios,
        labels,
        replay,
        geometric_mean=_geometric_mean(measured, plan.threshold),
        changed_code=list(plan.changed_code),
    )
    return unexercised.allowed_for(assembled)


def _of_scenario(context: Context, measured: ScenarioMeasurement, repo: Private, folder: Path) -> list[ScenarioResult]:
    scenario, bisection, plan = measured.scenario, measured.bisection, context.plan
    if measured.error:
        error, untestable = str(measured.error), isinstance(measured.error, SeriesFails)
        return [
            ScenarioResult(scenario.name, metric, UNMEASURED, int(Status.ERROR), error=error, untestable=untestable)
            for metric in scenario.metrics
        ]
    results = [effects.of(context, measured, metric) for metric in scenario.metrics]
    if bisection:
        results = _with_findings(results, bisection, plan, PatchFiles(repo, folder))
    unjudged = [
        ScenarioResult(scenario.name, metric, UNMEASURED, int(Status.UNDECIDED)) for metric in scenario.unjudged
    ]
    return results + unjudged


def _with_findings(
    results: list[ScenarioResult], bisection: Bisection, plan: Plan, files: PatchFiles
) -> list[ScenarioResult]:
    searched = {step.target.metric for step in bisection.searched.values()}
    followed = searched | {metric for metric, _ in bisection.moved().values()}
    without = None
    if bisection.without:
        hunks = next(step.hunks for step, culprit in bisection.culprits() if culprit.effect.percent > 0)
        without = files.write_series(hunks, bisection.without, plan.variants.patches)
    return [
        replace(
            found,
            findings=findings.findings(bisection, found.metric, files.write),
            remainders=findings.remainders(bisection, found.metric),
            series_without=without,
            hidden=findings.looks_inside(bisection, found.metric),
            path=findings.path(bisection, found.metric, plan.threshold),
        )
        if found.metric in followed
        else replace(found, series_without=without)
        for found in results
    ]


def _described(result: ScenarioResult, scenario: Scenario) -> ScenarioResult:
    name = scenario.name.removesuffix(labelled("", scenario.swept))
    return replace(result, name=name, params=scenario.swept, exercised=scenario.exercised, plan=scenario.plans)


def _geometric_mean(measured: Measured, threshold: float) -> GeometricMean | None:
    """A sweep has none: its point is that the effect depends on the parameter."""
    parts = []
    for each in measured.scenarios:
        metrics = [metric for metric in each.scenario.metrics if not metric.is_memory]
        if each.error or each.scenario.swept:
            return None
        overall = each.steps.overall
        for metric in [m for m in metrics if m.format and not m.percentile and m.unit == metrics[0].unit] or metrics[
            :1
        ]:
            parts.append((each.questions.effect(overall, metric), overall.comparison(metric)))
    return GeometricMean(geometric_mean.of(parts, threshold), len(parts)) if len(parts) > 1 else None


def _cost(context: Context, measured: Measured) -> Cost:
    trials = [trial for scenario in measured.scenarios for trial in scenario.sampler.all_trials]
    builds = context.builds.results
    compiled = [(job, built) for job, built in builds if not isinstance(built, Built) or built.compiled]
    return Cost(
        builds=len({(job.tree, repr(context.plan.recipe.under(job.setting))) for job, _ in builds}),
        trials=sum(any(trial.values["wall"]) or bool(trial.timed_out) for trial in trials),
        runs=sum(len(row) for trial in trials for row in trial.values["wall"]),
        seconds=sum(scenario.spent for scenario in measured.scenarios)
        if context.plan.is_parallel
        else sum(trial.seconds for trial in trials),
        compiled=sum(not job.copy for job, _ in compiled),
        build_seconds=sum(built.seconds for _, built in compiled),
        repeated=sum(bool(job.copy) for job, _ in compiled) + sum(len(t.builds) for t in trials if t.rebuilt),
    )
