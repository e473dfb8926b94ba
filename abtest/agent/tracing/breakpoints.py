"""Breakpoints that each process meets once. They are written into an arm's files, and the tracer takes them out.

The agent makes them before the tracer is forked from it, and the two share the memory that says which were hit.
"""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import os
import re
import stat
import struct
from typing import Any, Iterable, NamedTuple

from ..cache import content
from ..system import processes


class _Processor(NamedTuple):
    trap: bytes
    counter: int  # the place of the program counter among the registers
    overshoot: int  # how far that has moved past the trap


PROCESSOR = {
    "x86_64": _Processor(b"\xcc", 16, 1),  # int3
    "aarch64": _Processor(b"\0\0\x20\xd4", 32, 0),  # brk #0
}.get(os.uname().machine, _Processor(b"", 0, 0))
_PEEK_TEXT, _POKE_TEXT, _GET_REGISTERS, _SET_REGISTERS, _GENERAL_REGISTERS = 1, 4, 0x4204, 0x4205, 1
_WORD = 8


class _File:
    """The stretch of a binary from its first breakpoint to its last, with and without them."""

    def __init__(self, path: str, offsets: list[int], first_number: int) -> None:
        self.numbers = {offset: number for number, offset in enumerate(offsets, first_number)}
        self.start, mode = min(offsets), os.stat(path).st_mode
        os.chmod(path, mode | stat.S_IWUSR)
        with open(path, "r+b", buffering=0) as file:
            self.plain = os.pread(file.fileno(), max(offsets) + len(PROCESSOR.trap) - self.start, self.start)
            self.armed = bytearray(self.plain)
            for offset in offsets:
                self.armed[offset - self.start : offset - self.start + len(PROCESSOR.trap)] = PROCESSOR.trap
            os.pwrite(file.fileno(), self.armed, self.start)
        os.chmod(path, mode)

    def original(self, offset: int) -> bytes:
        return self.plain[offset - self.start : offset - self.start + len(PROCESSOR.trap)]


class Breakpoints:
    def __init__(self, places: dict[str, list[int]]) -> None:
        """`places` are offsets in files, which this changes. The breakpoints are numbered in that order."""
        self._files: dict[str, _File | None] = {}
        count = 0
        for path, offsets in places.items():
            self._files[os.path.realpath(path)] = _File(path, offsets, count)
            count += len(offsets)
        self._by_size = {os.path.getsize(path): file for path, file in self._files.items()}
        self._hits = mmap.mmap(-1, count + 1)
        self._mappings: dict[int, list[processes.Mapping]] = {}  # by thread

    def hits(self) -> list[int]:
        """The numbers of those that were hit since `arm`."""
        return [found.start() for found in re.finditer(b"\1", self._hits[:])]

    def arm(self, pids: Iterable[int]) -> None:
        """Put them back into processes that go on running, such as a server that has started up."""
        self._hits[:] = bytes(len(self._hits))
        self._write(pids, is_armed=True)

    def disarm(self, pids: Iterable[int]) -> None:
        """So that a server and its children do not stop at them in the next set-up."""
        self._write(pids, is_armed=False)

    def _write(self, pids: Iterable[int], is_armed: bool) -> None:
        for pid in pids:
            for mapping in processes.code_mappings(pid):
                if file := self._file(mapping.path):
                    first = max(file.start, mapping.offset)
                    end = mapping.offset + mapping.end - mapping.start
                    code = memoryview(file.armed if is_armed else file.plain)[
                        first - file.start : max(0, end - file.start)
                    ]
                    with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it can end at any moment
                        _write_memory(pid, mapping.start + first - mapping.offset, code)

    def _file(self, path: str) -> _File | None:
        """A scenario may run a copy of a binary."""
        if path not in self._files:
            copy = self._by_size.get(os.path.getsize(path)) if os.path.isfile(path) else None
            is_copy = copy and content.of(path)[copy.start : copy.start + len(copy.armed)] == copy.armed
            self._files[path] = copy if is_copy else None
        return self._files[path]

    def step_over(self, thread: int, ptrace: Any) -> bool:
        """For the tracer, when a thread has stopped with SIGTRAP. False if that was not at one of these."""
        registers = (ctypes.c_uint64 * 64)()
        vector = (ctypes.c_uint64 * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
        if ptrace(_GET_REGISTERS, thread, _GENERAL_REGISTERS, vector):
            return False
        address = registers[PROCESSOR.counter] - PROCESSOR.overshoot
        found = self._at(thread, address)
        if found is None:
            self._mappings[thread] = processes.code_mappings(thread)
            found = self._at(thread, address)
        if found is None:
            return False
        file, offset = found
        self._hits[file.numbers[offset]] = 1
        start, within = address - address % _WORD, address % _WORD
        word = bytearray(struct.pack("q", ptrace(_PEEK_TEXT, thread, start, None)))
        word[within : within + len(PROCESSOR.trap)] = file.original(offset)
        registers[PROCESSOR.counter] = address
        is_refused = ptrace(_POKE_TEXT, thread, start, struct.unpack("Q", word)[0])
        return not (is_refused or ptrace(_SET_REGISTERS, thread, _GENERAL_REGISTERS, vector))

    def forget(self, thread: int) -> None:
        """It has ended, or runs another program."""
        self._mappings.pop(thread, None)

    def _at(self, thread: int, address: int) -> tuple[_File, int] | None:
        for mapping in self._mappings.get(thread, ()):
            if mapping.start <= address < mapping.end:
                file, offset = self._file(mapping.path), address - mapping.start + mapping.offset
                return (file, offset) if file and offset in file.numbers else None
        return None


def _write_memory(pid: int, address: int, code: memoryview) -> None:
    with open(f"/proc/{pid}/mem", "wb", buffering=0) as memory:
        os.pwrite(memory.fileno(), code, address)
