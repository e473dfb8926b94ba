"""Choose how long a harness runs each benchmark at a time: as briefly as still gives what a longer run does."""

from collections.abc import Sequence
from dataclasses import replace

from abtest.execution.executor import Executor, run
from abtest.execution.jobs import Benchmarks, DiscoveryJob, Turns, TurnsJob
from abtest.harnesses import formats, units
from abtest.harnesses.reading import Reading
from abtest.measuring.context import Context
from abtest.measuring.variants import built_ends
from abtest.model import LONGER, OWN_LENGTH, SHORT, Asking, Metric, Scenario, Turn
from abtest.progress import Preparing

# Two runs agree within this factor. The machine's noise must not pass for a difference, so they get more tries.
_AGREEMENT, _TRIES = 1.2, 3
# A longer run has only a few iterations of this many seconds, so that a slow first one can make up all of both runs.
_SLOW_ITERATION = 0.04
# `timeout` is meant for one benchmark, and a harness that is not selective runs all of them.
_PATIENCE = 20

Readings = dict[str, Reading]  # by source


def chosen(context: Context, scenario: Scenario) -> Scenario:
    """Both ends count, since the series may bring a slow start of its own, or take one away."""
    scenario, ends = scenario.at_length(SHORT), built_ends(context)
    if scenario.asking is None or ends[0].digest == ends[1].digest or not _has_lengths(scenario):
        return scenario
    context.listener(Preparing(f"{scenario.name}: checking the harness's short run against a longer one"))
    turns = _turns(context, scenario, scenario.asking)
    others = [metric for metric in scenario.metrics if metric.benchmark not in turns]
    patient = replace(scenario, timeout=_PATIENCE * scenario.timeout)
    found: dict[str, int] = {}
    for build in ends if others else ():
        job = DiscoveryJob(patient, context.cpus_of(scenario), build, scenario.metrics[0].format)
        for benchmark, length in _needed(context.executor, job, others).items():
            found[benchmark] = max(length, found.get(benchmark, length))
    return replace(scenario, asking=replace(scenario.asking, lengths=found, turns=turns))


def _turns(context: Context, scenario: Scenario, asking: Asking) -> dict[str, Turn]:
    """By benchmark, for those that can be measured in turns. A turn driver knows a benchmark by its name alone."""
    metrics = tuple(metric for metric in scenario.metrics if metric.benchmark not in asking.shared_names)
    if not metrics or metrics[0].format not in formats.WITH_TURN_DRIVERS or context.plan.spans_images:
        return {}
    job = TurnsJob(
        replace(scenario, metrics=metrics), context.cpus_of(scenario), *built_ends(context), context.plan.together
    )
    found = run(context.executor, job)
    turns = found.by_benchmark if isinstance(found, Turns) else {}
    return turns if scenario.is_selective or all(metric.benchmark in turns for metric in scenario.metrics) else {}


def _has_lengths(scenario: Scenario) -> bool:
    """Else the user has chosen the length, or the harness has no option for it."""
    asking, harness = scenario.asking, scenario.metrics[0].format
    assert asking is not None and harness is not None
    short, own = (formats.ways_to_ask(harness, scenario.run, (), length)[asking.way] for length in (SHORT, OWN_LENGTH))
    return short != own


def _needed(executor: Executor, job: DiscoveryJob, metrics: list[Metric]) -> dict[str, int]:
    """By benchmark, for those that need more than the short run on this build."""
    short = _listed(executor, job, metrics, SHORT)
    metrics = [metric for metric in metrics if metric.source in short]
    tries = {SHORT: [short], LONGER: [_listed(executor, job, metrics, LONGER)]}
    differing = _differing(executor, job, metrics, tries, again=(SHORT, LONGER))
    doubtful = [metric for metric in metrics if metric in differing or _needs_its_own_length(short[metric.source])]
    if not doubtful:
        return {}
    own = {OWN_LENGTH: [_listed(executor, job, doubtful, OWN_LENGTH)]}
    not_short = _differing(executor, job, doubtful, {SHORT: tries[SHORT], **own}, again=(SHORT,))
    not_longer = _differing(executor, job, not_short, {LONGER: tries[LONGER], **own}, again=(LONGER,))
    cold = [metric for metric in doubtful if short[metric.source].is_cold]
    return {metric.benchmark: LONGER for metric in not_short} | {m.benchmark: OWN_LENGTH for m in (*not_longer, *cold)}


def _needs_its_own_length(reading: Reading) -> bool:
    unit = units.parse(reading.unit)
    return reading.is_cold or (unit.kind[:1] == ("time",) and reading.value * unit.scale > _SLOW_ITERATION)


def _differing(
    executor: Executor, job: DiscoveryJob, metrics: list[Metric], tries: dict[int, list[Readings]], again: Sequence[int]
) -> list[Metric]:
    """Those for which the runs of two lengths stay apart. The lengths in `again` get further tries, which are added."""
    while True:
        metrics = [metric for metric in metrics if not _agree(metric, *tries.values())]
        length = min(again, key=lambda length: len(tries[length]))
        if not metrics or len(tries[length]) >= _TRIES:
            return metrics
        tries[length].append(_listed(executor, job, metrics, length))


def _agree(metric: Metric, *of_each_length: list[Readings]) -> bool:
    """The two lengths' ranges overlap, or nearly so."""
    found = [[each[metric.source] for each in tries if metric.source in each] for tries in of_each_length]
    found = [[reading for reading in readings if not reading.error] for readings in found]
    if not all(found):
        return False
    highest_low = max(min(reading.value for reading in readings) for readings in found)
    lowest_high = min(max(reading.value for reading in readings) for readings in found)
    return highest_low <= _AGREEMENT * lowest_high + max(readings[0].resolution for readings in found)


def _listed(executor: Executor, job: DiscoveryJob, metrics: Sequence[Metric], length: int) -> Readings:
    """A run that fails gives no readings, and so agrees with none."""
    if not metrics:
        return {}
    found = run(executor, replace(job, scenario=job.scenario.at_length(length).only(metrics)))
    return found.by_source if isinstance(found, Benchmarks) else {}
