"""The agent's side of `programs/abtest_coverage.py`."""

from __future__ import annotations

import json
import os
import shutil
import struct

from ..programs import abtest_coverage
from ..running.arms import PlacedArm
from ..system.processes import read

_SHARED = struct.Struct("ddd")  # the round, the seconds in changed functions, and those of the timed part
_DISPLACED = "!"


class PythonWatch:
    def __init__(self, arm: PlacedArm, lines: dict[str, list[int]]) -> None:
        self._folder = folder = arm.state + ".coverage"
        self._round = self._read_so_far = 0
        # A build may have installed a copy of each module.
        installed = {
            path.partition("site-packages/")[2]: path for path in arm.artifacts.files if "site-packages/" in path
        }
        self._originals = {
            copy: path for path in lines for module, copy in installed.items() if f"/{path}".endswith("/" + module)
        }
        lines = {**lines, **{copy: lines[path] for copy, path in self._originals.items()}}
        os.mkdir(folder)
        shutil.copyfile(abtest_coverage.__file__, folder + "/sitecustomize.py")
        settings = json.dumps([os.path.realpath(arm.folder) + "/", lines]).encode()
        for name, content in (("settings.json", settings), ("shared", _SHARED.pack(0, 0, 0)), ("log", b"")):
            with open(f"{folder}/{name}", "wb") as file:
                file.write(content)
            os.chmod(file.name, 0o666)  # a scenario may change user
        arm.env["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, arm.env.get("PYTHONPATH")]))

    def begin_round(self) -> None:
        self._round, self._read_so_far = self._round + 1, len(self._log())
        with open(self._folder + "/shared", "r+b") as file:
            file.write(_SHARED.pack(self._round, 0, 0))

    def of_this_round(self) -> tuple[list[str], float, float]:
        """The files and the `file:line`s that have run, the seconds in functions with a watched line, and those of the
        timed part. The last is zero if the whole run is timed.
        """
        entries = self._log()[self._read_so_far :]
        for copy, original in self._originals.items():
            entries += [original + entry[len(copy) :] for entry in entries if entry.partition(":")[0] == copy]
        with open(self._folder + "/shared", "rb") as file:
            _, in_functions, timed = _SHARED.unpack(file.read())
        return entries, in_functions, timed

    def followed_files(self) -> set[str]:
        """A Python that is started with -I, or with a PYTHONPATH of its own, logs nothing."""
        entries = set(self._log())
        return set() if _DISPLACED in entries else entries

    def _log(self) -> list[str]:
        return read(self._folder + "/log").split("\0")[:-1]
