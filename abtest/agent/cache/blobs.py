"""File contents by name, shared by every source tree and build.

A power cut can leave a file empty or cut short. So a blob counts only if its content still gives its name.
"""

from __future__ import annotations

import hashlib
import os
from typing import IO, Callable, Iterable, Iterator

from . import content, pieces
from .content import Content

_SHA1_DIGITS = 40


def name_of(data: bytes) -> str:
    return _name([data], len(data), _SHA1_DIGITS)


def _name(data: Iterable[bytes], size: int, digits: int) -> str:
    """As git names it, so that a source file among the artifacts is stored once."""
    digest = hashlib.new("sha1" if digits == _SHA1_DIGITS else "sha256", b"blob %d\0" % size)
    for piece in data:
        digest.update(piece)
    return digest.hexdigest()


class Blobs:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.checked: dict[str, tuple[int, int]] = {}  # the size and time with which each was found whole
        self.damaged: list[str] = []  # paths, until abtest has been told

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name[:2], name[2:])

    def missing(self, names: Iterable[str]) -> list[str]:
        """Or damaged."""
        return [name for name in names if not self._whole(name)]

    def get(self, name: str) -> Content:
        return content.of(self._checked_path(name))

    def in_pieces(self, name: str) -> Iterator[bytes]:
        return pieces.of(self._checked_path(name))

    def _checked_path(self, name: str) -> str:
        if not self._whole(name):
            raise OSError(f"{self.path(name)} in the cache is damaged. `abtest resume` makes it again.")
        return self.path(name)

    def put(self, data: bytes, name: str | None = None) -> str:
        return self._put(name or name_of(data), [data])

    def put_pieces(self, data: Callable[[], Iterable[bytes]], size: int) -> str:
        return self._put(_name(data(), size, _SHA1_DIGITS), data())

    def put_file(self, file: IO[bytes], name: str) -> None:
        self._put(name, iter(lambda: file.read(pieces.SIZE), b""))

    def take(self, path: str, name: str) -> None:
        """Move a file in."""
        os.makedirs(os.path.dirname(self.path(name)), exist_ok=True)
        os.replace(path, self.path(name))
        self.checked[name] = _stamp(self.path(name))

    def _put(self, name: str, data: Iterable[bytes]) -> str:
        if not self._whole(name):
            os.makedirs(os.path.dirname(self.path(name)), exist_ok=True)
            with open(f"{self.path(name)}.{os.urandom(4).hex()}", "wb") as file:
                file.writelines(data)
            self.take(file.name, name)
        return name

    def _whole(self, name: str) -> bool:
        try:
            stamp = _stamp(self.path(name))
        except FileNotFoundError:
            return False
        if self.checked.get(name) != stamp:
            if _name(pieces.of(self.path(name)), stamp[0], len(name)) != name:
                self.damaged.append(self.path(name))
                return False
            self.checked[name] = stamp
        return True


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns
