"""What a toolchain must offer so that its binaries can be given layouts.

Each has two halves. During a build, a stand-in for its linker writes a record of each link: `record.py` for gcc, clang
and rustc, and `go_record.py` for Go. A record names its `toolchain`, has its `inputs` as blobs, counts the `functions`
that can move, and says in `fixed` why none can. For each trial, a `LayoutToolchain` then links those records again.
"""

from __future__ import annotations

import os
import queue
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any, Iterator, Mapping, NamedTuple, Protocol

from ..cache import pieces
from ..cache.area import Area
from ..cache.folders import remove
from ..protocol import CannotMove, LayoutSpec
from .link import RelinkFailed

Records = Mapping[str, Mapping[str, Any]]  # the link of each build of one binary, by the binary's blob


class Linked(NamedTuple):
    file: str  # until the relinker discards it
    folders: tuple[str, ...]  # that it may name in place of the build path
    has_address: bool  # it is a program, and loads at the trial's address

    def naming(self, build_path: str) -> Iterator[bytes]:
        data = pieces.of(self.file)
        for folder in (folder for folder in self.folders if folder != build_path):
            data = pieces.replaced(data, os.fsencode(folder), os.fsencode(build_path))
        return data


class LayoutToolchain(Protocol):
    def draw(self, path: str, records: Records, layout: LayoutSpec, pool: Executor) -> dict[str, Future[Linked]]:
        """Link each build of one binary in this layout. The call or a future raises `CannotMove` if that fails."""


class LinkFolders:
    """Folders to link in, each with a path as long as the build path, and a place for what has been linked."""

    def __init__(self, area: Area, count: int) -> None:
        self._outputs = os.path.join(area.run, "linked")
        self._free: queue.Queue[str] = queue.Queue()
        for number in range(count):
            self._free.put(area.slot("l", number))

    @contextmanager
    def one_for(self, path: str) -> Iterator[str]:
        folder = self._free.get()
        try:
            yield folder
        except RelinkFailed as error:
            raise CannotMove(path, str(error)) from None
        finally:
            self._free.put(folder)

    def keep(self, linked: str) -> str:
        """Move a file out of the next link's way."""
        kept = os.path.join(self._outputs, os.urandom(8).hex())
        os.makedirs(self._outputs, exist_ok=True)
        os.rename(linked, kept)
        return kept

    def discard(self) -> None:
        remove(self._outputs)
