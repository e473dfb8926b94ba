"""File contents by name, shared by every source tree and build.

A power cut can leave a file empty or cut short. So a blob counts only if its content still gives its name.
"""

from __future__ import annotations

import hashlib
import os
from typing import Iterable

_SHA1_DIGITS = 40


def name_of(content: bytes, digits: int = _SHA1_DIGITS) -> str:
    """As git names it, so that a source file among the artifacts is stored once."""
    digest = hashlib.new("sha1" if digits == _SHA1_DIGITS else "sha256", b"blob %d\0" % len(content))
    digest.update(content)
    return digest.hexdigest()


class Blobs:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.checked: dict[str, tuple[int, int]] = {}  # the size and time with which each was found whole

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name[:2], name[2:])

    def missing(self, names: Iterable[str]) -> list[str]:
        """Or damaged."""
        return [name for name in names if not self._whole(name)]

    def get(self, name: str) -> bytes:
        if not self._whole(name):
            raise OSError(f"{self.path(name)} in the cache is damaged. `abtest resume` makes it again.")
        with open(self.path(name), "rb") as file:
            return file.read()

    def put(self, content: bytes, name: str | None = None) -> str:
        name = name or name_of(content)
        path = self.path(name)
        if not self._whole(name):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(f"{path}.{os.urandom(4).hex()}", "wb") as file:
                file.write(content)
            os.replace(file.name, path)
            self.checked[name] = _stamp(path)
        return name

    def _whole(self, name: str) -> bool:
        try:
            stamp = _stamp(self.path(name))
        except FileNotFoundError:
            return False
        if self.checked.get(name) != stamp:
            with open(self.path(name), "rb") as file:
                if name_of(file.read(), len(name)) != name:
                    return False
            self.checked[name] = stamp
        return True


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns
