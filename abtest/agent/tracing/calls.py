"""The system calls that name a file or a socket, and a seccomp filter that stops a process at those alone."""

from __future__ import annotations

import ctypes
import errno
import os
import struct
from typing import Literal, NamedTuple

Action = Literal["open", "create", "link", "execute", "probe", "change_folder", "connect", "bind", "unreadable"]


class Call(NamedTuple):
    """The other fields are positions among the call's arguments."""

    action: Action
    path: int = 0
    folder: int | None = None  # a descriptor that a relative path starts from
    flags: int | None = None


# Each call with its number on x86-64 and on AArch64.
_CALLS = (
    (Call("open", 1, 0, 2), 257, 56),  # openat
    (Call("probe", 1, 0, 3), 262, 79),  # newfstatat
    (Call("probe", 1, 0, 2), 332, 291),  # statx
    (Call("open", 0, None, 1), 2, None),  # open
    (Call("create"), 85, None),  # creat
    (Call("link", 1), 82, None),  # rename
    (Call("link", 3, 2), 264, 38),  # renameat
    (Call("link", 3, 2), 316, 276),  # renameat2
    (Call("link", 1), 86, None),  # link
    (Call("link", 3, 2), 265, 37),  # linkat
    (Call("execute"), 59, 221),  # execve
    (Call("probe"), 4, None),  # stat
    (Call("probe"), 6, None),  # lstat
    (Call("probe"), 21, None),  # access
    (Call("probe", 1, 0), 269, 48),  # faccessat
    (Call("probe", 1, 0), 439, 439),  # faccessat2
    (Call("change_folder"), 80, 49),  # chdir
    (Call("change_folder"), 81, 50),  # fchdir
    (Call("connect", 1), 42, 203),
    (Call("bind", 1), 49, 200),
)
# The filter gives the tracer an index into this list. The last entry stands for a call of another architecture.
CALLS = [*(row[0] for row in _CALLS), Call("unreadable")]
# io_uring_setup and openat2 could open files unseen. Programs do without them, as they must on older kernels.
_WITHHELD = (425, 437)
_ARCHITECTURES = {"x86_64": (0xC000003E, 1), "aarch64": (0xC00000B7, 2)}  # the audit number, and a column above

# In the upper half of a call's first descriptor. notes.py says what it is for.
MARK_OF_A_NOTED_CALL = 0x0AB7E570

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _TRACE, _FAIL = 0x7FFF0000, 0x7FF00000, 0x00050000
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16  # in struct seccomp_data
_AT_EMPTY_PATH = 0x1000
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, _PR_SET_NO_NEW_PRIVS = 22, 2, 38


def install_filter(with_probes: bool) -> None:
    """Filter this process and all that it starts. A probe asks whether a file exists, and does not open it."""
    if os.uname().machine not in _ARCHITECTURES:
        raise OSError(errno.ENOSYS, "The system calls of this architecture are not known")
    instructions = _program(with_probes)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    libc = ctypes.CDLL(None, use_errno=True)
    # Only a process that may not install a filter as it is gives up the right to run setuid programs.
    if libc.prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, program, 0, 0):
        libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        if libc.prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, program, 0, 0):
            raise OSError(ctypes.get_errno(), "The seccomp filter was refused")


def _program(with_probes: bool) -> list[tuple[int, int, int, int]]:
    """Classic BPF: an operation, how many instructions to skip if it is true and if it is false, and an operand."""
    architecture, column = _ARCHITECTURES[os.uname().machine]
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE_AT),
        (_IF_EQUAL, 1, 0, architecture),
        (_RETURN, 0, 0, _TRACE | len(CALLS) - 1),
        (_LOAD, 0, 0, _NUMBER_AT),
    ]
    for index, row in enumerate(_CALLS):
        call, number = row[0], row[1] if column == 1 else row[2]
        if number is None or (call.action == "probe" and not with_probes):
            continue
        body = [(_RETURN, 0, 0, _TRACE | index)]
        if call.action == "probe" and call.flags is not None:  # with this flag it is fstat, and names no file
            test = [(_LOAD, 0, 0, _ARGUMENTS_AT + 8 * call.flags), (_IF_ANY_BIT, 1, 0, _AT_EMPTY_PATH)]
            body = [*test, *body, (_RETURN, 0, 0, _ALLOW)]
        if call.folder == 0:
            body = [
                (_LOAD, 0, 0, _ARGUMENTS_AT + 4),
                (_IF_EQUAL, 0, 1, MARK_OF_A_NOTED_CALL),
                (_RETURN, 0, 0, _ALLOW),
                *body,
            ]
        program += [(_IF_EQUAL, 0, len(body), number), *body]
    for number in _WITHHELD:
        program += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _FAIL | errno.ENOSYS)]
    return [*program, (_RETURN, 0, 0, _ALLOW)]
