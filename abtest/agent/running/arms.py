"""Put a build's artifacts, in one layout, into an arm's folder."""

from __future__ import annotations

import subprocess
import sys
from typing import Any, Mapping

from ..cache.area import Area
from ..cache.folders import Folder
from ..layout.relinker import Relinker
from ..layout.toolchain import Linked
from ..protocol import ArmSpec, LayoutSpec
from ..shell.keeper import Keeper
from ..tracing.breakpoints import Breakpoints
from .artifacts import Artifacts
from .instructions import InstructionCounter
from .resident import Resident
from .sampling import Sampling
from .slots import Slot


class PlacedArm:
    def __init__(self, spec: ArmSpec, artifacts: Artifacts, folder: str, state: str) -> None:
        self.run = spec["run"]
        self.artifacts = artifacts
        self.variant = artifacts.digest + spec["variant"]
        self.folder = folder
        self.state = state
        self.from_template = False  # its state is a copy of one that is kept
        self.start_up = 0.0  # the seconds of its `setup`
        self.env: dict[str, str] = {}
        self.keeper: Keeper
        self.counter: InstructionCounter | None = None
        self.resident: Resident | None = None
        self.sampling: Sampling | None = None
        self.breakpoints: Breakpoints | None = None

    def run_line(self) -> str:
        return self.resident.one_turn() if self.resident else self.run

    def repeated(self, times: int) -> str:
        line = self.run_line()
        once = line if self.resident else f"(\n{line}\n) || exit"
        return f"for _ in {'1 ' * times}; do {once}; done"


class Placer:
    def __init__(self, area: Area) -> None:
        self.area = area
        self.slots: dict[int, Slot] = {}
        self.relinker = Relinker(area)

    def lay_out(self, builds: list[Artifacts], layout: LayoutSpec) -> list[dict[str, Linked]]:
        """For each build, its padded binaries by their paths."""
        records: dict[str, dict[str, Any]] = {}
        keys = [[(path, build.files[path].blob) for path in layout["files"] if path in build.links] for build in builds]
        for build, binaries in zip(builds, keys):
            for path, blob in binaries:
                records.setdefault(path, {})[blob] = build.links[path]
        linked = self.relinker.draw(records, layout)
        return [{path: linked[path, blob] for path, blob in binaries} for binaries in keys]

    def place(
        self, slot: int, artifacts: Artifacts, padded: Mapping[str, Linked], fresh: set[str], scenario: str
    ) -> str:
        """Only what differs from the slot's last use is written, and the files in `fresh`.

        A binary that stayed in the page cache would keep its physical pages, and with them an accident
        of speed, from trial to trial.
        """
        area = self.area
        self.slots.setdefault(slot, Slot(Folder(area.slot("a", slot), area.blobs, area.stored_build)))
        self.slots[slot].fill(artifacts, scenario, fresh.intersection(artifacts.links), left_out=padded)
        folder = self.slots[slot].folder
        for path, linked in padded.items():
            entry = artifacts.files[path]._replace(names_build_path=True)
            folder.write(path, entry, linked.naming(area.stored_build))
        if sys.platform == "darwin":  # the new path inside them voids their signatures
            edited = [path for path in artifacts.links if artifacts.files[path].names_build_path]
            subprocess.run(["codesign", "--force", "--sign", "-", *edited], cwd=folder.path, capture_output=True)
        return folder.path
