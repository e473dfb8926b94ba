"""A process that starts one arm's commands, and so has exactly that arm's processes below it."""

from __future__ import annotations

import contextlib
import io
import json
import os
import pickle
import signal
import tempfile
import traceback
from multiprocessing.connection import Connection, Pipe
from typing import Any, Callable, Literal, NoReturn, Sequence

from ..protocol import CommandResult, Observation
from ..system import processes
from ..system.fence import Fence
from ..tracing import notes, tracer
from ..tracing.breakpoints import Breakpoints
from ..tracing.trace import Process, Trace
from . import command
from .idling import Idling, outlived

Question = Literal[
    "fix_addresses",
    "allow_inspection",
    "pin",
    "last_words",
    "set_variables",
    "arm_cpu",
    "cpu",
    "affinity",
    "servers",
    "count_idle_cpu",
    "idle_cpu",
    "pause",
    "resume",
]
Tracing = Literal["with probes", "without probes"]
# A helper may take this share of a run's time to notice that the run is over.
_GRACE = 0.25
_ends: set[Connection] = set()


class _PlainData(pickle.Unpickler):
    """A keeper is inside its commands' fence, so nothing that it sends may make the agent run code."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"A keeper has sent {module}.{name}, which is not plain data.")


class Keeper:
    def __init__(
        self,
        folder: str,
        env: dict[str, str],
        cpus: Sequence[int],
        temp: str,
        fence: Fence | None = None,
        tracing: Tracing | None = None,
        breakpoints: Breakpoints | None = None,
        note_end: Callable[[Process], None] | None = None,
    ) -> None:
        """With `tracing`, and where the system allows it, `end` returns a trace of all that the commands did."""
        self.channel, theirs = Pipe()
        self._trace = command.output_file() if tracing and tracer.is_available() else None
        _ends.add(self.channel)
        self.pid = os.fork()
        if self.pid == 0:
            try:
                for end in _ends:  # else a keeper would not notice that the agent is gone
                    end.close()
                tempfile.tempdir = temp

                def keep() -> None:
                    if fence:
                        _enter(fence, theirs, is_traced=self._trace is not None)
                    _keep(theirs, folder, env, cpus)

                if self._trace:
                    settings = tracing == "with probes", theirs.close, breakpoints, env.get(notes.VARIABLE), note_end
                    pickle.dump(tracer.traced(keep, *settings), self._trace)
                    self._trace.flush()
                else:
                    keep()
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(0)
        theirs.close()

    def start(self, line: str, timeout: float, wanted: Sequence[Observation] = (), **env: str) -> None:
        self.channel.send(("run", (line, timeout, wanted, env)))

    def processes(self) -> list[int]:
        """Those of the commands. Under a tracer, the first descendant is the keeper itself."""
        return processes.descendants(self.pid)[1 if self._trace else 0 :]

    def is_done(self) -> bool:
        return self.channel.poll()

    def finish(self) -> CommandResult:
        """What a build prints meanwhile goes on to abtest, ahead of the reply that it waits for."""
        answer: CommandResult | str = self._receive()
        while isinstance(answer, str):
            os.write(1, json.dumps({"printed": answer}).encode() + b"\n")
            answer = self._receive()
        return answer

    def run(self, line: str, timeout: float, wanted: Sequence[Observation] = (), **env: str) -> CommandResult:
        self.start(line, timeout, wanted, **env)
        return self.finish()

    def ask(self, question: Question, *arguments: Any) -> Any:
        self.channel.send((question, arguments))
        return self._receive()

    def _receive(self) -> Any:
        return _PlainData(io.BytesIO(self.channel.recv_bytes())).load()

    def end(self) -> Trace | None:
        """Interrupt what runs, run the last words if any were left, and kill all that remains."""
        if self.channel.closed:
            return None
        _ends.discard(self.channel)
        with contextlib.suppress(OSError):
            os.kill(self.pid, signal.SIGTERM)
        self.channel.close()  # Python misses a signal that comes just before a blocking read
        with contextlib.suppress(OSError):
            os.waitpid(self.pid, 0)
        if self._trace is None:
            return None
        with self._trace as file:
            if not file.seek(0, os.SEEK_END):  # the tracer was killed
                return None
            file.seek(0)
            trace: Trace = pickle.load(file)
        del trace.processes[0]  # the keeper itself
        return trace if trace.is_complete else None


def _enter(fence: Fence, channel: Connection, is_traced: bool) -> None:
    """Commands must not reach the keeper that times them. A traced one stays open to its tracer, and so to them.

    It therefore gives up all that it has inherited from the agent, whose requests and replies are in pipes.
    """
    fence()
    processes.allow_inspection(is_traced)
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - {2, channel.fileno(), nothing}:
        os.dup2(nothing, descriptor, inheritable=False)  # not closed, since Python's objects still hold these numbers


def _keep(channel: Connection, folder: str, env: dict[str, str], cpus: Sequence[int]) -> None:
    processes.adopt_orphans()
    os.chdir(folder)
    processes.pin(cpus)
    last_words: list[str] = []
    idling = Idling()

    def run(line: str, timeout: float, wanted: Sequence[Observation], extra: dict[str, str]) -> CommandResult:
        known = processes.children(os.getpid()) if "leftovers" in wanted else []
        with idling.interrupted():
            outcome = command.execute(line, {**env, "PWD": folder, **extra}, timeout, wanted, channel.send)
        outcome["left_running"] = "leftovers" in wanted and outlived(known, _GRACE * outcome["wall"])
        return outcome

    def leave(*lines: str) -> None:
        last_words[:] = lines

    answers: dict[str, Callable[..., Any]] = {
        "run": run,
        "fix_addresses": processes.fix_addresses,
        "allow_inspection": processes.allow_inspection,
        "pin": processes.pin,
        "last_words": leave,
        "set_variables": env.update,
        "arm_cpu": processes.cpu_seconds,
        "cpu": lambda: processes.cpu_seconds() + sum(os.times()[:2]),
        "affinity": processes.allowed_cores,
        "servers": processes.descendants,
        "count_idle_cpu": idling.start_counting,
        "idle_cpu": lambda: idling.seconds,
        "pause": idling.pause,
        "resume": idling.resume,
    }
    try:
        try:
            with contextlib.suppress(EOFError, ConnectionError):
                while True:
                    question, arguments = channel.recv()
                    channel.send(answers[question](*arguments))
        finally:  # the signal may come just after the channel has closed, and must not cut the rest short
            signal.signal(signal.SIGTERM, lambda *_: None)
    finally:
        idling.resume()
        try:
            for line in last_words:
                run(line, 5, (), {})
        finally:
            processes.kill_descendants()
