"""Put an experiment's result together."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from abtest import status
from abtest.errors import SeriesFails
from abtest.execution.conditions import differences
from abtest.execution.jobs import Built
from abtest.measuring.context import Context
from abtest.measuring.experiment import Measured
from abtest.measuring.scenario import ScenarioMeasurement
from abtest.model import UNMEASURED
from abtest.result import Conditions, Cost, Replay, Result, ScenarioResult
from abtest.results import effects, findings, warnings
from abtest.results.patch_files import PatchFiles
from abtest.series.git.private import Private
from abtest.status import Status


@dataclass(frozen=True)
class Setting:
    """What a result needs besides the measurements."""

    id: str
    folder: Path  # for its patches
    repo: Private
    conditions: Conditions
    unused_trials: int


def result(context: Context, measured: Measured, setting: Setting) -> Result:
    plan, labels = context.plan, context.builds.labels()
    scenarios: list[ScenarioResult] = []
    notices = [*plan.notices, *warnings.about_layouts(context.layouts.fixed)]
    for number, scenario in enumerate(measured.scenarios, 1):
        results = _of_scenario(context, scenario, setting.repo, setting.folder / str(number))
        scenarios += results
        if not scenario.error:
            notices += warnings.about_scenario(scenario, results, labels, plan.threshold)
    notices += warnings.about_the_end(measured, setting.id, plan.budget, setting.unused_trials)
    replay = None
    if plan.original:
        changed = differences(asdict(plan.original.conditions), asdict(setting.conditions))
        replay = Replay(plan.original.id, plan.original.scenarios, changed)
    return Result(
        setting.id,
        plan.command,
        int(Status.INTERRUPTED) if measured.interrupted else status.worst(scenario.status for scenario in scenarios),
        list(dict.fromkeys(notices)),
        setting.conditions,
        _cost(context, measured),
        scenarios,
        labels,
        replay,
    )


def _of_scenario(context: Context, measured: ScenarioMeasurement, repo: Private, folder: Path) -> list[ScenarioResult]:
    scenario, bisection, plan = measured.scenario, measured.bisection, context.plan
    if measured.error:
        error, untestable = str(measured.error), isinstance(measured.error, SeriesFails)
        return [
            ScenarioResult(scenario.name, metric, UNMEASURED, int(Status.ERROR), error=error, untestable=untestable)
            for metric in scenario.metrics
        ]
    results = []
    for metric in scenario.metrics:
        found = effects.of(context, measured, metric)
        if bisection and (bisection.searched or bisection.looked_inside or bisection.moved()):
            files = PatchFiles(repo, bisection.hunks, folder)
            found = replace(
                found,
                findings=[
                    replace(finding, commit=plan.variants.patches[finding.patch - 1].commit)
                    for finding in findings.findings(bisection, metric, files.write)
                ],
                remainders=findings.remainders(bisection, metric, plan.threshold),
                series_without=files.write_series(bisection.without, plan.variants.patches)
                if bisection.without
                else None,
                hidden=findings.looks_inside(bisection, metric),
                path=findings.path(bisection, metric, plan.threshold),
            )
        results.append(found)
    unjudged = [
        ScenarioResult(scenario.name, metric, UNMEASURED, int(Status.UNDECIDED)) for metric in scenario.unjudged
    ]
    return results + unjudged


def _cost(context: Context, measured: Measured) -> Cost:
    trials = [trial for scenario in measured.scenarios for trial in scenario.sampler.all_trials]
    builds = context.builds.results
    compiled = [(job, built) for job, built in builds if not isinstance(built, Built) or built.compiled]
    return Cost(
        builds=len({job.tree for job, _ in builds}),
        trials=sum(any(trial.values["wall"]) or bool(trial.timed_out) for trial in trials),
        runs=sum(len(row) for trial in trials for row in trial.values["wall"]),
        seconds=sum(trial.seconds for trial in trials),
        compiled=sum(not job.copy for job, _ in compiled),
        build_seconds=sum(built.seconds for _, built in compiled),
        repeated=sum(bool(job.copy) for job, _ in compiled) + sum(len(t.builds) for t in trials if t.rebuilt),
    )
