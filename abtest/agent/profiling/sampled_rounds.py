"""Ordinary rounds, with perf attached to every arm."""

from __future__ import annotations

import bisect
import os
import time
from collections import Counter, defaultdict

from ..protocol import ArmSampled, CommandFailed, CommandResult, PlainFrame, RunRounds, SampleRounds
from ..running.stage import Stage
from . import python_frames
from .perf import FAULTS_PER_SAMPLE, PERIOD, Perf, PerfSample, StackEntry
from .symbols import ArmSymbols, owner, plain_name

_HIGHEST_LOAD = 0.9
_TURNS = 4  # in a run of a resident scenario


def sample(stage: Stage, request: SampleRounds) -> list[ArmSampled]:
    perfs: list[Perf] = []
    try:
        for arm in stage.arms if request.with_perf else ():
            perfs.append(Perf.sampling(arm, stage.cpus, with_stacks=not request.py_spy))
        runs = _rounds(stage, request.seconds, request.pause)
    finally:
        for perf in perfs:
            perf.stop()
    turns = _TURNS if stage.scenario["resident"] else 1
    replies = []
    for index, arm in enumerate(stage.arms):
        samples = perfs[index].samples() if perfs else []
        if not stage.scenario["resident"]:
            samples = _within(runs[index], samples)
        reply = _summary(runs[index], turns, samples, ArmSymbols(arm.folder, stage.area.stored_build))
        if request.py_spy:
            reply["stacks"] = python_frames.stacks(stage, index, _installed(stage, request.py_spy), request.seconds)
        replies.append(reply)
    return replies


def count_events(stage: Stage, seconds: float, pause: bool) -> tuple[int, list[str]]:
    """The number of runs or turns, and perf's counts of each arm in them."""
    perfs = [Perf.counting(arm, stage.cpus) for arm in stage.arms]
    try:
        runs = _rounds(stage, seconds, pause)
    finally:
        for perf in perfs:
            perf.stop()
    return len(runs[0]) * (_TURNS if stage.scenario["resident"] else 1), [perf.counts() for perf in perfs]


def _rounds(stage: Stage, seconds: float, pause: bool) -> list[list[CommandResult]]:
    """By arm, for about so many seconds each."""
    runs: list[list[CommandResult]] = [[], []]
    deadline, others, elapsed = time.monotonic() + 2 * seconds, 0.0, 0.0
    while time.monotonic() < deadline:
        order = [[0, 1], [1, 0]] * (4 if stage.scenario["resident"] else 1)
        done = stage.rounds(RunRounds(order, False, pause, _TURNS))
        others, elapsed = others + done["others"], elapsed + done["seconds"]
        for run in (run for one_round in done["rounds"] for run in one_round):
            if run["status"]:
                raise CommandFailed(run)
            runs[run["arm"]].append(run)
    if any(run["queued"] is None for own in runs for run in own):
        _estimate_waits(runs, load=others / elapsed / max(1, len(stage.cpus)))
    return runs


def _estimate_waits(runs: list[list[CommandResult]], load: float) -> None:
    """The kernel counts the wait for a core only for one thread. Others that take this share delay all work alike."""
    load = min(max(load, 0), _HIGHEST_LOAD)
    for run in (run for own in runs for run in own):
        run["queued"] = max(0, min(run["wall"] - run["cpu"], run["cpu"] * load / (1 - load)))


def _within(runs: list[CommandResult], samples: list[PerfSample]) -> list[PerfSample]:
    """Without those of `prepare`."""
    edges = [edge for run in runs for edge in (run["start"], run["start"] + run["wall"])]
    return [each for each in samples if bisect.bisect(edges, each.time) % 2]


def _summary(runs: list[CommandResult], turns: int, samples: list[PerfSample], symbols: ArmSymbols) -> ArmSampled:
    frames = _frames({entry for each in samples for entry in each.entries}, symbols)
    stacks: Counter[tuple[PlainFrame, ...]] = Counter()
    leaves: Counter[tuple[str, str]] = Counter()
    faults: dict[str, float] = defaultdict(float)
    for each in (each for each in samples if each.entries):
        stack = [frame for entry in reversed(each.entries) for frame in frames[entry]]
        if each.is_fault:
            faults[owner(stack) or ""] += FAULTS_PER_SAMPLE / len(runs) / turns
        else:
            stacks[tuple(stack)] += 1
            leaves[each.entries[0].symbol, os.path.basename(each.entries[0].binary)] += 1
    # What perf has lost was of both kinds, as the rest is.
    worth = len(samples) / max(1, sum(bool(each.entries) for each in samples))
    return {
        "wall": [run["wall"] - (run["queued"] or 0) for run in runs],
        "cpu": [run["cpu"] for run in runs],
        "user": PERIOD * worth * sum(leaves.values()) / len(runs) / turns,
        "stacks": [(list(stack), count) for stack, count in stacks.items()],
        "symbols": [(symbol, binary, count) for (symbol, binary), count in leaves.items()],
        "faults": {name: worth * count for name, count in faults.items()},
    }


def _frames(entries: set[StackEntry], symbols: ArmSymbols) -> dict[StackEntry, list[PlainFrame]]:
    frames: dict[StackEntry, list[PlainFrame]] = {}
    for path in {entry.binary for entry in entries}:
        binary, own = symbols.of(path), [entry for entry in entries if entry.binary == path]
        if binary:
            addresses = {entry: binary.address_of(entry.offset) for entry in own}
            binary.look_up(addresses.values())
            frames.update({entry: binary.frames[address] for entry, address in addresses.items()})
            continue
        for entry in own:
            name = f"({os.path.basename(path)})" if entry.symbol == "[unknown]" else plain_name(entry.symbol)
            frames[entry] = [(name, path, 0, False)]
    return frames


def _installed(stage: Stage, blob: str) -> str:
    path = os.path.join(stage.area.run, "py-spy")
    if not os.path.exists(path):
        with open(path, "wb") as file:
            file.writelines(stage.area.blobs.in_pieces(blob))
        os.chmod(path, 0o755)
    return path
