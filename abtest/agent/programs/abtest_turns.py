"""The turn driver for Python's harnesses. agent/running/harness_turns.py describes its protocol and its stopwatch."""

from __future__ import annotations

import math
import os
from time import perf_counter, process_time, thread_time
from typing import Callable

_SCHEDULING = "/proc/thread-self/schedstat"
_SHORTEST_WAIT = 100e-6  # seconds

Timer = Callable[[], float]


class _Stopwatch:
    """As a harness's timer, it reads zero at the start of a span, and the span's net seconds at its end."""

    def __init__(self) -> None:
        self._started: float | None = None
        self._read_at = -math.inf
        self._first = 0.0, 0, 0.0

    def __call__(self) -> float:
        now = perf_counter()
        if self._started is not None:
            span, self._started = now - self._started, None
            return span if span < _SHORTEST_WAIT else span - self._waited_in(span)
        for _ in range(3):
            if now - self._read_at < _SHORTEST_WAIT:
                break
            self._read_at, self._first, now = now, _clocks(), perf_counter()
        self._started = perf_counter()
        return 0

    def _waited_in(self, span: float) -> float:
        queued, slices, cpu = (last - first for first, last in zip(self._first, _clocks()))
        lacking = max(0, span - cpu)
        return min(lacking, queued) if slices else lacking


def _clocks() -> tuple[float, int, float]:
    with open(_SCHEDULING, "rb", buffering=0) as file:
        _, queued, slices = map(int, file.read().split())
    return queued / 1e9, slices, process_time()


def are_wanted() -> bool:
    return "ABTEST_TURNS" in os.environ and os.path.exists(_SCHEDULING)


def take(benchmark: str, timed: Callable[[int, Timer], float], unit: str, per_second: float) -> None:
    """`timed` runs so many iterations in the harness's own loop, with that timer, and returns their seconds."""
    folder, of_the_call, timer = os.environ["ABTEST_TURNS"], _Stopwatch(), _Stopwatch()
    with open(folder + "/requests", "rb") as requests, open(folder + "/answers", "wb", buffering=0) as answers:
        answers.write(f"{os.getpid()} {benchmark}\n".encode())
        while iterations := int(requests.readline().partition(b" ")[0] or 0):
            thread, process, _ = thread_time(), process_time(), of_the_call()
            seconds = timed(iterations, timer)
            call = of_the_call()
            times = f"{thread_time() - thread:e} {process_time() - process:e} {call:e} {seconds:e}"
            answers.write(f"{times} {per_second * seconds / iterations:e} {unit}\n".encode())
