"""A quick look at which functions and lines run, to order a search."""

from __future__ import annotations

import time
from collections import Counter

from ..protocol import CountLines, SampleFunctions
from ..running.sampling import Sampling
from ..running.stage import Stage
from . import python_lines

# A single turn is over before the sampling has found its processes.
_TURNS_SAMPLED_AT_ONCE = 20


def sample_functions(stage: Stage, request: SampleFunctions) -> dict[str, int]:
    found: Counter[str] = Counter()
    deadline = time.monotonic() + request.seconds
    while time.monotonic() < deadline:
        arm = stage.prepared(request.arm)
        arm.sampling = arm.sampling or Sampling(arm.keeper, arm.folder)
        line = arm.repeated(_TURNS_SAMPLED_AT_ONCE if arm.resident else 1)
        found += arm.sampling.during(line, stage.scenario["timeout"])
    return found


def count_lines(stage: Stage, request: CountLines) -> dict[str, dict[str, int]]:
    return python_lines.count(stage.prepared(request.arm), stage.scenario, request.files)
