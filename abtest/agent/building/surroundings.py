"""The files outside the tree that some builds have used: compilers, headers, libraries, and whatever else.

A cache hit or a skipped step does not read again what an earlier build has read. So all builds that share a tree or a
cache share one record. When a file in it changes, a new epoch begins, and no build or cache of the old one is used.
"""

from __future__ import annotations

import fcntl
import os
from contextlib import contextmanager
from typing import Any, Iterator

from ..cache.area import Area
from ..tracing import outside

_KIND = "surroundings"


class Surroundings:
    def __init__(self, area: Area, key: str) -> None:
        self._area = area
        self._key = key

    def epoch(self) -> str:
        """The present one, which begins now if a file has changed."""
        with self._record() as record:
            if not record or outside.changed(record["stamps"], record["digests"]):
                record.update(epoch=os.urandom(8).hex(), stamps={}, digests={}, written=[])
            record["stamps"] = outside.stamps(record["stamps"])  # so that a file that was only touched is hashed once
            return str(record["epoch"])

    def changed_file(self) -> str | None:
        """Of those that were read. A folder's list of names is too easily changed to end an experiment over."""
        record = self._area.read(_KIND, self._key) or {"stamps": {}, "digests": {}}
        read = {key: stamp for key, stamp in record["stamps"].items() if key in record["digests"]}
        return next(iter(outside.changed(read, record["digests"])), None)

    def note(self, used: set[str], written: set[str]) -> None:
        with self._record() as record:
            if record:
                written = written.union(record["written"])
                new = used - written - record["stamps"].keys()
                stamps = {**outside.stamps(new), **record["stamps"]}
                record["digests"].update(outside.digests(new))
                record["stamps"] = {key: stamp for key, stamp in stamps.items() if key not in written}
                record["written"] = sorted(written)

    def distrust(self) -> None:
        """After a build that could not be traced. The next experiment then begins a new epoch."""
        with self._record() as record:
            if record:
                record["stamps"]["?"] = "unknown"

    @contextmanager
    def _record(self) -> Iterator[dict[str, Any]]:
        """Lanes share it."""
        with open(os.path.join(self._area.folder(_KIND), "lock"), "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            record = self._area.read(_KIND, self._key) or {}
            yield record
            self._area.write(_KIND, self._key, record)
