"""What there is to explain in a result, and the job that gathers the evidence on each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from abtest.evidence import Evidence
from abtest.execution.executor import run
from abtest.execution.jobs import BuildJob, Failure, ProfileJob
from abtest.measuring.context import Context
from abtest.model import Build, Effect, Hunk, Subset
from abtest.progress import Profiling
from abtest.result import Result, ScenarioResult
from abtest.series.hunks.series_hunks import Split

# An explanation may take as many seconds as the budget, within these.
_SHORTEST, _LONGEST = 30, 600


@dataclass(frozen=True)
class Subject:
    label: str
    scenario: int  # its place in the result
    finding: int | None  # its place in that scenario; None for the series
    trees: tuple[str, str]
    effect: Effect


def builds(context: Context, subject: Subject) -> tuple[Build, Build]:
    before, after = (BuildJob(tree, subject.label) for tree in subject.trees)
    after = replace(after, setting=context.plan.variants.instead_of_a_series)
    return context.builds.get(before), context.builds.get(after)


def of(result: Result, ends: tuple[str, str], split: Split) -> Iterator[Subject]:
    """Each finding. For a scenario with none, the series, by the metric that moved most."""
    measured = {place: each for place, each in enumerate(result.scenarios) if not (each.error or each.is_left_out)}
    for name in dict.fromkeys(scenario.label for scenario in measured.values()):
        own = {place: each for place, each in measured.items() if each.label == name}
        for place, scenario in own.items():
            for number, finding in enumerate(scenario.findings):
                blamed, company = _ids(finding.hunks), _ids(finding.needs + finding.given)
                step = scenario.step_with(finding.patch)
                hunks = split((step.since, step.number))
                trees = hunks.tree(company), hunks.tree(company | blamed)
                yield Subject(", ".join(hunk.id for hunk in finding.hunks), place, number, trees, finding.effect)
        if not any(scenario.findings for scenario in own.values()):
            place = max(own, key=lambda place: _interest(own[place]))
            yield Subject("the series", place, None, ends, own[place].overall)


def of_slowdowns(subjects: Iterable[Subject]) -> Iterable[Subject]:
    """Each blamed hunk once, where it costs most. If none is blamed, the series in its worst case."""
    slower = sorted(
        (each for each in subjects if each.effect.verdict == "slower"), key=lambda each: each.effect.percent
    )
    blamed = {each.label: each for each in slower if each.finding is not None}
    return sorted(blamed.values(), key=lambda each: -each.effect.percent) or slower[-1:]


def evidence(context: Context, result: Result, subject: Subject) -> Evidence:
    """Raises AbtestError."""
    measured = result.scenarios[subject.scenario]
    scenario = next(each for each in context.plan.scenarios if each.name == measured.label)
    before, after = builds(context, subject)
    padded = [] if subject.effect.placement else context.layouts.varying([before, after])
    context.listener(Profiling(scenario.name, subject.label))
    job = ProfileJob(
        scenario,
        context.cpus_of(scenario),
        subject.trees,
        (before, after),
        context.plan.seed,
        subject.label,
        next((metric for metric in scenario.metrics if metric.name == measured.metric.name), measured.metric),
        subject.effect,
        tuple(padded),
        pause_idle=any(notice.code == "idle_work" for notice in result.warnings),
        seconds=min(max(context.plan.budget, _SHORTEST), _LONGEST),
    )
    found = run(context.executor, job)
    if isinstance(found, Failure):
        raise found.error()
    return found


def _interest(scenario: ScenarioResult) -> tuple[bool, bool, float]:
    effect = scenario.overall
    return effect.verdict in ("slower", "faster"), not scenario.metric.is_memory, abs(effect.percent)


def _ids(hunks: list[Hunk]) -> Subset:
    return frozenset(hunk.id for hunk in hunks)
