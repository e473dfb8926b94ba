"""Runs under callgrind, and what their code is like."""

from __future__ import annotations

from ..protocol import ArmCounted, CodeOfFunction, CommandFailed, CountWork, DescribeCode
from ..running.arms import PlacedArm
from ..running.instructions import instructions_in
from ..running.stage import Stage
from . import machine_code, python_frames
from .callgrind import Dumps
from .symbols import ArmSymbols

_DUMPS_KEPT = 3  # those with the most instructions


class WorkCounter:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.latest: dict[int, Dumps] = {}  # by arm

    def count(self, request: CountWork) -> ArmCounted:
        stage, scenario = self.stage, self.stage.scenario
        if scenario["resident"]:
            stage.start_resident(stage.arms[request.arm])
        arm = stage.prepared(request.arm)
        assert arm.counter is not None
        line = arm.repeated(request.turns) if arm.resident else arm.run
        self._run(arm, line)  # servers and caches are warm after it
        stage.prepared(request.arm)
        arm.counter.take_dumps()
        self._run(arm, line if arm.resident else arm.counter.around(line))
        texts = arm.counter.take_dumps()
        dumps = self.latest[request.arm] = Dumps(texts, ArmSymbols(arm.folder, stage.area.stored_build))
        work, calls = (
            {name: {key: count / request.turns for key, count in counts.items()} for name, counts in table.items()}
            for table in (dumps.by_function(), dumps.calls())
        )
        if request.python:
            calls = python_frames.calls(stage.prepared(request.arm), scenario)
        return {"work": work, "calls": calls, "dumps": sorted(texts, key=instructions_in, reverse=True)[:_DUMPS_KEPT]}

    def describe(self, request: DescribeCode) -> dict[str, CodeOfFunction]:
        return {name: machine_code.describe(self.latest[request.arm], name) for name in request.functions}

    def _run(self, arm: PlacedArm, line: str) -> None:
        outcome = arm.keeper.run(line, self.stage.scenario["timeout"])
        if outcome["status"]:
            outcome["phase"] = "run"
            raise CommandFailed(outcome)
