"""Find out by trying how a harness can be asked for a short run, and for some of its benchmarks."""

import math
from dataclasses import replace

from abtest.execution.executor import Executor, run
from abtest.execution.jobs import Benchmarks, DiscoveryJob, Failure
from abtest.harnesses import formats
from abtest.model import BRIEF, Asking

# `timeout` is meant for one benchmark, and this run has all of them.
_PATIENCE = 20
_SHORT_RUN = 0.02  # seconds, for one benchmark


def first_way(executor: Executor, job: DiscoveryJob) -> tuple[Asking | None, Benchmarks | Failure]:
    """The first that gives benchmarks; or none, and what `run` gives as it is written."""
    scenario, failures = job.scenario, []
    # A clock beside the harness would time another command, and a resident one is not started for each run.
    may_ask = not scenario.resident and all(metric.format for metric in scenario.metrics)
    lines = formats.ways_to_ask(job.harness, scenario.run) if job.harness and may_ask else []
    for way in sorted(set(map(lines.index, lines))):
        asking = Asking(way, usual_length=BRIEF)
        found = run(
            executor, replace(job, scenario=replace(scenario, asking=asking, timeout=_PATIENCE * scenario.timeout))
        )
        if isinstance(found, Benchmarks) and found.by_source:
            return asking, found
        if isinstance(found, Failure) and found.timed_out:  # a longer run would too
            return None, found
        failures += [found] if isinstance(found, Failure) else []
    found = run(executor, job)
    is_empty = isinstance(found, Failure) or not found.by_source
    return None, failures[0] if failures and is_empty else found


def with_group(executor: Executor, job: DiscoveryJob, everything: Benchmarks) -> Asking | None:
    """Ask for the first of the scenario's benchmarks. If only that one comes, the harness is selective."""
    scenario, asking = job.scenario, job.scenario.asking
    first, count = scenario.metrics[0], len({reading.benchmark for reading in everything.by_source.values()})
    if asking is None or job.harness is None or count == 1 or not all(metric.benchmark for metric in scenario.metrics):
        return asking
    if not formats.ways_to_ask(job.harness, scenario.run, [first.benchmark]):
        return asking
    one = run(executor, replace(job, scenario=replace(scenario, asking=replace(asking, group=1), metrics=(first,))))
    if isinstance(one, Failure) or {reading.benchmark for reading in one.by_source.values()} != {first.benchmark}:
        return asking
    # A process should spend no longer on its start than on its benchmarks.
    more = _SHORT_RUN if job.harness in formats.WITH_TURN_DRIVERS else 0  # since it was listed briefly
    each = max(1e-6, (everything.seconds - one.seconds) / (count - 1)) + more
    group = max(1, min(count, math.ceil(one.seconds / each) - 1))
    return replace(asking, group=group, seconds=everything.seconds / count + more)
