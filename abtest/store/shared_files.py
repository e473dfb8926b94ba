"""Equal git objects of several experiments are hard links to one file. Each experiment is still whole by itself."""

import filecmp
import os
from contextlib import suppress
from pathlib import Path

_SHARED = "shared"


def share(store: Path, objects: Path) -> None:
    """An object's name is the hash of its content. A file system with no hard links keeps its copies."""
    (store / _SHARED).mkdir(exist_ok=True)
    for path in objects.glob("??/*"):
        shared, passing = store / _SHARED / (path.parent.name + path.name), objects / "linking"
        with suppress(OSError):
            if not shared.exists():
                os.link(path, shared)
            elif filecmp.cmp(path, shared, shallow=False):  # a damaged copy must not spread
                os.link(shared, passing)
                passing.replace(path)


def drop_unused(store: Path) -> None:
    for path in (store / _SHARED).glob("*"):
        if path.stat().st_nlink == 1:
            path.unlink(missing_ok=True)
