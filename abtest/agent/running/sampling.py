"""A rough profile: stop an arm's processes now and then, and see which function each is in.

perf would need a container with more rights than a patch under test should get unasked.
"""

from __future__ import annotations

import bisect
import contextlib
import os
import random
import signal
import time
from collections import Counter

from ..cache import content
from ..layout import differences, elf
from ..protocol import CommandResult
from ..shell.keeper import Keeper
from ..system import processes

_LONGEST_GAP = 0.0002  # seconds between two samples
_LOOKS_UNTIL_STOPPED = 50
_SAMPLES_PER_LISTING = 8


class Sampling:
    """Of one arm."""

    def __init__(self, keeper: Keeper, folder: str) -> None:
        self.keeper = keeper
        self.last_run: CommandResult
        self.folder = os.path.realpath(folder) + "/"
        self.functions: dict[str, list[tuple[int, int, bytes]]] = {}  # by file
        self.mappings: dict[int, list[processes.Mapping]] = {}  # by process

    def during(self, line: str, timeout: float) -> Counter[str]:
        found: Counter[str] = Counter()
        self.mappings.clear()
        self.keeper.start(line, timeout)
        while not self.keeper.is_done():
            threads = [(pid, tid) for pid in self.keeper.processes() for tid in processes.threads(pid)]
            for _ in range(_SAMPLES_PER_LISTING):
                time.sleep(random.uniform(0, _LONGEST_GAP))
                found.update(self._sample(*thread) for thread in threads if _is_running(*thread))
        self.last_run = self.keeper.finish()
        return found

    def _sample(self, pid: int, tid: int) -> str:
        with contextlib.suppress(OSError, ValueError, IndexError):  # it can end at any moment
            os.kill(pid, signal.SIGSTOP)
            try:
                for _ in range(_LOOKS_UNTIL_STOPPED):
                    registers = processes.read(f"/proc/{pid}/task/{tid}/syscall").split()
                    if registers != ["running"]:
                        return self._function_at(pid, int(registers[-1], 16))
                    os.sched_yield()
            finally:
                os.kill(pid, signal.SIGCONT)
        return ""

    def _function_at(self, pid: int, address: int) -> str:
        if not any(start <= address < end for start, end, _, _ in self.mappings.get(pid, ())):
            self.mappings[pid] = processes.code_mappings(pid)
        for start, end, offset, path in self.mappings[pid]:
            if start <= address < end and path.startswith(self.folder):
                return self._function_in(path, address - start + offset)
        return ""

    def _function_in(self, path: str, offset: int) -> str:
        if path not in self.functions:
            self.functions[path] = elf.functions_by_offset(content.of(path))
        start, end, name = self.functions[path][bisect.bisect_left(self.functions[path], (offset + 1,)) - 1]
        return differences.function_of(name) if start <= offset < end else ""


def _is_running(pid: int, tid: int) -> bool:
    return processes.read(f"/proc/{pid}/task/{tid}/syscall").startswith("running")
