"""Send the agent the files that it lacks."""

import base64
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import IO, Protocol

from abtest.agent.protocol import AddToBlob, FindMissingBlobs, PlainFiles, PutBlobs
from abtest.execution.building.toolchain import digest
from abtest.runners.session import Session

# Builds that record a time get this one, 2020-01-01. Source files have fixed times within some months of it.
EPOCH = 1_577_836_800
_SPREAD = 10**7  # seconds
BATCH = 8 << 20

Files = dict[str, tuple[str, str]]  # path -> git's mode and blob


class Library(Protocol):
    """Where trees and their contents come from: the repository, or for a worker, its client."""

    def files(self, tree: str) -> Files: ...

    def blobs(self, names: Sequence[str]) -> Iterator[tuple[str, IO[bytes]]]: ...


class Sources:
    def __init__(self, session: Session, library: Library) -> None:
        self.session = session
        self.library = library
        self.files = library.files
        self.sent: set[str] = set()

    def send(self, files: Files, base: Files | None = None, oldest: Collection[str] = ()) -> PlainFiles:
        """Files that differ from `base` get a later time, as a patch leaves them, so that their products are remade.

        Both times follow from the contents. A cache that goes by a file's path, size and time, as Python's byte code
        does, then cannot take one version of a file for another. The files in `oldest` come before all others, so that
        a build which has a rule for one of them makes it again.
        """
        base = files if base is None else base
        newer = {path: entry for path, entry in files.items() if base.get(path) != entry}
        earlier, later = (int(digest(some), 16) % _SPREAD for some in (base, newer))
        times = dict.fromkeys(newer, EPOCH + 60 + later) | dict.fromkeys(oldest, EPOCH - _SPREAD - later)
        self.provide(blob for _, blob in files.values())
        return {
            path: (int(mode, 8), blob, times.get(path, EPOCH - earlier) * 10**9, False)
            for path, (mode, blob) in files.items()
        }

    def provide(self, names: Iterable[str]) -> None:
        wanted = sorted(set(names) - self.sent)
        batch: dict[str, str] = {}
        size = 0
        for name, content in self.library.blobs(self.session.call(FindMissingBlobs(wanted))):
            piece = content.read(BATCH)
            if len(piece) == BATCH:
                self._send_in_pieces(name, piece, content)
                continue
            batch[name] = base64.b64encode(piece).decode()
            size += len(batch[name])
            if size > BATCH:
                self.session.call(PutBlobs(batch))
                batch, size = {}, 0
        self.session.call(PutBlobs(batch))
        self.sent.update(wanted)

    def _send_in_pieces(self, name: str, piece: bytes, rest: IO[bytes]) -> None:
        while piece:
            following = rest.read(BATCH)
            self.session.call(AddToBlob(name, base64.b64encode(piece).decode(), is_last=not following))
            piece = following
