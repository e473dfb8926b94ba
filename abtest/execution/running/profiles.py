"""Gather the evidence on two builds, in trials of their own. What cannot be had is named, and the rest goes on."""

import base64
import os
import re
import shutil
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

from pydantic import TypeAdapter

from abtest.agent import protocol
from abtest.agent.cache import blobs
from abtest.errors import AbtestError, DiskFull, Untestable
from abtest.evidence import Code, Counted, Evidence, Samples
from abtest.execution.building.builder import Builder
from abtest.execution.jobs import ProfileJob, TrialJob
from abtest.execution.running import parts
from abtest.execution.running.trials import Trials
from abtest.explaining import explain
from abtest.model import BUILT_IN_METRICS, CPU, Arm
from abtest.progress import Profiling

# Seconds an arm in each trial of a cycle of layouts. A further cycle is run only while the picture is unclear.
_CYCLES, _CYCLE = (0.4, 1.0, 2.0), 4
_SHARE_FOR_SAMPLING, _LONGEST_SAMPLING = 0.4, 45  # of a job's seconds; seconds
_COUNTER_SECONDS = 0.2
_TURNS_COUNTED = 10
# callgrind's simulation is so many times slower, and each arm runs twice.
_TIMES_SLOWER, _LONGEST_COUNTED = 100, 2.0
_TOOLS = {
    "perf": "perf is missing, so no time is shown by function. Debian has it in linux-perf.",
    "valgrind": "valgrind is missing, so instructions, calls and misses are not counted. Debian has it in valgrind.",
    "objdump": "binutils is missing, so names are not demangled and no code is compared. Debian has it in binutils.",
}
_OF_VALGRIND = r"--\d+-- warning: .*"
_PERF_REFUSED = "If it was refused, run `sudo sysctl kernel.perf_event_paranoid=2` on the measuring machine."
_NO_SPY = (
    "Python's own functions are not shown, since py-spy cannot be used. "
    "It needs Linux, the right to ptrace, and a Python without -I, -E or -S."
)


def counters(csv: str) -> dict[str, float | None]:
    """From `perf stat -x,`: value, unit, event, and more. None for an event that the machine lacks."""
    found: dict[str, float | None] = {}
    for row in (line.split(",") for line in csv.splitlines() if not line.startswith("#")):
        if len(row) >= 3 and row[2]:
            # `cycles:u` where only user space may be counted; `cpu_core/cycles/u` on hybrid processors.
            event = re.sub(r"^\w+/|[:/]\w*/?$", "", row[2])
            if row[0] == "<not supported>":
                found.setdefault(event, None)
            else:  # "<not counted>" is a process that never ran
                found[event] = (found.get(event) or 0) + (0 if row[0].startswith("<") else float(row[0]))
    return found


class Gathering:
    def __init__(self, trials: Trials, builder: Builder, present: list[str], job: ProfileJob) -> None:
        self.trials = trials
        self.session = trials.session
        self.builder = builder
        self.job = job
        self.missing = [text for tool, text in _TOOLS.items() if tool not in present]
        self.present = present
        self.builds = list(job.builds)
        self.padded = job.padded
        self.with_perf = "perf" in present
        self.py_spy: str | None = None
        self.deadline = 0.0

    def evidence(self) -> Evidence:
        code = self.session.call(protocol.CompareCode(*(build.key for build in self.builds)))
        before, after = self.builds
        if code["python_files"] and before.binaries == after.binaries:
            with self._trying(_NO_SPY):
                self.py_spy = self._sent_py_spy()
        # Another link could undo an effect of placement, and another setting has no changed lines to show.
        elif (before.binaries or after.binaries) and not (self.job.effect.placement or after.setting):
            self._add_debug_information()
        self.builder.listener(Profiling(self.job.scenario.name, self.job.subject))
        self.deadline = time.monotonic() + self.job.seconds
        found = self._sampled()
        if self.with_perf:
            with self._trying("The machine's counters could not be read."):
                found = replace(found, counters=self._counters())
        if "valgrind" in self.present:
            with self._trying("Instructions, calls and misses could not be counted."):
                found = self._with_work(found)
        return replace(found, missing=self.missing)

    @contextmanager
    def _trying(self, otherwise: str) -> Iterator[None]:
        try:
            yield
        except DiskFull:
            raise
        except AbtestError as error:
            self.missing.append(f"{otherwise} {' '.join(re.sub(_OF_VALGRIND, '', error.cause).split())[:400]}")

    def _sent_py_spy(self) -> str:
        path = shutil.which("py-spy", path=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]))
        if path is None:
            raise AbtestError("Install it with `pip install py-spy`.")
        content = Path(path).read_bytes()
        name = blobs.name_of(content)
        if self.session.call(protocol.FindMissingBlobs([name])):
            self.session.call(protocol.PutBlobs({name: base64.b64encode(content).decode()}))
        return name

    def _add_debug_information(self) -> None:
        without = "Lines and inlined functions are shown only as far as the build's own debug information goes."
        with self._trying(f"{without} With more of it, the"):
            builds = self.builder.with_debug_information(self.job.trees, self.job.subject)
            for measured, build in zip(self.builds, builds, strict=True):
                if not self.session.call(protocol.HaveSameCode(measured.key, build.key)):
                    raise AbtestError("compiler made other code than was measured.")
            self.builds = builds

    def _trial(self, number: int, counting: bool = False) -> TrialJob:
        job, seed = self.job, self.job.seed + number
        scenario = replace(parts.as_run(job.scenario.only([job.metric])), metrics=(CPU,))
        if counting:
            # A trial has several commands, but the first that times out ends it.
            timeout = min(
                _TIMES_SLOWER * scenario.timeout, max(self.deadline - time.monotonic(), self.job.seconds / 2) / 2
            )
            scenario = replace(scenario, metrics=(BUILT_IN_METRICS["instructions"],), timeout=timeout)
        arms = tuple(Arm(build, seed if self.padded else None) for build in self.builds)
        cycle = job.seed + number // _CYCLE, number % _CYCLE
        return TrialJob(scenario, arms, job.cpus, seed, padded=self.padded, cycle=cycle, in_detail=counting)

    @contextmanager
    def _warm(self, number: int) -> Iterator[None]:
        with self.trials.opened(self._trial(number)):
            for arm in (0, 1):
                self.session.call(protocol.WarmUp(arm))
            yield
            self.session.call(protocol.CloseTrial())

    def _sampled(self) -> Evidence:
        trials: list[tuple[Samples, Samples]] = []
        deadline = time.monotonic() + min(_SHARE_FOR_SAMPLING * self.job.seconds, _LONGEST_SAMPLING)
        for seconds in _CYCLES:
            for _ in range(_CYCLE):
                if len(trials) < _CYCLE or time.monotonic() < deadline:
                    trials.append(self._sampled_trial(len(trials), seconds))
            found = Evidence(trials, is_python=bool(self.py_spy))
            if self.job.metric.counts_work or explain.is_clear(
                explain.times_of(found, self.job.metric, self.job.effect)
            ):
                break
        return found

    def _sampled_trial(self, number: int, seconds: float) -> tuple[Samples, Samples]:
        """The first shows whether perf and py-spy work here."""
        try:
            with self._warm(number):
                reply = self.session.call(
                    protocol.SampleRounds(seconds, self.job.pause_idle, self.with_perf, self.py_spy)
                )
            return TypeAdapter(tuple[Samples, Samples]).validate_python(reply)
        except protocol.CannotMove:
            self.padded = ()
        except AbtestError as error:
            complaint = re.search(r"(perf failed|py-spy saw).*", error.cause, re.DOTALL)
            if number or isinstance(error, Untestable) or not complaint:
                raise
            if complaint[1] == "perf failed":
                self.with_perf = False
                self.missing.append(f"No time is shown by function: {complaint[0]} {_PERF_REFUSED}")
            else:
                self.py_spy = None
                self.missing.append(f"{_NO_SPY} {complaint[0]}")
        return self._sampled_trial(number, seconds)

    def _counters(self) -> dict[str, tuple[float, float] | None]:
        with self._warm(0):
            runs, texts = self.session.call(protocol.CountEvents(_COUNTER_SECONDS, self.job.pause_idle))
        before, after = map(counters, texts)
        pairs = {event: (count, after.get(event)) for event, count in before.items()}
        return {event: None if a is None or b is None else (a / runs, b / runs) for event, (a, b) in pairs.items()}

    def _with_work(self, found: Evidence) -> Evidence:
        seconds = max(median(arm.cpu) for arm in found.trials[0])
        if seconds > _LONGEST_COUNTED:
            raise AbtestError(f"Under callgrind a run of {seconds:.0f} s would take too long. Give it less work.")
        turns = _TURNS_COUNTED if self.job.scenario.resident else 1
        code = {}
        with self.trials.opened(self._trial(0, counting=True)):
            before, after = (
                Counted(**self.session.call(protocol.CountWork(arm, turns, found.is_python))) for arm in (0, 1)
            )
            if "objdump" in self.present and not found.is_python:
                names = explain.functions_that_matter(
                    explain.times_of(found, self.job.metric, self.job.effect), (before, after)
                )
                old, new = (self.session.call(protocol.DescribeCode(arm, names)) for arm in (0, 1))
                code = {name: (Code(**old[name]), Code(**new[name])) for name in names}
            self.session.call(protocol.CloseTrial())
        return replace(found, counted=(before, after), code=code)
