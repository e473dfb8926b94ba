"""What an arm's servers do between its runs, when the core belongs to another arm. Used in a keeper."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from typing import Iterator

from ..system import processes


class Idling:
    def __init__(self) -> None:
        self.seconds = 0.0  # of CPU
        self.last_reading: float | None = None  # None while nothing is counted
        self.stopped: set[int] = set()

    def start_counting(self) -> None:
        if self.last_reading is None and processes.descendants():
            self.last_reading = processes.cpu_seconds()

    @contextlib.contextmanager
    def interrupted(self) -> Iterator[None]:
        """For as long as one of the arm's own commands runs."""
        if self.last_reading is not None:
            self.seconds += processes.cpu_seconds() - self.last_reading
        yield
        if self.last_reading is not None:
            self.last_reading = processes.cpu_seconds()

    def pause(self) -> None:
        """What they would have done meanwhile, they do during the arm's own next run."""
        while running := set(processes.descendants()) - self.stopped:
            _send(signal.SIGSTOP, running)
            self.stopped |= running

    def resume(self) -> None:
        _send(signal.SIGCONT, self.stopped)
        self.stopped = set()


def outlived(known: list[int], seconds: float) -> bool:
    """Whether a process that a command has left, besides the `known` children, still lives after `seconds`."""
    deadline = time.monotonic() + seconds
    while any(processes.living(pid) for pid in processes.children(os.getpid()) if pid not in known):
        if time.monotonic() > deadline:
            return True
        time.sleep(0.0005)
    return False


def _send(number: int, pids: set[int]) -> None:
    for pid in pids:
        with contextlib.suppress(OSError):
            os.kill(pid, number)
