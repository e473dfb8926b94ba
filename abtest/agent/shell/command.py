"""Run and measure one shell line. Called in a keeper, whose descendants are all one arm's."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import re
import resource
import shutil
import signal
import tempfile
import time
from typing import IO, Any, Callable, Sequence

from ..protocol import CommandResult, Observation
from ..system import processes

OUTPUT_LIMIT = 64 << 20
LARGE_OUTPUT_LIMIT = 512 << 20  # a harness may list every sample that it took
_TAIL = 1 << 20
_AT_ONCE, _MOST_PASSED_ON = 640, 1 << 16  # bytes of a build's output in one message, and at one tick
_SLOW_TICK, _FAST_TICK = 0.25, 0.004

# A child inherits its parent's peak memory. So a small shell forks the command and leaves, and the
# command starts once it is this process's to wait for.
_DETACHED = '(read _ <&8; exec /bin/sh -c "$0" 8<&- 9>&-) & echo $! >&9'
_PLAIN_WORDS = re.compile(r"[\w./+-]+( +[\w./+=:,@-]+)*", re.ASCII)


Log = Callable[[str], object]


class _WakeUp:
    """On a busy core, this process must wait its turn before it can read the clock."""

    def __init__(self) -> None:
        self.preempted, self.queued = 0, 0.0

    def expect(self) -> None:
        """Call it just before going to sleep."""
        self.preempted = resource.getrusage(resource.RUSAGE_SELF).ru_nivcsw
        self.queued = processes.scheduled(os.getpid())[1]

    def delay(self) -> float:
        """Zero if it also lost the core while awake: that wait may have passed during the run."""
        queued = processes.scheduled(os.getpid())[1] - self.queued
        return queued if resource.getrusage(resource.RUSAGE_SELF).ru_nivcsw == self.preempted else 0


class _Watch:
    """What a timer does while the command runs."""

    def __init__(self, outputs: Sequence[IO[bytes]], timeout: float, wanted: Sequence[Observation], log: Log) -> None:
        self.outputs = outputs
        self.log = log
        self.deadline = time.monotonic() + timeout
        self.wanted = wanted
        self.parent = os.getppid()
        self.servers = processes.descendants() if "rss" in wanted else []
        self.group = 0
        self.limit = LARGE_OUTPUT_LIMIT if "large" in wanted else OUTPUT_LIMIT
        self.timed_out = self.overflowed = False
        self.runnable: list[int] = []
        self.server_memory = 0
        self.passed_on = 0  # bytes
        self.wake_up = _WakeUp()
        for pid in self.servers:
            processes.reset_peak_memory(pid)

    def tick(self, number: int = 0, frame: object = None) -> None:
        if os.getppid() != self.parent:
            raise SystemExit(0)
        if time.monotonic() > self.deadline:
            self.timed_out = True
            self.kill()
        self.look()
        if "log" in self.wanted:
            self.pass_on_output()
        self.schedule()
        self.wake_up.expect()

    def schedule(self) -> None:
        often = "threads" in self.wanted or self.servers
        # It repeats by itself too, since Python misses a signal that comes just before a blocking wait.
        signal.setitimer(signal.ITIMER_REAL, _FAST_TICK if often else _SLOW_TICK, _SLOW_TICK)

    def look(self) -> None:
        for output in self.outputs:
            if os.fstat(output.fileno()).st_size > self.limit:
                self.overflowed = True
                os.ftruncate(output.fileno(), 0)
                if "output" in self.wanted:  # its metric is lost, and it may never end
                    self.kill()
        if "threads" in self.wanted:
            self.runnable.append(processes.runnable())
        family = {child for pid in self.servers for child in processes.descendants(pid)}.union(self.servers)
        self.server_memory = max(self.server_memory, sum(map(processes.peak_memory, family)))

    def pass_on_output(self) -> None:
        """In short pieces, whose writing a kill cannot cut in two."""
        end = os.fstat(self.outputs[0].fileno()).st_size
        self.passed_on = max(min(self.passed_on, end), end - _MOST_PASSED_ON)
        while self.passed_on < end:
            new = os.pread(self.outputs[0].fileno(), _AT_ONCE, self.passed_on)
            self.log(new.decode(errors="replace"))
            self.passed_on += len(new) or end

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            if self.group:
                os.killpg(self.group, signal.SIGKILL)


def execute(line: str, env: dict[str, str], timeout: float, wanted: Sequence[Observation], log: Log) -> CommandResult:
    """The caller fills in what only it knows: the phase, the arm, what was left running, and the instructions."""
    with output_file() as out, output_file() as err:
        actions: list[tuple[Any, ...]] = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDWR, 0),
            (os.POSIX_SPAWN_DUP2, out.fileno() if "stdout" in wanted else 0, 1),
            (os.POSIX_SPAWN_DUP2, 1 if "merged" in wanted else err.fileno(), 2),
        ]
        watch = _Watch((out, err), timeout, wanted, log)
        signal.signal(signal.SIGALRM, watch.tick)
        cpu_before = processes.cpu_seconds() if "cpu" in wanted else 0
        program = _program(line, env)
        watch.schedule()
        try:
            start = time.perf_counter()
            if "rss" in wanted and processes.LINUX:
                watch.group, pid = _spawn_detached(line, env, actions)
            else:
                watch.group = pid = _spawn_line(line, program, env, actions)
            wall, running, queued = _await(pid, start, watch)
            may_have_had_helpers = processes.disowns_children(pid)
            _, status, usage = os.wait4(pid, 0)
            wall = wall or time.perf_counter() - start
        except BaseException:
            watch.kill()
            raise
        finally:
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            signal.setitimer(signal.ITIMER_REAL, 0)
        watch.look()
        may_have_had_helpers |= processes.reap()
        alone = not may_have_had_helpers and running > 0.99 * (usage.ru_utime + usage.ru_stime) - 1e-4
        keep = watch.limit if "output" in wanted else _TAIL if status or {"merged", "digests"} & set(wanted) else 0
        busy = sorted(filter(None, watch.runnable))
        return {
            "phase": "",
            "arm": 0,
            "left_running": False,
            "instructions": 0,
            "status": -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status),
            "timed_out": watch.timed_out,
            "overflowed": watch.limit if watch.overflowed else 0,
            "start": start,
            "wall": wall,
            # Other threads and processes of the run would have waits that are not known, and cause some.
            "queued": queued if alone else None,
            "cpu": processes.cpu_seconds() - cpu_before if "cpu" in wanted else usage.ru_utime + usage.ru_stime,
            "rss": usage.ru_maxrss * (1024 if processes.LINUX else 1) + watch.server_memory,
            # The median: a pipeline or a client and its server overlap now and then.
            "threads": busy[len(busy) // 2] if len(busy) >= 3 else 1,
            "stdout": _end_of(out, keep),
            "stderr": _end_of(err, keep),
            "digests": [_digest(file, env) for file in (out, err)] if "digests" in wanted else [None, None],
            "turn_times": [],
        }


def output_file() -> IO[bytes]:
    """In memory where that can be had, so that a full disk cannot cut the output short."""
    if not hasattr(os, "memfd_create"):
        return tempfile.TemporaryFile("a+b")
    descriptor = os.memfd_create("output")
    fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_APPEND)
    return open(descriptor, "a+b")


def _digest(file: IO[bytes], env: dict[str, str]) -> str:
    """Less the paths and the port, which differ from arm to arm."""
    file.seek(0)
    printed = file.read()
    for variable in ("PWD", "ABTEST_STATE", "ABTEST_PORT"):
        printed = printed.replace(os.fsencode(env.get(variable, "")), b"")
    return hashlib.sha256(printed).hexdigest()[:16]


def _await(pid: int, start: float, watch: _Watch) -> tuple[float, float, float]:
    """The seconds until its end is seen, and those that its first thread spent on a core and waiting; or zeros.

    The wait includes this process's own to see the end.
    """
    if not processes.LINUX:
        return 0, 0, 0
    watch.wake_up.expect()
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    wall = time.perf_counter() - start
    late = watch.wake_up.delay()
    running, queued = processes.scheduled(pid)
    return wall, running, queued + max(0, min(late, wall - running - queued))


def is_plain(line: str) -> bool:
    """It is one command of plain words, which needs no shell."""
    return bool(_PLAIN_WORDS.fullmatch(line.strip()))


def _program(line: str, env: dict[str, str]) -> str | None:
    """What a line of plain words runs. Starting a shell for it would add a millisecond to every sample."""
    return shutil.which(line.split()[0], path=env.get("PATH", "")) if is_plain(line) else None


def _spawn_line(line: str, program: str | None, env: dict[str, str], actions: list[tuple[Any, ...]]) -> int:
    if program:
        with contextlib.suppress(OSError):  # the shell runs a script that has no #!, or says what is wrong
            return _spawn(program, line.split(), env, actions)
    return _spawn("/bin/sh", ["sh", "-c", line], env, actions)


def _spawn(program: str, arguments: list[str], env: dict[str, str], actions: list[tuple[Any, ...]]) -> int:
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    return os.posix_spawn(program, arguments, env, file_actions=actions, setpgroup=0, setsigdef=ignored_by_python)


def _spawn_detached(line: str, env: dict[str, str], actions: list[tuple[Any, ...]]) -> tuple[int, int]:
    wait, release = os.pipe()
    hear, tell = os.pipe()
    # By way of high numbers, since a pipe's end may itself be 8 or 9.
    moves = [(os.POSIX_SPAWN_DUP2, a, b) for a, b in ((wait, 200), (tell, 201), (200, 8), (201, 9))]
    closes = [(os.POSIX_SPAWN_CLOSE, 200), (os.POSIX_SPAWN_CLOSE, 201)]
    try:
        shell = _spawn("/bin/sh", ["sh", "-c", _DETACHED, line], env, [*actions, *moves, *closes])
        os.waitpid(shell, 0)
        return shell, int(os.read(hear, 32))
    finally:
        for end in (wait, release, hear, tell):
            os.close(end)


def _end_of(file: IO[bytes], size: int) -> str:
    if not size:
        return ""
    file.seek(max(0, os.fstat(file.fileno()).st_size - size))
    return file.read().decode(errors="replace")
