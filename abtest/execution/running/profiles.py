"""Profile two arms in runs of their own, and set the results side by side."""

import collections
import re
import time
from collections import defaultdict
from dataclasses import replace
from statistics import median
from typing import Literal

from abtest.agent import protocol
from abtest.execution.jobs import ProfileJob, TrialJob
from abtest.execution.running.trials import Trials
from abtest.model import Arm
from abtest.result import Counter, FunctionShare, Profile
from abtest.runners.session import Session

_SAMPLES_WANTED = 10_000
_SECONDS = 45
_BURST_SECONDS = 0.5
_COUNTER_RUNS = 5
_FUNCTIONS_KEPT = 50


def samples(report: str) -> collections.Counter[tuple[str, str]]:
    """From `perf report -t TAB -F sample,dso,sym`: samples by function and binary."""
    found: collections.Counter[tuple[str, str]] = collections.Counter()
    for count, binary, name in re.findall(r"^ *(\d+) *\t(.*?) *\t\[.\] (.*?)\s*$", report, re.MULTILINE):
        # gcc's clones of a function, such as f.part.0, come and go with small edits.
        function = (
            "(no symbol)"
            if re.fullmatch(r"(0x)?[0-9a-f]{8,}", name)
            else re.sub(r"\.(part|isra|constprop)\.\d+", "", name)
        )
        found[function, binary] += int(count)
    return found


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


def take(trials: Trials, session: Session, job: ProfileJob) -> Profile:
    def observe(index: int, tool: Literal["record", "stat"]) -> list[str]:
        return session.call(protocol.ProfileArm(index, tool, repeats))

    # Under valgrind, the profile would be valgrind's.
    plain = tuple(metric for metric in job.scenario.metrics if metric.printed or metric.name != "instructions")
    trial = TrialJob(replace(job.scenario, metrics=plain), (Arm(job.before), Arm(job.after)), job.cpus, job.seed)
    tallies: list[collections.Counter[tuple[str, str]]] = [collections.Counter(), collections.Counter()]
    counts: list[dict[str, list[float | None]]] = [defaultdict(list), defaultdict(list)]
    with trials.opened(trial):
        wall = max(session.call(protocol.WarmUp(index))["run"]["wall"] for index in (0, 1))
        # perf takes long to start. `prepare` would be profiled too, if it came between repeats.
        repeats = 1 if job.scenario.prepare else max(1, int(_BURST_SECONDS / wall))
        deadline = time.monotonic() + _SECONDS
        for turn in range(1000):
            for index in (0, 1) if turn % 2 else (1, 0):
                if turn < _COUNTER_RUNS:
                    for event, count in counters("\n".join(observe(index, "stat"))).items():
                        counts[index][event].append(count and count / repeats)
                tallies[index] += samples("\n".join(observe(index, "record")))
            if min(tally.total() for tally in tallies) >= _SAMPLES_WANTED or time.monotonic() > deadline:
                break
        session.call(protocol.CloseTrial())
    before, after = tallies
    functions = [
        FunctionShare(*key, 100 * before[key] / max(1, before.total()), 100 * after[key] / max(1, after.total()))
        for key in sorted(before.keys() | after.keys())
    ]
    missing = [event for event in counts[0] if None in counts[0][event] + counts[1][event]]
    return Profile(
        job.subject,
        sorted(functions, key=lambda f: -abs(f.after - f.before))[:_FUNCTIONS_KEPT],
        (before.total(), after.total()),
        [
            Counter(event, *(median(count or 0 for count in side[event]) for side in counts))
            for event in counts[0]
            if event not in missing
        ],
        missing,
    )
