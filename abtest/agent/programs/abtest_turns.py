"""The turn driver for Python's harnesses. agent/running/harness_turns.py describes what it is asked, and answers."""

from __future__ import annotations

import os
import time
from typing import Callable

_SCHEDULING = "/proc/thread-self/schedstat"


def are_wanted() -> bool:
    return "ABTEST_TURNS" in os.environ and os.path.exists(_SCHEDULING)


def take(benchmark: str, timed: Callable[[int], float], unit: str, per_second: float) -> None:
    """`timed` runs so many iterations in the harness's own loop, and returns their seconds."""
    folder = os.environ["ABTEST_TURNS"]
    with open(folder + "/requests", "rb") as requests, open(folder + "/answers", "wb", buffering=0) as answers:
        answers.write(f"{os.getpid()} {benchmark}\n".encode())
        while iterations := int(requests.readline().partition(b" ")[0] or 0):
            before = [*_clocks(), time.perf_counter_ns()]
            seconds = timed(iterations)
            wall, *others = time.perf_counter_ns(), *_clocks()
            spent = " ".join(str(last - first) for first, last in zip(before, [*others, wall]))
            answers.write(f"{spent} {round(1e9 * seconds)} {per_second * seconds / iterations:e} {unit}\n".encode())


def _clocks() -> list[int]:
    with open(_SCHEDULING, "rb", buffering=0) as file:
        _, queued, slices = map(int, file.read().split())
    return [queued, slices, time.thread_time_ns(), time.process_time_ns()]
