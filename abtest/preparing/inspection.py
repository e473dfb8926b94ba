"""Before a scenario is measured, one traced run at each end of the series shows what measuring it takes."""

from dataclasses import replace

from abtest.errors import AbtestError, Untestable
from abtest.execution.executor import run, run_all
from abtest.execution.jobs import Failure, Inspection, InspectionJob, TrialJob
from abtest.harnesses import directions, regex, units
from abtest.measuring.context import Context
from abtest.measuring.variants import BASE, built_ends, end_jobs, fatal
from abtest.model import Arm, Build, Metric, Notice, Scenario, Traits, Trial
from abtest.progress import Preparing

_BLIND_TO_OTHER_SERVERS = ("cpu", "rss", "instructions")


def inspected(context: Context, scenario: Scenario) -> Scenario:
    """Raises AbtestError if the scenario does not measure each arm's own code, or if a part of it crashes."""
    base, tip = built_ends(context)
    context.listener(Preparing(f"{scenario.name}: tracing one run at each end of the series"))
    cpus = context.wide_cpus if scenario.may_get_more_cores else context.cpus[scenario.stage]
    found = _of_both(context, [InspectionJob(scenario, cpus, base, tip), InspectionJob(scenario, cpus, tip, base)])
    if base.digest == tip.digest and not all(each.is_traced for each in found):
        _require_a_run(context, scenario, base)
    for end, each in zip(end_jobs(context.plan.variants), found, strict=True):
        _refuse(scenario, end.label, each, found[0])
    is_parallel = scenario.has_a_server or scenario.traits.uses_threads or any(each.uses_threads for each in found)
    commands = [
        *scenario.rival_runs,
        scenario.template,
        scenario.setup,
        scenario.prepare,
        scenario.run,
        *context.plan.recipe.env.values(),
    ]
    traits = Traits(
        is_traced=all(each.is_traced for each in found),
        uses_threads=scenario.may_get_more_cores and is_parallel,
        has_state=scenario.resident or any(each.has_state for each in found),
        reads_seed=any(each.reads_seed for each in found) or any("ABTEST_SEED" in (line or "") for line in commands),
        uses_changes=base.digest != tip.digest and any(each.uses_changes for each in found),
        surroundings=" ".join(each.surroundings for each in found),
        unused_binaries=tuple(sorted(set(found[0].unused_binaries).intersection(found[1].unused_binaries))),
    )
    printed = found[0].units or _units_of_an_untraced_run(context, scenario, base)
    metrics = tuple(_as_printed(metric, printed.get(metric.name)) for metric in scenario.metrics)
    return replace(scenario, metrics=metrics, traits=traits, gaps=(*scenario.gaps, *_gaps(scenario, *found)))


def _units_of_an_untraced_run(context: Context, scenario: Scenario, build: Build) -> dict[str, str]:
    if not (metrics := tuple(metric for metric in scenario.metrics if metric.regex)):
        return {}
    scenario = replace(scenario, metrics=metrics)
    result = run(context.executor, TrialJob(scenario, (Arm(build),), context.cpus_of(scenario), seed=1))
    return result.units if isinstance(result, Trial) else {}


def _as_printed(metric: Metric, printed_unit: str | None) -> Metric:
    """A regex's unit, and so its direction, may show only in the output. None stands for a run that failed."""
    if not metric.regex:
        return metric
    if printed_unit is None:  # a unit could have overruled the word that the direction comes from
        return replace(metric, assumed=metric.assumed or metric.by_a_word)
    unit = units.parse(printed_unit)
    if unit.better or unit.scale != 1:
        metric = replace(metric, unit=metric.unit or printed_unit)
    if unit.better:
        metric = replace(metric, is_count=not unit.is_timed)
    if unit.better and (metric.assumed or metric.by_a_word):
        metric = replace(metric, better=unit.better, assumed=False)
    if metric.assumed and (better := directions.of(printed_unit) or regex.direction(metric.regex or "", "")):
        metric = replace(metric, better=better, assumed=False)
    return metric


def _of_both(context: Context, jobs: list[InspectionJob]) -> list[Inspection]:
    """A run that fails may do so only now and then, or only under a tracer. The trials will tell."""
    found = []
    for job, result in zip(jobs, run_all(context.executor, jobs), strict=True):
        if isinstance(result, Failure) and not result.timed_out:
            result = run(context.executor, job)
        found.append(Inspection() if isinstance(result, Failure) else result)
    return found


def _require_a_run(context: Context, scenario: Scenario, build: Build) -> None:
    """Identical artifacts get no trial, and prove nothing unless the scenario runs on them."""
    result = run(context.executor, TrialJob(scenario, (Arm(build),), context.cpus_of(scenario), seed=1))
    if isinstance(result, Failure):
        raise fatal(BASE, result.error())


def _refuse(scenario: Scenario, name: str, found: Inspection, on_the_base: Inspection) -> None:
    if found.stranger:
        raise AbtestError(
            f"The scenario {scenario.name} uses {found.stranger}, which is not its arm's own copy of the project.",
            "Every arm would measure that same code. Run the project by a relative path, or set PYTHONPATH or "
            "LD_LIBRARY_PATH below $PWD under `env`.",
        )
    if found.omitted:
        raise AbtestError(
            f"The scenario {scenario.name} looks for {found.omitted}, which the series changes and `artifacts` omits.",
            "Add it to `artifacts`.",
        )
    # A program that fails at the base too may be meant to, as one that reports differences is.
    new_failures = [each for each in found.failed if on_the_base.is_traced and each not in on_the_base.failed]
    for problem in (*found.crashed, *new_failures):
        raise fatal(name, Untestable("run", f"of {scenario.name} went on as if all were well after {problem}", ""))


def _gaps(scenario: Scenario, before: Inspection, after: Inspection) -> list[Notice]:
    gaps = []
    # Many builds look for an optional submodule. That matters only if the series has made them look.
    by_build = set(after.missed_by_build) - set(before.missed_by_build)
    if missed := sorted({*before.missed_by_run, *after.missed_by_run, *by_build}):
        remedy = "git submodule update --init" if missed[0].endswith("/") else "git lfs fetch --all"
        text = f"{missed[0]} is looked for, but is not in this checkout."
        gaps.append(Notice("input_absent", f"{text} `{remedy}` brings it."))
    blind = [m.name for m in scenario.metrics if m.name in _BLIND_TO_OTHER_SERVERS and not m.printed]
    if blind and (servers := [*before.other_servers, *after.other_servers]):
        text = f"{blind[0]} leaves out a server that runs elsewhere. The scenario connects to {servers[0]}, which none"
        gaps.append(
            Notice("servers_unseen", f"{text} of its processes has opened. Start it directly, or measure wall.")
        )
    return gaps
