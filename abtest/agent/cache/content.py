"""What a file of any size holds, to be sliced like bytes. A large one stays on the disk."""

from __future__ import annotations

import os
from typing import Iterator, Union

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
    size = os.path.getsize(path)
    return part(OnDisk(path, 0, size), 0, size)


def part(data: Content, start: int, size: int) -> Content:
    """Like a slice, it ends where `data` does."""
    size = min(size, len(data) - start)
    if isinstance(data, OnDisk) and size > pieces.SIZE:
        return OnDisk(data.path, data.start + start, size)
    return data[start : start + max(0, size)]


def in_pieces(data: Content) -> Iterator[bytes]:
    return (data[start : start + pieces.SIZE] for start in range(0, len(data), pieces.SIZE))
