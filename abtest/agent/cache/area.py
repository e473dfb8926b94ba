"""The folders that the agent works in."""

from __future__ import annotations

import hashlib
import json
import os
from typing import Any

from .blobs import Blobs
from .folders import remove


class Area:
    """`root` outlives the agent, but for `root/run`.

    The build path and every arm's path have the same length, so that one can be written over the
    other inside any file.
    """

    def __init__(self, root: str, scratch: str, guest: bool = False) -> None:
        self.root = root
        self.guest = guest
        self.run = os.path.join(root, "aux" if guest else "run")
        # Short, because servers put their sockets here and a socket's path holds about 100 bytes.
        tag = hashlib.sha256(os.fsencode(self.run)).hexdigest()[:10]
        self.scratch = os.path.join(scratch, "abtest-" + tag)
        self.build = os.path.join(root, "run", "build")
        self.files = os.path.join(self.run, "files")
        self.blobs = Blobs(self.folder("blobs"))

    def folder(self, *parts: str) -> str:
        path = os.path.join(self.root, *parts)
        os.makedirs(path, exist_ok=True)
        return path

    def slot(self, kind: str, number: int) -> str:
        return os.path.join(self.run, f"{kind}{number:04}")

    def clear(self) -> None:
        remove(self.run)
        remove(self.scratch)

    def read(self, kind: str, key: str) -> Any:
        try:
            with open(os.path.join(self.root, kind, key + ".json"), encoding="ascii") as file:
                return json.load(file)
        except (FileNotFoundError, ValueError):  # a damaged record is as good as none
            return None

    def write(self, kind: str, key: str, value: Any) -> None:
        """A record appears whole or not at all."""
        path = os.path.join(self.folder(kind), key + ".json")
        with open(f"{path}.{os.getpid()}", "w", encoding="ascii") as file:
            file.write(json.dumps(value))
        os.replace(file.name, path)
