"""Learn which of some files get opened, by anything, with Linux's inotify."""

from __future__ import annotations

import ctypes
import os
import struct
from typing import Iterable

from .processes import LINUX

_IN_OPEN, _IN_ONESHOT = 0x20, 0x80000000
_EVENT = struct.Struct("iIII")  # the watch, the mask, a cookie, and the length of a name: none, for a file


class OpenWatch:
    def __init__(self, paths: Iterable[str]) -> None:
        files = [path for path in paths if os.path.isfile(path)]
        libc = ctypes.CDLL(None)
        self.descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if LINUX and files else -1
        self.watches: dict[int, str] = {}
        self.complete = True  # False if the system would not watch them all
        for path in files:
            watch = -1
            if self.descriptor >= 0:
                watch = libc.inotify_add_watch(
                    self.descriptor, os.fsencode(path), ctypes.c_uint(_IN_OPEN | _IN_ONESHOT)
                )
            self.watches[watch] = path
            self.complete = self.complete and watch >= 0

    def end(self) -> list[str]:
        """The files that were opened."""
        if self.descriptor < 0:
            return []
        try:
            events = os.read(self.descriptor, 2 * _EVENT.size * (len(self.watches) + 1))
        except BlockingIOError:
            events = b""
        finally:
            os.close(self.descriptor)
            self.descriptor = -1
        return [self.watches[watch] for watch, mask, _, _ in _EVENT.iter_unpack(events) if mask & _IN_OPEN]
