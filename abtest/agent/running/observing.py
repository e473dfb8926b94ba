"""Runs of an open trial's arm that show where its time goes. None is timed."""

from __future__ import annotations

import time
from collections import Counter

from ..protocol import CountLines, ProfileArm, SampleFunctions
from . import profiling, python_lines
from .arms import PlacedArm
from .resident import for_one_turn
from .sampling import Sampling
from .stage import Stage

# A single turn is over before the sampling has found its processes.
_TURNS_SAMPLED_AT_ONCE = 20


def profile(stage: Stage, request: ProfileArm) -> list[str]:
    arm = stage.prepared(request.arm)
    line = _repeated(stage, arm, request.repeats)
    return profiling.observe(arm.keeper, request.tool, line, stage.scenario["timeout"], arm.state + ".perf")


def sample_functions(stage: Stage, request: SampleFunctions) -> dict[str, int]:
    found: Counter[str] = Counter()
    deadline = time.monotonic() + request.seconds
    while time.monotonic() < deadline:
        arm = stage.prepared(request.arm)
        arm.sampling = arm.sampling or Sampling(arm.keeper, arm.folder)
        line = _repeated(stage, arm, _TURNS_SAMPLED_AT_ONCE if arm.resident else 1)
        found += arm.sampling.during(line, stage.scenario["timeout"])
    return found


def count_lines(stage: Stage, request: CountLines) -> dict[str, dict[str, int]]:
    arm, line = stage.prepared(request.arm), stage.scenario["commands"]["run"]
    if arm.resident:  # lines are counted from a process's start to its end
        line = for_one_turn(line)
    return python_lines.count(arm.keeper, line, stage.scenario["timeout"], arm.env, request.files)


def _repeated(stage: Stage, arm: PlacedArm, times: int) -> str:
    line = arm.run_line(stage.scenario)
    once = line if arm.resident else f"(\n{line}\n) || exit"
    return f"for _ in {'1 ' * times}; do {once}; done"
