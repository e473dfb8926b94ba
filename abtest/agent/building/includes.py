"""Which C and C++ files include a changed file. Build rules may not know, and would then keep a stale object."""

from __future__ import annotations

import os
import re
import stat
from collections import defaultdict
from typing import Iterable

from ..cache.blobs import Blobs
from ..cache.folders import FileList

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".S")
_ONLY_INCLUDED = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tcc", ".def")
# The name is taken without a leading ./ or ../, which leaves the end of the included file's path.
_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*["<](?:\.\.?/)*([^">\n]+)[">]')


class Includes:
    """Conditions and search paths are ignored: a file too many costs only its compiling."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._names: dict[str, list[str]] = {}  # by blob

    def compiled_with(self, changed: Iterable[str], listing: FileList) -> set[str]:
        """The compiled files that include one of these, directly or through others."""
        includers = defaultdict(list)
        for path, entry in listing.items():
            if path.endswith(_COMPILED + _ONLY_INCLUDED) and stat.S_ISREG(entry.mode):
                for name in self._names_in(entry.blob):
                    includers[name].append(path)
        reached: set[str] = set()
        waiting = list(changed)
        while waiting:
            found = {path for ending in _endings(waiting.pop()) for path in includers.get(ending, ())}
            waiting += found - reached
            reached |= found
        return {path for path in reached if path.endswith(_COMPILED)}

    def _names_in(self, blob: str) -> list[str]:
        if blob not in self._names:
            with open(self._blobs.path(blob), "rb") as file:
                lines = [line for line in file if b"include" in line]
            self._names[blob] = [os.fsdecode(name) for name in _INCLUDE.findall(b"".join(lines))]
        return self._names[blob]


def _endings(path: str) -> list[str]:
    """`a/b.h` may be included as `a/b.h` or as `b.h`."""
    parts = path.split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]
