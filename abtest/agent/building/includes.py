"""When ccache may be trusted. It checks the headers that a compiler has found, and misses a new file that the compiler
would now find first. Such a file has the name of one that a compiler has sought before.
"""

from __future__ import annotations

import hashlib
import os
import re
import stat
from typing import Iterable

from ..cache.area import Area
from ..cache.folders import FileList, remove
from ..system.processes import read
from ..tracing.trace import Process

_PRECOMPILED = re.compile(r"\.[gp]ch$")
_RECORD = "includes"


class IncludeSearch:
    """Of one build tree. It is kept on the disk as a build goes, so one that is cut short costs no hits."""

    def __init__(self, area: Area, home: str) -> None:
        self._area, self._home = area, home
        self._journal = os.path.join(home, "sought")  # the names that the record lacks, each before a zero byte
        self._transient = area.folder("ccache") + "/", os.path.join(area.run, "tmp/")
        record = area.read(home, _RECORD) or {}
        self.key: str = record.get("key") or _new_key()  # hits come only from builds that had the same
        self._sought = {*record.get("sought", ()), *self._journalled()}  # the names of files, under this key
        self._sought_before: set[str] = set()  # the build that is under way
        self._sources: set[str] = set(record.get("sources", ()))  # the paths of the last build that was begun
        self._products: set[str] = set(record.get("products", ()))  # the paths that the last good build has left
        self._digest: str = record.get("digest", "")  # of those sources

    def start_over(self) -> None:
        self.key, self._sought, self._sought_before = _new_key(), set(), set()
        self._save()

    def note_sources(self, listing: FileList) -> None:
        """Before a build. A symbolic link may bring a whole folder of files."""
        contents = sorted((path, entry.mode, entry.blob) for path, entry in listing.items())
        digest = hashlib.sha256(ascii(contents).encode()).hexdigest()
        links = {f"{path} -> {blob}" for path, mode, blob in contents if stat.S_ISLNK(mode)}
        new = {*listing, *links} - self._sources
        # Until a build has succeeded, all products are new. They hide nothing only if it is the same build again.
        self._sought_before = set(self._sought) if self._products else set()
        is_doubtful = digest != self._digest and (not self._products or new & links or self._may_hide(new))
        self._digest, self._sources = digest, {*listing, *links}
        if is_doubtful:
            self.start_over()
        self._save()

    def note_end(self, process: Process) -> None:
        """This runs in the tracer, before ccache can store what the process has compiled."""
        if not process.is_under_ccache:
            return
        paths = (path for path in process.reads if not path.startswith(self._transient))
        if names := set(map(os.path.basename, paths)) - self._sought:
            self._sought |= names
            with open(self._journal, "ab") as file:
                file.write(os.fsencode("".join(name + "\0" for name in names)))

    def note_build(self) -> None:
        self._sought |= self._journalled()

    def note_products(self, paths: set[str]) -> bool:
        """After a build that has succeeded. True if it has to be repeated."""
        new, self._products = paths - self._products, paths
        if may_hide := self._may_hide(new):
            self.start_over()
        self._save()
        return may_hide

    def _may_hide(self, new_paths: Iterable[str]) -> bool:
        return any(_PRECOMPILED.sub("", os.path.basename(path)) in self._sought_before for path in new_paths)

    def _journalled(self) -> set[str]:
        return set(read(self._journal).split("\0")[:-1])

    def _save(self) -> None:
        lists = {"sought": list(self._sought), "sources": list(self._sources), "products": list(self._products)}
        self._area.write(self._home, _RECORD, {"key": self.key, "digest": self._digest, **lists})
        remove(self._journal)


def _new_key() -> str:
    return os.urandom(8).hex()
