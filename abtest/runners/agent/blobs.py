"""File contents by name, shared by every source tree and build."""

from __future__ import annotations

import hashlib
import os


class Blobs:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name[:2], name[2:])

    def missing(self, names: list[str]) -> list[str]:
        return [name for name in names if not os.path.exists(self.path(name))]

    def get(self, name: str) -> bytes:
        with open(self.path(name), "rb") as file:
            return file.read()

    def put(self, content: bytes, name: str | None = None) -> str:
        """Named as git names it, so that a source file among the artifacts is stored once."""
        if name is None:
            digest = hashlib.sha1(b"blob %d\0" % len(content))
            digest.update(content)
            name = digest.hexdigest()
        path = self.path(name)
        if not os.path.exists(path):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(f"{path}.{os.getpid()}", "wb") as file:
                file.write(content)
            os.replace(file.name, path)
        return name
