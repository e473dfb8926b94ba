"""Follow a process and all its descendants with ptrace, and note what they do in a trace."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import socket
import struct
import sys
import time
from functools import lru_cache
from typing import Callable, NoReturn

from ..system.processes import LINUX, read
from . import calls, notes
from .breakpoints import Breakpoints
from .trace import Process, Trace

_CONTINUE, _GET_EVENT_MESSAGE, _SEIZE, _LISTEN, _GET_SYSCALL_INFO = 7, 0x4201, 0x4206, 0x4208, 0x420E
_FORKS, _EXEC, _SECCOMP, _STOP = (1, 2, 3), 4, 7, 128  # the events of ptrace(2)
_OPTIONS = sum(1 << event for event in (*_FORKS, _EXEC, _SECCOMP)) | 1 << 20  # the last: they die with the tracer
_ALL_CHILDREN = 0x40000000  # __WALL
_SYSCALL_INFO = struct.Struct("=32x6QI")  # the arguments, and what the filter returned
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_WORKING_FOLDER = -100  # AT_FDCWD
_USUAL_PATH, _LONGEST_PATH = 256, 4096
_PR_SET_PDEATHSIG = 1


def traced(
    work: Callable[[], object],
    with_probes: bool,
    after_fork: Callable[[], object],
    breakpoints: Breakpoints | None = None,
    folder_of_notes: str | None = None,
    note_end: Callable[[Process], None] | None = None,
) -> Trace:
    """Do `work` in a child, and return once that has ended. Call it in a process whose end kills what is left.

    `note_end` hears of each process that ends, while all others are held at their next use of a file.
    """
    wait, release = os.pipe()
    child = os.fork()
    if not child:
        _as_tracee(work, with_probes, wait, release)
    after_fork()
    signal.signal(signal.SIGTERM, lambda *_: _pass_on_termination(child))
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    tracer = _Tracer(child, breakpoints or Breakpoints({}), folder_of_notes, note_end)
    os.write(release, b".")
    tracer.follow(child)
    return tracer.trace


@lru_cache(maxsize=None)
def is_available() -> bool:
    """It takes Linux 5.3 on x86-64 or AArch64, and the right to trace one's own children."""
    if not LINUX:
        return False
    pid = os.fork()
    if not pid:
        works = False
        try:
            works = os.devnull in traced(lambda: read(os.devnull), False, lambda: None).read()
        finally:
            os._exit(not works)
    return not os.waitpid(pid, 0)[1]


def _as_tracee(work: Callable[[], object], with_probes: bool, wait: int, release: int) -> NoReturn:
    try:
        os.close(release)
        if os.read(wait, 1):  # the tracer has taken hold
            calls.install_filter(with_probes)
            work()
    finally:
        os._exit(0)


def _pass_on_termination(child: int) -> None:
    with contextlib.suppress(OSError):
        os.kill(child, signal.SIGTERM)


class _Tracee:
    """A living process, which all its threads share."""

    def __init__(self, pid: int, process: Process) -> None:
        self.pid = pid
        self.process = process
        self.memory: int | None = None  # a descriptor
        self.folder: bytes | None = None

    def forget_memory(self) -> None:
        if self.memory is not None:
            os.close(self.memory)
        self.memory = None

    def peek(self, thread: int, address: int, size: int) -> bytes:
        if self.memory is None:
            self.memory = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
        return os.pread(self.memory, size, address)


class _Tracer:
    def __init__(
        self,
        first: int,
        breakpoints: Breakpoints,
        folder_of_notes: str | None,
        note_end: Callable[[Process], None] | None,
    ) -> None:
        self.trace = Trace()
        self.note_end = note_end
        self.breakpoints = breakpoints
        self.folder_of_notes = folder_of_notes
        self.tracees: dict[int, _Tracee] = {}  # by thread
        self.texts: dict[bytes, str] = {}  # so that each path is held once
        self.buffer = ctypes.create_string_buffer(_SYSCALL_INFO.size)
        self.ptrace = ctypes.CDLL(None, use_errno=True).ptrace
        self.ptrace.argtypes = ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p
        self.ptrace.restype = ctypes.c_long
        if self.ptrace(_SEIZE, first, None, _OPTIONS):
            raise OSError(ctypes.get_errno(), "ptrace was refused")
        self._meet(first)

    def follow(self, first: int) -> None:
        while first in self.tracees:
            thread, status = os.waitpid(-1, _ALL_CHILDREN)
            if os.WIFSTOPPED(status):
                self._resume(thread, status >> 16, os.WSTOPSIG(status))
            else:
                self._end(thread, -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))
        for tracee in self.tracees.values():
            self._take_notes(tracee)
        for stranger in os.listdir(self.folder_of_notes) if self.folder_of_notes else ():  # of another pid namespace
            notes.take(self.folder_of_notes or "", int(stranger))
            self.trace.is_complete = False

    def _take_notes(self, tracee: _Tracee) -> None:
        if self.folder_of_notes:
            opened, probed = notes.take(self.folder_of_notes, tracee.pid)
            tracee.process.reads.update(dict.fromkeys(map(sys.intern, opened), tracee.process.started))
            self.trace.probed |= probed

    def _resume(self, thread: int, event: int, number: int) -> None:
        try:
            tracee = self.tracees.get(thread) or self._meet(thread)
            if tracee and event == _SECCOMP:
                self._note_call(thread, tracee)
            elif tracee and event == _EXEC:
                self.breakpoints.forget(thread)
                self._note_program(tracee)
            elif not event and number == signal.SIGTRAP and self.breakpoints.step_over(thread, self.ptrace):
                number = 0
            elif event in _FORKS and not self.ptrace(_GET_EVENT_MESSAGE, thread, None, self.buffer):
                child = struct.unpack_from("=i", self.buffer)[0]
                if child not in self.tracees:  # now, while its parent is sure to live
                    self._meet(child)
        except PermissionError:  # a process that has changed its user
            self.trace.is_complete = False
        except (OSError, OverflowError):  # it has been killed, or its call names no file and will fail
            pass
        if event == _STOP and number != signal.SIGTRAP:  # stopped by a signal, and to stay so until SIGCONT
            self.ptrace(_LISTEN, thread, None, None)
        else:
            self.ptrace(_CONTINUE, thread, None, None if event else number)

    def _meet(self, thread: int) -> _Tracee | None:
        fields = dict(row.partition(":")[::2] for row in read(f"/proc/{thread}/status").splitlines())
        if fields.get("TracerPid", "").strip() != str(os.getpid()):  # it has come and gone already
            return None
        if tracee := self.tracees.get(int(fields["Tgid"])):
            tracee.process.has_threads = True
        else:
            parent = self.tracees.get(int(fields["PPid"]))
            tracee = _Tracee(thread, Process(parent.process if parent else None, time.perf_counter()))
            self.trace.processes.append(tracee.process)
        self.tracees[thread] = tracee
        return tracee

    def _end(self, thread: int, status: int) -> None:
        tracee = self.tracees.pop(thread, None)
        self.breakpoints.forget(thread)
        if tracee and tracee.pid == thread:
            tracee.forget_memory()
            self._take_notes(tracee)
            tracee.process.ended, tracee.process.status = time.perf_counter(), status
            try:
                if self.note_end:
                    self.note_end(tracee.process)
            except OSError:  # the disk is full
                self.trace.is_complete = False

    def _note_program(self, tracee: _Tracee) -> None:
        tracee.forget_memory()
        process, program = tracee.process, os.readlink(f"/proc/{tracee.pid}/exe")
        process.programs.append(program)
        process.reads.setdefault(program, time.perf_counter())
        if len(process.programs) == 1 and (output := os.readlink(f"/proc/{tracee.pid}/fd/1")).startswith("pipe:"):
            parent = read(f"/proc/{tracee.pid}/stat").rpartition(")")[2].split()[1]
            process.is_captured = output != os.readlink(f"/proc/{parent}/fd/1")

    def _note_call(self, thread: int, tracee: _Tracee) -> None:
        if self.ptrace(_GET_SYSCALL_INFO, thread, _SYSCALL_INFO.size, self.buffer) <= 0:
            return
        *arguments, index = _SYSCALL_INFO.unpack_from(self.buffer)
        call, process = calls.CALLS[index], tracee.process
        if call.action == "open":
            path, flags = self._path(thread, tracee, call, arguments), arguments[call.flags or 0]
            if flags & _WRITING:
                process.writes[path] = time.perf_counter()
            if not flags & (os.O_WRONLY | os.O_TRUNC) and path not in process.reads:
                process.reads[path] = time.perf_counter()
        elif call.action == "probe":
            self.trace.probed.add(self._path(thread, tracee, call, arguments))
        elif call.action in ("create", "link"):
            process.writes[self._path(thread, tracee, call, arguments)] = time.perf_counter()
        elif call.action == "execute":
            path = self._path(thread, tracee, call, arguments)
            self.trace.executed.add(path)
            process.reads.setdefault(path, time.perf_counter())
        elif call.action == "change_folder":
            tracee.folder = None
        elif call.action == "unreadable":
            self.trace.is_complete = False
        elif place := _socket_named(thread, tracee.peek(thread, arguments[1], min(arguments[2], _USUAL_PATH))):
            (self.trace.connected if call.action == "connect" else self.trace.bound).add(place)

    def _path(self, thread: int, tracee: _Tracee, call: calls.Call, arguments: list[int]) -> str:
        name, end, _ = tracee.peek(thread, arguments[call.path], _USUAL_PATH).partition(b"\0")
        if not end:
            name = tracee.peek(thread, arguments[call.path], _LONGEST_PATH).partition(b"\0")[0]
        if name[:1] != b"/":
            descriptor = _WORKING_FOLDER if call.folder is None else ctypes.c_int(arguments[call.folder]).value
            if descriptor != _WORKING_FOLDER:
                folder = os.readlink(b"/proc/%d/fd/%d" % (thread, descriptor))
            else:
                folder = tracee.folder = tracee.folder or os.readlink(b"/proc/%d/cwd" % thread)
            name = folder + b"/" + name
        return self.texts.get(name) or self.texts.setdefault(name, os.fsdecode(name))


def _socket_named(thread: int, address: bytes) -> str | None:
    family = int.from_bytes(address[:2], sys.byteorder)
    if family in (socket.AF_INET, socket.AF_INET6):
        return f"port {int.from_bytes(address[2:4], 'big')}"
    if family != socket.AF_UNIX:
        return None
    if address[2:3] == b"\0":  # an abstract socket
        return "@" + os.fsdecode(address[3:].rstrip(b"\0"))
    return os.path.join(os.readlink(f"/proc/{thread}/cwd"), os.fsdecode(address[2:].partition(b"\0")[0]))
