"""Attach perf to an arm: to its servers, and to all that its keeper starts."""

from __future__ import annotations

import os
import re
import subprocess
from collections import defaultdict
from typing import NamedTuple, Sequence

from ..running.arms import PlacedArm
from ..system import host
from ..system.processes import read
from . import stale_mappings

PERIOD = 0.000331  # seconds between two samples; in step with no timer
FAULTS_PER_SAMPLE = 31
# cpu-clock exists on every machine, virtual ones too. Only user space may be sampled without privileges.
_RECORD = (
    f"record -q -N -B --no-bpf-event -m 64 -k CLOCK_MONOTONIC -e cpu-clock/period={PERIOD * 1e9:.0f}/u "
    f"-e page-faults/period={FAULTS_PER_SAMPLE}/u"
)
# Recent kernels refuse to a user even the asking for the kernel's part of a stack.
_STACKS = "--user-callchains --call-graph dwarf,16384"
_STAT = (
    "stat -x, -e task-clock,context-switches,page-faults,cycles,instructions,branches,branch-misses,cache-references,"
    "cache-misses,L1-icache-load-misses,stalled-cycles-frontend,stalled-cycles-backend"
)
_SCRIPT = "script -f --no-inline --show-lost-events --show-mmap-events -F pid,time,event,ip,sym,dso"
_HEAD = re.compile(r" *(\d+) +([\d.]+): +(?:PERF_RECORD_LOST lost (\d+)|(cpu-clock|page-faults)\S*)(.*)")
_MAPPING = re.compile(r".*PERF_RECORD_MMAP2? .*?\[(0x\w+)\((0x\w+)\) @ (\w+).*?\]: \S+ (.*)")
_ENTRY = re.compile(r"\s*([0-9a-f]+) (.*) \((.*)\)")


class StackEntry(NamedTuple):
    offset: int  # in the binary's file
    symbol: str
    binary: str


class _Mapping(NamedTuple):
    start: int
    length: int
    offset: int  # in the file


class PerfSample(NamedTuple):
    time: float
    is_fault: bool
    entries: list[StackEntry]  # the innermost first; none if perf lost the sample


class Perf:
    def __init__(self, arm: PlacedArm, options: str, cpus: Sequence[int]) -> None:
        """It keeps off the `cpus` that are measured, if there are others."""
        self.keeper = arm.keeper.pid
        arm.keeper.ask("allow_inspection", True)
        self.output = arm.state + ".perf"
        pids = ",".join(map(str, [self.keeper, *arm.keeper.ask("servers")]))
        others = set(host.cores()) - set(cpus) or set(cpus)
        self.process = subprocess.Popen(
            ["perf", *options.split(), "-o", self.output, "-p", pids, "--", "sh", "-c", "echo; read _ || true"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, "LC_ALL": "C"},
            preexec_fn=lambda: os.sched_setaffinity(0, others),
        )
        assert self.process.stdout is not None
        if not self.process.stdout.readline():
            raise OSError("perf failed: " + " ".join(self.stop().split())[:300])

    @classmethod
    def sampling(cls, arm: PlacedArm, cpus: Sequence[int], with_stacks: bool) -> Perf:
        return cls(arm, f"{_RECORD} {_STACKS * with_stacks}", cpus)

    @classmethod
    def counting(cls, arm: PlacedArm, cpus: Sequence[int]) -> Perf:
        return cls(arm, _STAT, cpus)

    def stop(self) -> str:
        """Returns its complaints."""
        return os.fsdecode(self.process.communicate()[1])

    def counts(self) -> str:
        """As `perf stat -x,` writes them."""
        return read(self.output)

    def samples(self) -> list[PerfSample]:
        stale_mappings.drop(self.output)
        command = ["perf", *_SCRIPT.split(), "-i", self.output]
        printed = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
        os.unlink(self.output)
        found: list[PerfSample] = []
        entries: list[StackEntry] = []
        mappings: dict[str, set[_Mapping]] = defaultdict(set)  # by binary
        for row in printed.splitlines():
            if mapped := _MAPPING.fullmatch(row):
                mappings[mapped[4]].add(_Mapping(*(int(number, 16) for number in mapped.groups()[:3])))
                continue
            if head := _HEAD.fullmatch(row):
                entries, row = [], head[5]
                if head[3]:
                    found += [PerfSample(float(head[2]), False, [])] * int(head[3])
                elif int(head[1]) != self.keeper:
                    found.append(PerfSample(float(head[2]), head[4] == "page-faults", entries))
            if (entry := _ENTRY.fullmatch(row)) and entry[1] != "f" * 16:  # which ends a stack that was cut short
                entries.append(StackEntry(int(entry[1], 16), entry[2], entry[3]))
        return _with_offsets(found, mappings)


def _with_offsets(samples: list[PerfSample], mappings: dict[str, set[_Mapping]]) -> list[PerfSample]:
    """perf 6.1 prints a stack's entries as offsets in their files, and perf 6.12 as addresses in memory."""
    entries = {entry for sample in samples for entry in sample.entries}
    offsets = {
        entry: entry._replace(offset=entry.offset - start + offset)
        for entry in entries
        for start, length, offset in mappings[entry.binary]
        if start <= entry.offset < start + length
    }
    if len(offsets) <= len(entries) / 2:  # only a few offsets, in a large program, can look like addresses
        return samples
    return [sample._replace(entries=[offsets.get(entry, entry) for entry in sample.entries]) for sample in samples]
