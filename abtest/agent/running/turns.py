"""One round of resident arms. They take turns, and each arm's turns make one run."""

from __future__ import annotations

import os
import time
from contextlib import contextmanager
from typing import Iterator, Sequence

from ..protocol import CommandResult, RunRounds, ScenarioSpec
from ..system import processes
from .arms import PlacedArm


@contextmanager
def on_cores(cpus: Sequence[int]) -> Iterator[None]:
    """Waking a process on another core takes long, and not always equally long."""
    if not (cpus and processes.LINUX):
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def take(arms: dict[int, PlacedArm], request: RunRounds, scenario: ScenarioSpec) -> list[CommandResult]:
    """In the order of `arms`, over and over. A run has what one turn took on average, and every turn's answer."""
    runs = {index: _empty_run(index) for index in arms}
    cpu_before = {index: _begin_run(arm, scenario) for index, arm in arms.items()}
    turns = request.turns
    order = [index for index in arms for _ in range(turns)] if request.in_a_row else [*arms] * turns
    for index in order:
        arm = arms[index]
        if arm.resident and not runs[index]["status"]:
            if request.pause:
                arm.keeper.ask("resume")
            arm.resident.take_turn(runs[index], scenario["timeout"])
            if request.pause:
                arm.keeper.ask("pause")
    for index, arm in arms.items():
        run = runs[index]
        run["wall"] = sum(run["turn_times"]) / turns
        if "turn times" not in scenario["wanted"]:
            run["turn_times"] = []
        run["cpu"] = (_cpu(arm, scenario) - cpu_before[index]) / turns
        if "rss" in scenario["wanted"]:
            run["rss"] = sum(map(processes.peak_memory, arm.keeper.ask("servers")))
        if arm.counter:
            run["instructions"] = round(arm.counter.end() / turns)
    return list(runs.values())


def _begin_run(arm: PlacedArm, scenario: ScenarioSpec) -> float:
    """Returns the arm's CPU seconds so far."""
    for pid in arm.keeper.ask("servers") if "rss" in scenario["wanted"] else ():
        processes.reset_peak_memory(pid)
    if arm.counter:
        arm.counter.end()
    if arm.resident:
        arm.resident.begin_run()
    return _cpu(arm, scenario)


def _cpu(arm: PlacedArm, scenario: ScenarioSpec) -> float:
    """Where it is the metric, with the processes that have come and gone."""
    if "cpu" in scenario["wanted"] or arm.resident is None:
        return float(arm.keeper.ask("arm_cpu"))
    return arm.resident.cpu_after_turn


def _empty_run(index: int) -> CommandResult:
    return CommandResult(
        phase="run",
        arm=index,
        status=0,
        timed_out=False,
        overflowed=0,
        left_running=False,
        start=time.perf_counter(),
        wall=0,
        queued=None,
        cpu=0,
        rss=0,
        instructions=0,
        threads=1,
        stdout="",
        stderr="",
        digests=[None, None],
        turn_times=[],
    )
