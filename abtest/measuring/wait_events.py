"""A scenario's `waits` command shows what a server's busy sessions were waiting for."""

import re
from collections import Counter

from abtest.execution.executor import run
from abtest.execution.jobs import Benchmarks, DiscoveryJob
from abtest.measuring.context import Context
from abtest.model import Build, Scenario

_ROW = re.compile(r"(?m)^ *(\d{1,12}) +(\S.*)")


def sampled(
    context: Context, scenario: Scenario, before: Build, after: Build
) -> tuple[Counter[str], Counter[str]] | None:
    """For each build, the number of samples by name. None unless both have some."""
    if not scenario.waits:
        return None
    samples: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    for build, own in zip((before, after), samples, strict=True):
        found = run(
            context.executor, DiscoveryJob(scenario.running(scenario.waits), context.cpus_of(scenario), build, None)
        )
        for count, name in _ROW.findall(found.printed if isinstance(found, Benchmarks) else ""):
            own[name.strip()] += int(count)
    return samples if all(own.total() for own in samples) else None
