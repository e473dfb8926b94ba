"""What a file of any size holds, to be sliced like bytes. A large one stays on the disk."""

from __future__ import annotations

import os
from typing import Iterable, Union

from . import pieces


class OnDisk:
    """A stretch of a file. Only a slice of it is ever read."""

    def __init__(self, path: str, start: int, size: int) -> None:
        self.path = path
        self.start = start
        self.size = size

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, wanted: slice) -> bytes:
        first, last, _ = wanted.indices(self.size)
        with open(self.path, "rb") as file:
            file.seek(self.start + first)
            return file.read(max(0, last - first))


Content = Union[bytes, OnDisk]


def of(path: str) -> Content:
    with open(path, "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        return OnDisk(path, 0, size) if size > pieces.SIZE else file.readall()


def part(data: Content, start: int, size: int) -> Content:
    """Like a slice, it ends where `data` does."""
    size = min(size, len(data) - start)
    if isinstance(data, OnDisk) and size > pieces.SIZE:
        return OnDisk(data.path, data.start + start, size)
    return data[start : start + max(0, size)]


def in_pieces(data: Content) -> Iterable[bytes]:
    if isinstance(data, bytes):
        return [data]
    return (data[start : start + pieces.SIZE] for start in range(0, len(data), pieces.SIZE))
