"""File contents by name, shared by every source tree and build.

A power cut can leave a file empty or cut short. So a blob counts only if its content still gives its name.
"""

from __future__ import annotations

import hashlib
import os
from typing import Callable, Iterable, Iterator

from . import pieces

_SHA1_DIGITS = 40


def name_of(content: bytes) -> str:
    return _name([content], len(content), _SHA1_DIGITS)


def _name(content: Iterable[bytes], size: int, digits: int) -> str:
    """As git names it, so that a source file among the artifacts is stored once."""
    digest = hashlib.new("sha1" if digits == _SHA1_DIGITS else "sha256", b"blob %d\0" % size)
    for piece in content:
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

    def get(self, name: str) -> bytes:
        return b"".join(self.in_pieces(name))

    def in_pieces(self, name: str) -> Iterator[bytes]:
        if not self._whole(name):
            raise OSError(f"{self.path(name)} in the cache is damaged. `abtest resume` makes it again.")
        return pieces.of(self.path(name))

    def put(self, content: bytes, name: str | None = None) -> str:
        return self._put(name or name_of(content), [content])

    def put_pieces(self, content: Callable[[], Iterable[bytes]], size: int) -> str:
        return self._put(_name(content(), size, _SHA1_DIGITS), content())

    def take(self, path: str, name: str) -> None:
        """Move a file in."""
        os.makedirs(os.path.dirname(self.path(name)), exist_ok=True)
        os.replace(path, self.path(name))
        self.checked[name] = _stamp(self.path(name))

    def _put(self, name: str, content: Iterable[bytes]) -> str:
        if not self._whole(name):
            os.makedirs(os.path.dirname(self.path(name)), exist_ok=True)
            with open(f"{self.path(name)}.{os.urandom(4).hex()}", "wb") as file:
                file.writelines(content)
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
