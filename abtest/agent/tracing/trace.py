"""What a traced command did. Paths are absolute and as they were named, and times are those of `perf_counter`."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Collection

_OF_THE_KERNEL = ("/proc/", "/sys/", "/dev/", "/run/", "/var/run/")


@dataclass(eq=False)
class Process:
    parent: Process | None
    started: float
    ended: float = float("inf")
    status: int = 0  # below zero for a signal
    programs: list[str] = field(default_factory=list)  # that it has executed, with symbolic links resolved
    reads: dict[str, float] = field(default_factory=dict)  # with the first attempt's time, though it may have failed
    writes: dict[str, float] = field(default_factory=dict)  # with the last attempt's time
    is_captured: bool = False  # its output goes to a pipe that is not its parent's own output
    has_threads: bool = False

    @property
    def name(self) -> str:
        """The name of its last program. One that has only forked has none."""
        return os.path.basename(self.programs[-1]) if self.programs else ""

    @property
    def is_under_ccache(self) -> bool:
        return "ccache" in map(os.path.basename, self.programs) or bool(self.parent and self.parent.is_under_ccache)


@dataclass
class Trace:
    processes: list[Process] = field(default_factory=list)  # parents come before their children
    probed: set[str] = field(default_factory=set)
    executed: set[str] = field(default_factory=set)  # scripts too, and attempts that failed
    connected: set[str] = field(default_factory=set)  # a socket's path, or a port
    bound: set[str] = field(default_factory=set)
    is_complete: bool = True
    _real_paths: dict[str, str] = field(default_factory=dict)

    def read(self) -> set[str]:
        return {path for process in self.processes for path in process.reads}

    def written(self) -> set[str]:
        return {path for process in self.processes for path in process.writes}

    def real(self, path: str) -> str:
        """Resolve symbolic links. A build names some thousand folders some million times, so they are remembered."""
        if path not in self._real_paths:
            folder, name = os.path.split(path)
            if folder == path or name in ("", ".", "..") or os.path.islink(path):
                self._real_paths[path] = path if is_of_the_kernel(path) else os.path.realpath(path)
            else:
                self._real_paths[path] = os.path.join(self.real(folder), name)
        return self._real_paths[path]

    def below(self, top: str, path: str) -> str | None:
        """The path relative to the folder `top`, or None if it leads elsewhere."""
        real = self.real(path)
        return real[len(top) + 1 :] if real.startswith(top + "/") else None

    def sought(self, top: str, paths: Collection[str]) -> set[str]:
        """Those of these files below `top` that were looked for. A path that ends in a slash is a whole folder."""
        named = {self.below(top, path) or "" for path in self.read() | self.probed} if paths else set()
        folders = [path for path in paths if path.endswith("/")]
        return named.intersection(paths) | {each for each in folders if any(name.startswith(each) for name in named)}


def is_of_the_kernel(path: str) -> bool:
    """Such files describe the moment. /dev/shm is the exception, since it holds ordinary files."""
    return (path + "/").startswith(_OF_THE_KERNEL) and not path.startswith("/dev/shm/")
