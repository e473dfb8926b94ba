"""Learn which entries of some folders get changed, by anything, with Linux's inotify."""

from __future__ import annotations

import ctypes
import os
import struct

from .processes import LINUX

# Modified, its mode or time set, closed after writing, moved away, moved here, created, deleted.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200
_OVERFLOWED = 0x4000
_EVENT = struct.Struct("iIII")  # the watch, the mask, a cookie, and the length of the name that follows


class ChangeWatch:
    def __init__(self, top: str) -> None:
        self.top = top
        self.libc = ctypes.CDLL(None)
        self.descriptor = self.libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if LINUX else -1
        self.folders: dict[int, str] = {}
        self.is_complete = self.descriptor >= 0

    def add(self, folder: str) -> None:
        """Below the top. Its own folders are not watched with it."""
        if self.is_complete:
            watch = self.libc.inotify_add_watch(self.descriptor, os.fsencode(os.path.join(self.top, folder)), _CHANGES)
            self.folders[watch] = folder
            self.is_complete = watch >= 0

    def changed(self) -> set[str] | None:
        """Since the last call. None if the system could not tell of all."""
        paths: set[str] = set()
        while self.is_complete:
            try:
                events, offset = os.read(self.descriptor, 1 << 16), 0
            except BlockingIOError:
                return paths
            while offset < len(events):
                watch, mask, _, length = _EVENT.unpack_from(events, offset)
                offset += _EVENT.size + length
                if mask & _OVERFLOWED:
                    self.is_complete = False
                elif mask & _CHANGES:
                    name = os.fsdecode(events[offset - length : offset].rstrip(b"\0"))
                    paths.add(os.path.join(self.folders[watch], name).rstrip("/"))
        return None

    def end(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
        self.descriptor, self.is_complete = -1, False
