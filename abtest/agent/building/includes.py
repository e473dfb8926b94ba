"""When ccache's direct mode may be trusted. It checks the headers that a compiler has found, and misses a new file that
the compiler would now find first. Such a file has the name of one that a compiler has sought before.
"""

from __future__ import annotations

import os
import re
from typing import Any, Iterable

_PRECOMPILED = re.compile(r"\.[gp]ch$")


class IncludeSearch:
    """Of one build tree."""

    def __init__(self, key: str = "", sought: Iterable[str] = (), products: Iterable[str] = ()) -> None:
        self.key = key or os.urandom(8).hex()  # direct hits come only from builds that had the same
        self._sought = set(sought)  # the names of files, under this key
        self._sought_before = set(sought)  # the build that is under way
        self._products = set(products)  # the paths that the last good build has left

    def as_json(self) -> dict[str, Any]:
        return {"key": self.key, "sought": list(self._sought), "products": list(self._products)}

    def start_over(self) -> None:
        self.key, self._sought, self._sought_before = os.urandom(8).hex(), set(), set()

    def note_sources(self, new_paths: Iterable[str], has_new_links: bool) -> None:
        """Before a build. A symbolic link may bring a whole folder of files."""
        self._sought_before = set(self._sought)
        if has_new_links:
            self.start_over()
        self._start_over_for(new_paths)

    def note_reads(self, names: Iterable[str]) -> None:
        self._sought.update(names)

    def note_products(self, paths: set[str]) -> bool:
        """After a build that has succeeded. True if it has to be repeated."""
        new, self._products = paths - self._products, paths
        return self._start_over_for(new)

    def _start_over_for(self, new_paths: Iterable[str]) -> bool:
        may_hide = any(_PRECOMPILED.sub("", os.path.basename(path)) in self._sought_before for path in new_paths)
        if may_hide:
            self.start_over()
        return may_hide
