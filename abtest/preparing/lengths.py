"""A harness's short run is a guess. Hold it against a longer one, and lengthen each benchmark for which they differ."""

from collections.abc import Sequence
from dataclasses import replace

from abtest.execution.executor import Executor, run
from abtest.execution.jobs import Benchmarks, DiscoveryJob
from abtest.harnesses import formats, units
from abtest.harnesses.reading import Reading
from abtest.model import LONGER, OWN_LENGTH, SHORT, Metric

# Two runs agree within this factor. The machine's noise must not pass for a difference, so they get more tries.
_AGREEMENT, _TRIES = 1.2, 3
# A longer run has only a few iterations of this many seconds, so that a slow first one can make up all of both runs.
_SLOW_ITERATION = 0.04

Readings = dict[str, Reading]  # by source


def needed(executor: Executor, job: DiscoveryJob, short: Readings) -> dict[str, int]:
    """By benchmark, for those that need more than the short run, which gave `short` on this build."""
    scenario, asking, harness = job.scenario, job.scenario.asking, job.harness
    assert asking is not None and harness is not None
    lines = {formats.ways_to_ask(harness, scenario.run, (), length)[asking.way] for length in (SHORT, OWN_LENGTH)}
    if len(lines) == 1:  # the user has chosen the length, or the harness has no option for it
        return {}
    metrics = [metric for metric in scenario.metrics if metric.source in short]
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
    assert job.scenario.asking is not None
    if not metrics:
        return {}
    asking = replace(job.scenario.asking, lengths={metric.benchmark: length for metric in job.scenario.metrics})
    found = run(executor, replace(job, scenario=replace(job.scenario, asking=asking).only(metrics)))
    return found.by_source if isinstance(found, Benchmarks) else {}
