"""Make every Python of a run execute some code as it starts."""

from __future__ import annotations

import glob
import os

from ..cache.folders import remove
from ..protocol import ScenarioSpec
from ..running.arms import PlacedArm
from ..running.resident import for_one_turn
from ..system.processes import read

_TIMES_SLOWER = 20


class StartUpHook:
    def __init__(self, arm: PlacedArm, template: str, **fields: object) -> None:
        """The code is `template` with these fields, and with a `folder` to write to."""
        self.arm = arm
        self.folder = arm.state + ".hook"
        remove(self.folder)
        os.mkdir(self.folder)
        os.chmod(self.folder, 0o777)  # a scenario may change user
        with open(self.folder + "/sitecustomize.py", "w", encoding="utf-8") as file:
            file.write(template.format(folder=self.folder, **fields))

    def run(self, line: str, timeout: float) -> None:
        path = os.pathsep.join(filter(None, [self.folder, self.arm.env.get("PYTHONPATH")]))
        self.arm.keeper.run(line, _TIMES_SLOWER * timeout, PYTHONPATH=path)

    def run_a_whole_process(self, scenario: ScenarioSpec) -> None:
        """For code that reports as its process ends, which a resident one never does."""
        line = self.arm.run
        self.run(for_one_turn(line) if scenario["resident"] else line, scenario["timeout"])

    def written(self, kind: str) -> list[str]:
        """The files that are named `kind.PID`."""
        return [read(path) for path in glob.glob(f"{glob.escape(self.folder)}/{kind}.*")]
