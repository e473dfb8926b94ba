"""Find the benchmarks of a harness that run none of the changed code, so that no time is spent on measuring them.

A benchmark counts as such only if a whole process that ran it reached none of that code, from its start to its end. So
a cost that comes by way of its set-up, or of the program's own start, is not missed.
"""

import time
from collections import deque
from dataclasses import replace

from abtest.exercising.series_code import SeriesCode
from abtest.harnesses import formats
from abtest.measuring.context import Context
from abtest.model import BRIEF, SHORT, Exercised, Scenario
from abtest.preparing import coverage
from abtest.progress import Preparing
from abtest.stats.stopping import WANTED_RUNS

# About what it takes to settle one benchmark in turns, in seconds.
_SECONDS_IN_TURNS = 0.5
# Tracing may take this share of what it would take to measure all benchmarks, and all that it has saved.
_SHARE_FOR_TRACING = 0.1
# A longer command line could not name them.
_MOST_IN_A_GROUP = 100


def divided(context: Context, code: SeriesCode, scenario: Scenario) -> tuple[Scenario | None, Scenario | None]:
    """The part that may run changed code, and the part that does not."""
    plan, seen = context.plan, scenario.exercised
    is_wanted_whole = (
        plan.claim or plan.precision or plan.review or plan.variants.rivals or plan.variants.settings or scenario.gaps
    )
    # Such commands are not watched, and may run changed code that leaves something else for the benchmarks to work on.
    has_unwatched_commands = scenario.template or scenario.setup or scenario.prepare
    if is_wanted_whole or has_unwatched_commands or scenario.asking is None or seen is None or scenario.unjudged:
        return scenario, None
    if seen.is_nothing:
        return None, scenario
    if not (scenario.is_selective and seen.ran):
        return scenario, None
    context.listener(Preparing(f"{scenario.name}: seeing which benchmarks run the changed code"))
    idle = set(_Halving(context, code, scenario).idle())
    reached = tuple(metric for metric in scenario.metrics if metric.benchmark not in idle)
    others = tuple(metric for metric in scenario.metrics if metric.benchmark in idle)
    if not (reached and others):
        return scenario, None
    nothing = Exercised([], sorted([*seen.ran, *seen.not_run, *seen.unknown]), [], 0)
    return replace(scenario, metrics=reached), replace(scenario, metrics=others, exercised=nothing)


class _Halving:
    def __init__(self, context: Context, code: SeriesCode, scenario: Scenario) -> None:
        assert scenario.asking is not None
        self._context, self._code, self._scenario = context, code, scenario
        self._benchmarks = list(dict.fromkeys(metric.benchmark for metric in scenario.metrics))
        has_driver = scenario.metrics[0].format in formats.WITH_TURN_DRIVERS
        self._seconds_each = _SECONDS_IN_TURNS if has_driver else 2 * WANTED_RUNS * scenario.asking.seconds

    def idle(self) -> list[str]:
        """Brief runs find the candidates. Longer ones then give a rare path its chance to show."""
        candidates = self._idle_among(_parts(self._benchmarks, 2), BRIEF, is_quick=True)
        return self._idle_among(_parts(candidates, 1), SHORT, is_quick=False)

    def _idle_among(self, groups: list[list[str]], length: int, is_quick: bool) -> list[str]:
        idle: list[str] = []
        waiting, start = deque(groups), time.monotonic()
        while waiting:
            allowed = self._seconds_each * (_SHARE_FOR_TRACING * len(self._benchmarks) + len(idle))
            group = waiting.popleft()
            if group not in groups and time.monotonic() - start > allowed:
                break
            if self._runs_nothing(group, length, is_quick):
                idle += group
            elif len(group) > 1:
                waiting += _parts(group, 2)
        return idle

    def _runs_nothing(self, benchmarks: list[str], length: int, is_quick: bool) -> bool:
        metrics = [metric for metric in self._scenario.metrics if metric.benchmark in benchmarks]
        return coverage.runs_nothing(
            self._context, self._code, self._scenario.only(metrics).at_length(length), is_quick
        )


def _parts(benchmarks: list[str], count: int) -> list[list[str]]:
    size = max(1, min(_MOST_IN_A_GROUP, -(-len(benchmarks) // count)))
    return [benchmarks[start : start + size] for start in range(0, len(benchmarks), size)]
