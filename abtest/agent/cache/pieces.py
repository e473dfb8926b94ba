"""Files of any size, a piece at a time."""

from __future__ import annotations

from typing import Iterable, Iterator

SIZE = 4 << 20


def of(path: str) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        while piece := file.read(SIZE):
            yield piece


def replaced(pieces: Iterable[bytes], old: bytes, new: bytes) -> Iterator[bytes]:
    """Also where `old` lies across two pieces."""
    held = b""
    for piece in pieces:
        *parts, rest = (held + piece).split(old)
        cut = max(0, len(rest) - len(old) + 1)
        yield new.join([*parts, rest[:cut]])
        held = rest[cut:]
    yield held


def contain(pieces: Iterable[bytes], wanted: bytes) -> bool:
    held = b""
    for piece in pieces:
        if wanted in held + piece:
            return True
        held = (held + piece[-len(wanted) :])[-len(wanted) :]
    return False
