"""Lead the harnesses of an open trial from benchmark to benchmark, and read what their turns give."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from abtest.agent import protocol
from abtest.agent.protocol import TurnTaken
from abtest.execution.jobs import TrialJob
from abtest.execution.running import parts
from abtest.harnesses import units
from abtest.harnesses.reading import Reading, Unreadable, last_digit, usable
from abtest.model import BRIEF, Metric
from abtest.runners.session import Session


def benchmarks(session: Session, job: TrialJob) -> Iterator[list[Metric]]:
    """Yields the metrics of each benchmark while all arms wait at it. One that they never come to is left out.

    One process for each arm serves all benchmarks, unless the arms come to them in different orders.
    """
    scenario = job.scenario
    waiting: dict[str, list[Metric]] = {}
    for metric in scenario.metrics:
        waiting.setdefault(metric.benchmark, []).append(metric)
    count = len(waiting)
    yield from _of_one_process(session, job, waiting)
    if scenario.is_selective and count > 1:
        for metrics in list(waiting.values()):
            yield from _of_one_process(session, replace(job, scenario=scenario.only(metrics)), waiting)


def _of_one_process(session: Session, job: TrialJob, waiting: dict[str, list[Metric]]) -> Iterator[list[Metric]]:
    brief = job.scenario.at_length(BRIEF)
    session.call(protocol.StartHarnesses(parts.lines_of(brief, job.arms), parts.as_run(brief).timeout))
    while (name := session.call(protocol.NextBenchmark())) is not None:
        if name in waiting:
            yield waiting.pop(name)


def readings(metric: Metric, turns: Sequence[TurnTaken]) -> list[Reading]:
    """Raises Unreadable."""
    unit = units.parse(metric.unit)
    found = []
    for turn in turns:
        words = turn["printed"].split()
        number = dict(zip(words[1::2], words[::2], strict=False)).get(metric.unit, "nan")
        value = float(number)
        if not usable(value):
            raise Unreadable(f"printed no usable number for {metric.name}")
        is_exact = number.isdigit() and not unit.rounds if metric.exact is None else metric.exact
        found.append(Reading(metric.name, value, metric.unit, 0 if is_exact else last_digit(number)))
    return found
