"""One traced run of one end of the series, from its template to its teardown: what does the scenario really do?"""

from __future__ import annotations

import hashlib
import os
import re
import signal
import time
from typing import Iterable

from ..cache import pieces
from ..protocol import CommandFailed, Inspect, Inspected, InspectedRun
from ..tracing import outside
from ..tracing.trace import Process, Trace, is_of_the_kernel
from . import own_code
from .stage import Stage

_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)
_OF_THE_SYSTEM = ("/usr/lib", "/usr/bin/", "/usr/share/", "/lib", "/bin/")
# The C library asks these for names and users, and writes its log there.
_SERVICES = re.compile(r"/nscd/|^/dev/log$|/systemd/(userdb|journal|resolve)/|^port (0|53)$")
# These variables differ from one shell to the next, and say nothing of a workload.
_OF_THE_SHELL = re.compile(r"_|(OLD)?PWD|SHLVL|LINES|COLUMNS|WINDOWID|(SSH|TMUX|XDG_SESSION|TERM_SESSION)\w*")


def inspect(stage: Stage, request: Inspect) -> InspectedRun:
    """The trial must have one traced arm, and is closed by this."""
    (arm,) = stage.arms
    start = time.perf_counter()
    warm_up = stage.warm_up(0)
    if warm_up["run"]["status"]:
        raise CommandFailed(warm_up["run"])
    end = time.perf_counter()
    try:
        stage.tear_down()
        trace = arm.keeper.end()
        if trace is None:
            return {"run": warm_up["run"], "found": None}
        traced = _TracedRun(stage, trace, request)
        running = [process for process in trace.processes if process.ended > start and process.started < end]
        ended = [process for process in running if process.ended < end]
        found: Inspected = {
            "stranger": traced.stranger(),
            "omitted": traced.omitted(),
            "missed_by_run": sorted(traced.missed()),
            "missed_by_build": arm.artifacts.missed,
            "crashed": sorted({_described(process) for process in ended if -process.status in _CRASHES}),
            "failed": sorted({_described(process) for process in ended if traced.is_own_failure(process)}),
            "uses_threads": warm_up["run"]["threads"] > 1 or any(process.has_threads for process in running),
            "has_state": warm_up["servers"] or bool(traced.other_servers()) or _leaves_a_file(running, start, end),
            "reads_seed": traced.names(b"ABTEST_SEED"),
            "uses_changed_files": traced.uses_changed_files(),
            "uses_changes": bool(traced.own & traced.ends[0].other_content(traced.ends[1])),
            "other_servers": traced.other_servers(),
            "surroundings": traced.surroundings(),
            "unused_binaries": traced.unused_binaries(),
        }
        return {"run": warm_up["run"], "found": found}
    finally:
        stage.abort()


class _TracedRun:
    def __init__(self, stage: Stage, trace: Trace, request: Inspect) -> None:
        self.stage = stage
        self.trace = trace
        self.arm = stage.arms[0]
        self.ends = self.arm.artifacts, stage.artifacts(request.other)
        self.absent = request.absent
        read = set(map(outside.source_of, trace.read()))
        self.opened = {real for real in map(trace.real, read) if os.path.isfile(real) and not is_of_the_kernel(real)}
        self.own = self._in_the_arm(self.opened)

    def _in_the_arm(self, paths: Iterable[str]) -> set[str]:
        return {inside for path in paths if (inside := self.trace.below(self.arm.folder, path))}

    def stranger(self) -> str | None:
        """A scenario may copy the arm's files to its own folder, and use them there."""
        homes = (self.arm.folder + "/", self.arm.state + "/", self.stage.area.files + "/")
        elsewhere = [path for path in self.opened if not path.startswith(homes)]
        return own_code.copy_among(elsewhere, self.own, self.ends, self.stage.scenario["checkout"])

    def omitted(self) -> str | None:
        """A file that the run looked for, that differs between the built trees, and that `artifacts` leaves out."""
        one, other = (end.omitted for end in self.ends)
        sought = self._in_the_arm(self.trace.read() | self.trace.probed)
        return next((path for path in sorted(sought) if path in one and one[path] != other.get(path)), None)

    def missed(self) -> set[str]:
        """The absent files that the run looked for, by name or by listing their folder."""
        listed = self._in_the_arm(self.trace.read())
        in_listed = {path for path in self.absent if (os.path.dirname(path) or None) in listed}
        return self.trace.sought(self.arm.folder, self.absent) | in_listed

    def is_own_failure(self, process: Process) -> bool:
        """A program that loses its reader, as before `| head`, has not failed."""
        is_own = any(program.startswith(self.arm.folder + "/") for program in process.programs)
        return is_own and process.status not in (0, -signal.SIGPIPE)

    def names(self, word: bytes) -> bool:
        """Reading a variable takes no system call. But its name has to be in some program or script."""
        files = (path for path in self.opened if not path.startswith(_OF_THE_SYSTEM) and os.access(path, os.R_OK))
        return any(pieces.contain(pieces.of(path), word) for path in files)

    def uses_changed_files(self) -> bool:
        """Other than binaries."""
        return bool((self.own & self.ends[0].other_content(self.ends[1])) - self.ends[0].links.keys())

    def unused_binaries(self) -> list[str]:
        return sorted((self.ends[0].other_content(self.ends[1]) & self.ends[0].links.keys()) - self.own)

    def other_servers(self) -> list[str]:
        """Sockets that the scenario connected to, and that none of its own processes had opened."""
        bound = {self.trace.real(place) if place.startswith("/") else place for place in self.trace.bound}
        found = []
        for place in sorted(place for place in self.trace.connected if not _SERVICES.search(place)):
            if place.startswith("/"):
                is_foreign = os.path.exists(place) and self.trace.real(place) not in bound
            else:  # port 0 asks the system for any free one
                is_foreign = place not in bound and not (place.startswith("port") and "port 0" in bound)
            found += [place] if is_foreign else []
        return found

    def surroundings(self) -> str:
        """A digest of the variables and the outside files that the cost may depend on. An image stands for its own."""
        area = self.stage.area
        if area.is_contained:
            return ""
        own = area.root, area.scratch
        files = outside.used(self.trace, own, self.arm.env.get("PATH", "")) - outside.written(self.trace, own)
        variables = {name: value for name, value in os.environ.items() if not _OF_THE_SHELL.fullmatch(name)}
        both = sorted(outside.stamps(files).items()), sorted(variables.items())
        return hashlib.sha256(ascii(both).encode()).hexdigest()[:32]


def _described(process: Process) -> str:
    name = process.name or "a process"
    return f"{name} was killed by signal {-process.status}" if process.status < 0 else f"{name} failed"


def _leaves_a_file(running: list[Process], start: float, end: float) -> bool:
    """Then a later run may cost something else than the first."""
    written = {path for process in running for path, when in process.writes.items() if start < when < end}
    return any(os.path.isfile(path) and not is_of_the_kernel(path) and "/__pycache__/" not in path for path in written)
