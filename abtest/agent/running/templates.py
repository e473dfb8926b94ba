"""What a scenario's `template` leaves, and when a copy of it may stand in for running it again.

A template may be random, by the trial's seed or by itself. Kept for a whole experiment, each build's one draw
would pass for an effect of its patch.
"""

from __future__ import annotations

import filecmp
import hashlib
import os
import stat
import subprocess

from ..cache.folders import walk
from ..protocol import ScenarioSpec

# A quicker template is simply run for every trial.
_WORTH_KEEPING = 0.5
# It counts as repeatable after this many draws that equal their build's first, and none that differs.
_REPEATS = 4


class Templates:
    """Of one scenario."""

    def __init__(self, folder: str, scenario: ScenarioSpec) -> None:
        self.prefix = os.path.join(folder, "template-" + hashlib.sha256(ascii(scenario["name"]).encode()).hexdigest())
        names_its_port = "ABTEST_PORT" in scenario["commands"]["template"]  # a copy would have another arm's
        self.promised = scenario["reuse_template"] and not names_its_port
        self.varies = names_its_port or "ABTEST_SEED" in scenario["commands"]["template"]
        self.first_draws: dict[str, str] = {}  # by build
        self.repeats = 0
        self.costly = False

    @property
    def reusable(self) -> bool:
        return bool(self.promised) or (self.repeats >= _REPEATS and not self.varies)

    def copy_to(self, build: str, state: str) -> bool:
        """False if the template has to be run."""
        if not (self.reusable and os.path.isdir(self.prefix + build)):
            return False
        _copy(self.prefix + build, state)
        return True

    def learn(self, build: str, state: str, seconds: float, binaries: list[str]) -> None:
        """The template has just been run in `state`. `binaries` are the paths of the arm's."""
        if _holds_a_copy(state, binaries):  # it has this trial's layout or breakpoints
            return
        self.costly = self.costly or seconds > _WORTH_KEEPING
        if self.costly and not self.reusable and not self.varies:
            draw = _digest(state)
            self.repeats += build in self.first_draws
            self.varies = self.first_draws.setdefault(build, draw) != draw
        if self.reusable and not os.path.isdir(self.prefix + build):
            _copy(state, self.prefix + build)


def _holds_a_copy(folder: str, files: list[str]) -> bool:
    by_size = {os.path.getsize(path): path for path in files if os.path.isfile(path)}
    alike = ((path, by_size[status.st_size]) for path, status in walk(folder) if status.st_size in by_size)
    return any(filecmp.cmp(os.path.join(folder, path), original, shallow=False) for path, original in alike)


def _digest(folder: str) -> str:
    digest = hashlib.sha256()
    for path, status in sorted(walk(folder)):
        digest.update(os.fsencode(f"{path}\0{status.st_mode}\0"))
        if stat.S_ISLNK(status.st_mode):
            digest.update(os.readlink(os.fsencode(os.path.join(folder, path))))
        elif stat.S_ISREG(status.st_mode):
            with open(os.path.join(folder, path), "rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
    return digest.hexdigest()


def _copy(source: str, target: str) -> None:
    """With owners and modes, which a database server checks."""
    done = subprocess.run(["cp", "-a", source, target], capture_output=True)
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace"))
