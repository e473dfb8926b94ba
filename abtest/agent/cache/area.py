"""The folders that the agent works in."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import nullcontext
from typing import Any, ContextManager

from ..system import fence
from .blobs import Blobs
from .folders import remove


class Area:
    """`root` outlives the agent, but for `root/run`.

    The build path and every arm's path have the same length, so that one can be written over the
    other inside any file. Each lane has a `run` folder of its own. What is stored names only `stored_build`.
    """

    def __init__(
        self,
        root: str,
        scratch: str,
        guest: bool = False,
        lane: int = 0,
        portable: bool = False,
        contained: bool = False,
    ) -> None:
        """`portable`: its builds go to other hosts, whose roots have other names of the same length."""
        self.root = root
        self.guest = guest
        self.is_contained = contained
        own = f"r{lane:02x}" if lane else "run"
        self.run = os.path.join(root, (f"a{lane:02x}" if lane else "aux") if guest else own)
        self.lock = os.path.join(root, f"lock-{own}" if lane else "lock")
        # Short, because servers put their sockets here and a socket's path holds about 100 bytes.
        tag = hashlib.sha256(os.fsencode(self.run)).hexdigest()[:10]
        self.scratch = os.path.join(scratch, "abtest-" + tag)
        self.build = os.path.join(root, own, "build")
        self.stored_build = os.path.join(
            "/abtest".ljust(len(os.fsencode(root)), "_") if portable else root, "run", "build"
        )
        self.files = os.path.join(self.run, "files")
        self.blobs = Blobs(self.folder("blobs"))
        self.damaged = self.blobs.damaged

    def folder(self, *parts: str) -> str:
        path = os.path.join(self.root, *parts)
        os.makedirs(path, exist_ok=True)
        return path

    def slot(self, kind: str, number: int) -> str:
        return os.path.join(self.run, f"{kind}{number:04}")

    def fence(self, *writable: str) -> ContextManager[fence.Fence | None]:
        """For a patch's commands in a container. Below `root`, they may change only these folders and their home."""
        return fence.around(self.root, [self.folder("home"), *writable]) if self.is_contained else nullcontext()

    def clear(self) -> None:
        remove(self.run)
        remove(self.scratch)

    def read(self, kind: str, key: str) -> Any:
        return self.load(os.path.join(self.root, kind, key + ".json"))

    def load(self, path: str) -> Any:
        """A damaged record is as good as none."""
        try:
            with open(path, encoding="ascii") as file:
                return json.load(file)
        except FileNotFoundError:
            return None
        except ValueError:
            self.damaged.append(path)
            return None

    def manifest(self, key: str) -> dict[str, Any]:
        """Of a build that was there a moment ago."""
        manifest: dict[str, Any] | None = self.read("builds", key)
        if manifest is None:
            raise OSError(f"{self.root}/builds/{key}.json in the cache is damaged. `abtest resume` makes it again.")
        return manifest

    def write(self, kind: str, key: str, value: Any) -> None:
        """A record appears whole or not at all."""
        path = os.path.join(self.folder(kind), key + ".json")
        with open(f"{path}.{os.urandom(4).hex()}", "w", encoding="ascii") as file:
            file.write(json.dumps(value))
        os.replace(file.name, path)
