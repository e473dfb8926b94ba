"""The agent's main loop: one JSON request per line on stdin, one reply per line on stdout."""

from __future__ import annotations

import base64
import contextlib
import fcntl
import gc
import json
import os
import queue
import signal
import sys
import threading
import traceback
from functools import partial
from typing import Any, Callable, Dict

from . import protocol
from .building.surroundings import Surroundings
from .building.workspace import Workspace
from .cache import collection, quota
from .cache.area import Area
from .coverage.recorder import Recorder
from .layout import differences
from .profiling import clues, sampled_rounds
from .profiling.counted_runs import WorkCounter
from .running import inspection, traps
from .running.harness_turns import HarnessTurns
from .running.stage import Stage
from .system import host, processes
from .tracing import tracer

Handlers = Dict[type, Callable[[Any], object]]


def main() -> None:
    root, scratch, lane, *marks = sys.argv[1:]
    if "contained" in marks:
        processes.give_up_capabilities()
    area = Area(root, scratch, "guest" in marks, int(lane), "portable" in marks, "contained" in marks)
    processes.adopt_orphans()
    processes.limit_open_files()
    gc.set_threshold(100_000)  # a layout makes some tuples for each function, and no cycles
    signal.signal(signal.SIGTERM, processes.exit_on_signal)
    lines: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(lines,), daemon=True).start()
    stage = Stage(area)
    handlers = _handlers(area, Workspace(area), stage)
    with open(area.lock, "a") as lock:
        if not area.guest:  # a guest works while the agent that holds the lock waits for it
            fcntl.flock(lock, fcntl.LOCK_EX)
            processes.kill_strays(area.run, (f"ABTEST_STATE={area.scratch}/", f"CCACHE_TEMPDIR={area.run}/"))
        area.clear()
        if allowed := os.environ.pop(protocol.QUOTA, None):
            quota.enforce(area, int(allowed))
        try:
            while True:
                answer = _answer(handlers, json.loads(lines.get()))
                print(json.dumps({**answer, "damaged": area.damaged}), flush=True)
                area.damaged.clear()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            with contextlib.suppress(OSError):
                stage.abort()
            processes.kill_descendants()
            area.clear()


def _handlers(area: Area, workspace: Workspace, stage: Stage) -> Handlers:
    def put(request: protocol.PutBlobs) -> None:
        for name, content in request.blobs.items():
            area.blobs.put(base64.b64decode(content), name)

    def add(request: protocol.AddToBlob) -> None:
        os.makedirs(area.run, exist_ok=True)
        with open(os.path.join(area.run, request.name), "ab") as file:
            file.write(base64.b64decode(request.piece))
        if request.is_last:
            area.blobs.take(file.name, request.name)

    def get(request: protocol.GetBlobs) -> dict[str, str]:
        blobs: dict[str, str] = {}
        size = 0
        for name in request.names:
            data = area.blobs.get(name)
            size += len(data)
            if size > request.most:
                break
            blobs[name] = base64.b64encode(data[:]).decode()
        return blobs

    def get_piece(request: protocol.GetPiece) -> str:
        return base64.b64encode(area.blobs.get(request.name)[request.start : request.start + request.size]).decode()

    def compare_code(request: protocol.CompareCode) -> protocol.CodeDifference:
        return differences.between(area.manifest(request.first), area.manifest(request.second), area.blobs)

    def have_same_code(request: protocol.HaveSameCode) -> bool:
        return differences.none(area.manifest(request.first), area.manifest(request.second), area.blobs)

    def find_epoch(request: protocol.FindEpoch) -> str | None:
        return Surroundings(area, request.recipe).epoch() if tracer.is_available() else None

    def would_traps_tell(request: protocol.WouldTrapsTell) -> bool:
        return traps.would_tell(stage.artifacts(request.first), stage.artifacts(request.second), area.blobs)

    work_counter, recorder, harnesses = WorkCounter(stage), Recorder(stage), HarnessTurns(stage)
    return {
        protocol.DescribeHost: lambda request: host.describe(),
        protocol.MeasureIdleness: lambda request: host.idle_shares(request.seconds),
        protocol.ListTools: lambda request: host.tools(request.names, request.variables),
        protocol.FindMissingBlobs: lambda request: area.blobs.missing(request.names),
        protocol.PutBlobs: put,
        protocol.AddToBlob: add,
        protocol.GetBlobs: get,
        protocol.GetPiece: get_piece,
        protocol.GetManifest: lambda request: area.manifest(request.key),
        protocol.PutManifest: lambda request: workspace.adopt(request.key, request.manifest),
        protocol.ShrinkCache: lambda request: collection.collect(area, request.limit),
        protocol.FindEpoch: find_epoch,
        protocol.FindBuild: lambda request: workspace.find(request.key),
        protocol.MakeBuild: lambda request: workspace.build(request.keys, request.inputs),
        protocol.ReturnTree: lambda request: workspace.return_tree(request.keys, request.inputs),
        protocol.ListDifferences: lambda request: workspace.differing(request.first, request.second),
        protocol.CompareCode: compare_code,
        protocol.HaveSameCode: have_same_code,
        protocol.IsFetched: lambda request: workspace.fetched(request.key),
        protocol.Fetch: lambda request: workspace.fetch(request.key, request.inputs),
        protocol.OpenTrial: recorder.open,
        protocol.SwitchWorkload: lambda request: stage.switch(request.variables),
        protocol.FindChangedCode: recorder.changed_code,
        protocol.Observe: recorder.observe,
        protocol.CloseCoverage: lambda request: recorder.close(),
        protocol.WarmUp: lambda request: stage.warm_up(request.arm),
        protocol.Inspect: partial(inspection.inspect, stage),
        protocol.WouldTrapsTell: would_traps_tell,
        protocol.RunRounds: stage.rounds,
        protocol.StartHarnesses: harnesses.start,
        protocol.NextBenchmark: lambda request: harnesses.next_benchmark(),
        protocol.TakeTurns: harnesses.take,
        protocol.CountOthersCpu: lambda request: stage.others_cpu(with_the_agent=True),
        protocol.SampleRounds: partial(sampled_rounds.sample, stage),
        protocol.CountEvents: lambda request: sampled_rounds.count_events(stage, request.seconds, request.pause),
        protocol.CountWork: work_counter.count,
        protocol.DescribeCode: work_counter.describe,
        protocol.SampleFunctions: partial(clues.sample_functions, stage),
        protocol.CountLines: partial(clues.count_lines, stage),
        protocol.CloseTrial: lambda request: stage.close(),
    }


def _answer(handlers: Handlers, message: dict[str, Any]) -> dict[str, object]:
    try:
        kind = protocol.REQUESTS[message["request"]]
        return {"reply": handlers[kind](kind(**message["fields"]))}
    except protocol.Refusal as refusal:
        return {"refusal": type(refusal).__name__, "args": refusal.args}
    except OSError as error:
        return {"error": str(error)}
    except Exception:
        return {"error": traceback.format_exc()}


def _listen(lines: queue.Queue[bytes]) -> None:
    """However abtest dies, stdin closes, and that ends the agent even in the middle of a build."""
    # Not sys.stdin: Python aborts at exit if a thread holds its lock.
    with open(os.dup(0), "rb") as stream:
        for line in stream:
            lines.put(line)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    lines.put(b"")  # should the signal have come just before the wait for a request
