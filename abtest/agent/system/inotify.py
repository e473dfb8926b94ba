"""Learn what happens to some files and folders, whoever does it, with Linux's inotify."""

from __future__ import annotations

import ctypes
import os
import struct

from .processes import LINUX

# Modified, its mode or time set, closed after writing, moved away, moved here, created, deleted.
CHANGED = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200
OPENED_ONCE = 0x20 | 0x80000000
_OVERFLOWED = 0x4000
_EVENT = struct.Struct("iIII")  # the watch, the mask, a cookie, and the length of the name that follows


class Watch:
    def __init__(self, events: int, top: str = "") -> None:
        self._events = events
        self._top = top
        self._libc = ctypes.CDLL(None)
        self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if LINUX else -1
        self._paths: dict[int, str] = {}
        self.is_complete = self._descriptor >= 0

    def add(self, path: str) -> None:
        """A file or a folder below the top. A folder's own folders are not watched with it."""
        if self.is_complete:
            whole = os.fsencode(os.path.join(self._top, path))
            watch = self._libc.inotify_add_watch(self._descriptor, whole, ctypes.c_uint(self._events))
            self._paths[watch] = path
            self.is_complete = watch >= 0

    def seen(self) -> set[str] | None:
        """The paths that something has happened to since the last call. None if the system could not tell of all."""
        paths: set[str] = set()
        while self.is_complete:
            try:
                events, offset = os.read(self._descriptor, 1 << 16), 0
            except BlockingIOError:
                return paths
            while offset < len(events):
                watch, mask, _, length = _EVENT.unpack_from(events, offset)
                offset += _EVENT.size + length
                if mask & _OVERFLOWED:
                    self.is_complete = False
                elif mask & self._events:
                    name = os.fsdecode(events[offset - length : offset].rstrip(b"\0"))
                    paths.add(os.path.join(self._paths[watch], name).rstrip("/"))
        return None

    def end(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor, self.is_complete = -1, False
