"""Keep a patch's commands from writing where the agent does, though they have the agent's user.

A fence is a ruleset of Linux's Landlock. A process that has entered one cannot leave it, and neither can those that it
starts. They can also neither trace a process outside of it, nor open that one's memory or descriptors in /proc.
"""

from __future__ import annotations

import ctypes
import os
import struct
from contextlib import contextmanager
from typing import Callable, Iterable, Iterator

from .processes import LINUX

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # system calls, with these numbers on every processor
_ASK_FOR_VERSION, _PATH_BENEATH = 1, 1
# To write to a file, to remove or make one of each kind, and to move one. The first version forbids all moving.
_TO_CHANGE, _VERSION_WITH_MOVING = 0x3FF2, 2
_TO_TRUNCATE, _VERSION_WITH_TRUNCATING = 0x4000, 3
_SIGNALS, _VERSION_WITH_SIGNALS = 2, 6

Fence = Callable[[], None]  # puts the calling process inside


def is_available() -> bool:
    return LINUX and _version() >= _VERSION_WITH_MOVING


def _version() -> int:
    return int(ctypes.CDLL(None).syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), _ASK_FOR_VERSION))


@contextmanager
def around(guarded: str, but_for: Iterable[str]) -> Iterator[Fence | None]:
    """`guarded` is a folder at the top of the file system. None if the kernel or the engine offers no Landlock."""
    if not is_available():
        yield None
        return
    call, version = ctypes.CDLL(None, use_errno=True).syscall, _version()
    rights = _TO_CHANGE | (_TO_TRUNCATE if version >= _VERSION_WITH_TRUNCATING else 0)
    settings = struct.pack("=3Q", rights, 0, _SIGNALS if version >= _VERSION_WITH_SIGNALS else 0)
    ruleset = _checked(call(_CREATE_RULESET, settings, ctypes.c_size_t(len(settings)), 0))

    def enter() -> None:
        _checked(call(_RESTRICT_SELF, ruleset, 0))

    try:
        others = [top.path for top in os.scandir("/") if top.is_dir(follow_symlinks=False) and top.path != guarded]
        for path in (*others, *but_for):
            folder = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            try:
                _checked(call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, folder), 0))
            finally:
                os.close(folder)
        yield enter
    finally:
        os.close(ruleset)


def _checked(returned: int) -> int:
    if returned < 0:
        raise OSError(ctypes.get_errno(), "Landlock has refused to restrict where a command may write")
    return returned
