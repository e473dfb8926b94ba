"""A harness's short run is a guess. Hold it against a longer one, and lengthen each benchmark for which they differ."""

from collections.abc import Sequence
from dataclasses import replace

from abtest.execution.executor import Executor, run
from abtest.execution.jobs import Benchmarks, DiscoveryJob
from abtest.harnesses import formats, units
from abtest.harnesses.reading import Reading
from abtest.model import LONGER, OWN_LENGTH, SHORT, Metric

# Two runs agree within this factor. The machine's noise must not pass for a difference, so the shorter gets more tries.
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
    longer = _listed(executor, job, metrics, LONGER)
    differing = _differing(executor, job, metrics, SHORT, short, longer)
    doubtful = [metric for metric in metrics if metric in differing or _needs_its_own_length(short[metric.source])]
    if not doubtful:
        return {}
    own = _listed(executor, job, doubtful, OWN_LENGTH)
    not_short = _differing(executor, job, doubtful, SHORT, short, own)
    not_longer = _differing(executor, job, not_short, LONGER, longer, own)
    cold = [metric for metric in doubtful if short[metric.source].is_cold]
    return {metric.benchmark: LONGER for metric in not_short} | {m.benchmark: OWN_LENGTH for m in (*not_longer, *cold)}


def _needs_its_own_length(reading: Reading) -> bool:
    unit = units.parse(reading.unit)
    return reading.is_cold or (unit.kind[:1] == ("time",) and reading.value * unit.scale > _SLOW_ITERATION)


def _differing(
    executor: Executor, job: DiscoveryJob, metrics: list[Metric], length: int, first: Readings, truth: Readings
) -> list[Metric]:
    """Those for which no try at this length agrees with `truth`. `first` is the first try."""
    for attempt in range(_TRIES):
        found = _listed(executor, job, metrics, length) if attempt else first
        metrics = [metric for metric in metrics if not _agree(found.get(metric.source), truth.get(metric.source))]
    return metrics


def _agree(one: Reading | None, other: Reading | None) -> bool:
    if one is None or other is None or one.error or other.error:
        return False
    low, high = sorted((one.value, other.value))
    return high <= _AGREEMENT * low + max(one.resolution, other.resolution)


def _listed(executor: Executor, job: DiscoveryJob, metrics: Sequence[Metric], length: int) -> Readings:
    """A run that fails gives no readings, and so agrees with none."""
    assert job.scenario.asking is not None
    if not metrics:
        return {}
    asking = replace(job.scenario.asking, lengths={metric.benchmark: length for metric in job.scenario.metrics})
    found = run(executor, replace(job, scenario=replace(job.scenario, asking=asking).only(metrics)))
    return found.by_source if isinstance(found, Benchmarks) else {}
