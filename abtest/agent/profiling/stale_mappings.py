"""Take out of a perf.data file what a process had mapped before its last exec.

perf 6.1 keeps those mappings. It then finds the C library at two addresses, and often cannot unwind a stack through it.
The format is that of tools/perf/Documentation/perf.data-file-format.txt in Linux, and of perf_event_open(2).
"""

from __future__ import annotations

import mmap
import struct
from typing import Iterator, NamedTuple

_MMAP, _COMM, _THROTTLE, _FORK, _MMAP2 = 1, 3, 5, 7, 10
_EXEC = 1 << 13  # on a COMM record it marks an exec; on a FORK record, that the child gets no mappings
_FIELDS_AFTER_THE_TIME = (1 << 6, 1 << 7, 1 << 9, 1 << 16)  # of the 8-byte fields that end each record


class _Record(NamedTuple):
    offset: int
    kind: int
    flags: int
    pid: int
    time: int


def drop(path: str) -> None:
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        records = sorted(_records(data), key=lambda record: record.time)
        last_exec = {each.pid: each.time for each in records if each.kind == _COMM and each.flags & _EXEC}
        for each in (each for each in records if each.time < last_exec.get(each.pid, 0)):
            if each.kind == _FORK:
                struct.pack_into("<H", data, each.offset + 4, each.flags | _EXEC)
            elif each.kind != _COMM:
                struct.pack_into("<I", data, each.offset, _THROTTLE)  # which perf passes over


def _records(data: mmap.mmap) -> Iterator[_Record]:
    attributes, _, offset, length = struct.unpack_from("<4Q", data, 24)
    (fields,) = struct.unpack_from("<Q", data, attributes + 24)
    time_from_the_end = 8 + 8 * sum(bool(fields & field) for field in _FIELDS_AFTER_THE_TIME)
    end = offset + length
    while offset < end:
        kind, flags, size = struct.unpack_from("<IHH", data, offset)
        if kind in (_MMAP, _MMAP2, _COMM, _FORK):
            (pid,) = struct.unpack_from("<I", data, offset + 8)
            (time,) = struct.unpack_from("<Q", data, offset + size - time_from_the_end)
            yield _Record(offset, kind, flags, pid, time)
        offset += size or length
