"""The arms' harnesses go through their benchmarks side by side, and take short turns at each.

A turn driver inside each harness talks to the agent through the two pipes in `$ABTEST_TURNS`. When it comes to a
benchmark, it sends its process id and the benchmark's name. It then reads three numbers: `iterations`,
`on_one_core` and `keeps_its_thread`, as `TakeTurns` has them. It runs the iterations in the harness's own loop, and
answers with the fields of `_Answer`. This goes on until it is asked for none.

Each driver has a stopwatch, which takes the wait for the core off every span that the harness times. That wait is the
time that the process spent without a core, but no more than the kernel has counted for the thread, so that a sleep
stays in. A thread that never left its core has not slept, so whatever it lacks was taken by the host. The kernel is
asked only where a wait could fit, since asking takes longer than some spans do.
"""

from __future__ import annotations

import contextlib
import os
import select
import time
from typing import Iterator, NamedTuple

from ..protocol import CommandFailed, StartHarnesses, TakeTurns, TurnsBroken, TurnTaken
from ..shell import pipelines
from ..system import processes
from .arms import PlacedArm
from .stage import Stage
from .turns import on_cores

# Whenever the agent wakes, the kernel chooses anew which of the arms that share its core is to run.
_SLICE_SECONDS = 0.0007
_GO_ON = TakeTurns([], iterations=0, on_one_core=False)
_LONGEST_ANSWER = 1 << 16
_NO_TIMEOUT = 1e9  # for the keeper, since the waits here have their own


class _Answer(NamedTuple):
    """The times are seconds, from just before the call of the benchmark until just after it."""

    thread_cpu: float
    cpu: float  # of the whole process
    call: float  # by the stopwatch
    timed: float  # the part of that which the harness has timed
    printed: str


class _Harness:
    def __init__(self, arm: PlacedArm, number: int, line: str) -> None:
        self.arm = arm
        self.number = number
        self.pid = 0  # while it waits at a benchmark
        self.has_ended = False
        self._asked_at = self._cpu_when_asked = 0.0
        folder = arm.state + ".harness"
        paths = [os.path.join(folder, name) for name in ("requests", "answers")]
        if not os.path.isdir(folder):
            os.mkdir(folder)
            for path in paths:
                os.mkfifo(path)
        # Open both ways, so that neither end ever waits for the other to open it.
        self.requests, self.answers = (os.open(path, os.O_RDWR) for path in paths)
        arm.keeper.start(pipelines.strict(line), _NO_TIMEOUT, ABTEST_TURNS=folder)

    def ask(self, request: TakeTurns) -> None:
        self._asked_at, self._cpu_when_asked = time.perf_counter(), processes.own_cpu_seconds(self.pid)
        os.write(self.requests, b"%d %d %d\n" % (request.iterations, request.on_one_core, request.keeps_its_thread))

    def has_news(self, seconds: float) -> bool:
        return bool(self._ready(seconds))

    def _ready(self, seconds: float) -> list[int]:
        return select.select([self.answers, self.arm.keeper.channel.fileno()], [], [], seconds)[0]

    def next_benchmark(self, timeout: float) -> str | None:
        line = "" if self.has_ended else self._line(timeout)
        if self.has_ended:
            return None
        pid, _, name = line.partition(" ")
        if pid not in map(str, self.arm.keeper.processes()):
            raise TurnsBroken
        self.pid = int(pid)
        return name

    def turn(self, timeout: float) -> TurnTaken:
        """The one that it was last asked for."""
        try:
            *times, printed = self._line(timeout).split(" ", len(_Answer._fields) - 1)
            answer = _Answer._make([*map(float, times), printed])
        except (ValueError, TypeError):
            raise TurnsBroken from None
        around_the_call = processes.own_cpu_seconds(self.pid) - self._cpu_when_asked - answer.cpu
        return {
            "start": self._asked_at,
            "seconds": answer.call + max(0, around_the_call),
            "call": answer.call,
            "timed": answer.timed,
            "cpu": answer.cpu,
            "in_one_thread": answer.thread_cpu / max(answer.call, answer.cpu, 1e-9),
            "printed": answer.printed,
        }

    def _line(self, timeout: float) -> str:
        """Empty if the harness has ended instead."""
        ready = self._ready(timeout)
        if self.answers in ready:
            line, *rest = os.read(self.answers, _LONGEST_ANSWER).decode(errors="replace").split("\n")
            if rest == [""]:
                return line
        elif ready:
            self.has_ended = True
            if self.arm.keeper.finish()["status"]:
                raise TurnsBroken(self.number)
            return ""
        raise TurnsBroken

    def keep_to(self, cpus: list[int]) -> None:
        for thread in processes.threads(self.pid):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(thread, cpus)

    def close(self) -> None:
        os.close(self.requests)
        os.close(self.answers)


class HarnessTurns:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._harnesses: list[_Harness] = []
        self._timeout = 0.0

    def start(self, request: StartHarnesses) -> None:
        self._close()
        self._timeout = request.timeout
        with self._closing_the_trial_on_failure():
            for number, line in enumerate(request.lines):
                self._harnesses.append(_Harness(self._stage.prepared(number), number, line))

    def next_benchmark(self) -> str | None:
        """Where the harnesses have their benchmarks in different orders, those that do not meet are passed over."""
        harnesses = self._harnesses
        with self._closing_the_trial_on_failure():
            while not all(harness.has_ended for harness in harnesses):
                for harness in (harness for harness in harnesses if harness.pid):
                    harness.ask(_GO_ON)
                    harness.pid = 0
                first, *others = (harness.next_benchmark(self._timeout) for harness in harnesses)
                if first is not None and all(name == first for name in others):
                    return first
            for harness in harnesses:
                self._stage.check(harness.number)
        self._close()
        return None

    def take(self, request: TakeTurns) -> list[list[TurnTaken]]:
        cpus = self._stage.cpus[-1:] if request.on_one_core else self._stage.cpus
        rows: list[list[TurnTaken]] = [[] for _ in self._harnesses]
        with self._closing_the_trial_on_failure(), on_cores(cpus):
            for harness in self._harnesses:
                harness.keep_to(cpus)
            for numbers in request.order:
                harnesses = [self._harnesses[number] for number in numbers]
                if request.at_once:
                    turns = self._at_once(harnesses, request)
                else:
                    turns = [self._alone(harness, request) for harness in harnesses]
                for number, turn in zip(numbers, turns):
                    rows[number].append(turn)
            for harness in self._harnesses:
                harness.keep_to(self._stage.cpus)
        return rows

    def _alone(self, harness: _Harness, request: TakeTurns) -> TurnTaken:
        harness.ask(request)
        return harness.turn(self._stage.scenario["timeout"])

    def _at_once(self, harnesses: list[_Harness], request: TakeTurns) -> list[TurnTaken]:
        start, timeout = time.perf_counter(), len(harnesses) * self._stage.scenario["timeout"]
        for harness in harnesses:
            harness.ask(request)
        for harness in harnesses:
            while not harness.has_news(_SLICE_SECONDS) and time.perf_counter() < start + timeout:
                pass
        return [harness.turn(0) for harness in harnesses]

    @contextlib.contextmanager
    def _closing_the_trial_on_failure(self) -> Iterator[None]:
        """A keeper that is busy with a harness could not be asked to close it."""
        try:
            yield
        except (TurnsBroken, CommandFailed) as failure:
            self._stage.abort()
            self._close()
            raise TurnsBroken(failure.result["arm"]) if isinstance(failure, CommandFailed) else failure from None

    def _close(self) -> None:
        while self._harnesses:
            self._harnesses.pop().close()
