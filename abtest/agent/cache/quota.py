"""End the agent once a series has written more than it may. Docker has no quota for a volume on most file systems."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import sys
import threading
import time

from .area import Area

_OPEN_TO_ALL = ("/tmp", "/var/tmp")
_INTERVAL = 0.25  # seconds
_BLOCK = 512  # bytes, in `st_blocks`


def enforce(area: Area, allowed: int) -> None:
    """`allowed` is in bytes, and counts from when the first agent started in this copy of the cache."""
    used = _used(area)
    at_first = area.read("quota", "at-first")
    if at_first is None:
        area.write("quota", "at-first", at_first := used)
    threading.Thread(target=_watch, args=(area, at_first + allowed - used, at_first, allowed), daemon=True).start()


def _watch(area: Area, room: int, at_first: int, allowed: int) -> None:
    """Free space is cheap to read, but others take it too. So it only tells when to count the files again."""
    while room >= 0:
        lowest = shutil.disk_usage(area.root).free - room
        time.sleep(_INTERVAL)
        while shutil.disk_usage(area.root).free > lowest:
            time.sleep(_INTERVAL)
        room = at_first + allowed - _used(area)
    print(f"The series has written more than the {allowed / 2**20:,.0f} MB that --max-size leaves it.", file=sys.stderr)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _used(area: Area) -> int:
    total = 0
    for top in (area.root, *_OPEN_TO_ALL):
        for folder, _, names in os.walk(top):
            for name in names:
                with contextlib.suppress(OSError):  # a command has removed it meanwhile
                    total += _BLOCK * os.lstat(os.path.join(folder, name)).st_blocks
    return total
