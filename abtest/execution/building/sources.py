"""Send the agent the files that it lacks."""

import base64
from collections.abc import Callable

from abtest.agent.protocol import FindMissingBlobs, PlainFiles, PutBlobs
from abtest.runners.session import Session

# Every source file carries this time, so that builds which record times agree. 2020-01-01.
EPOCH = 1_577_836_800
_BATCH = 8 << 20

Files = dict[str, tuple[str, str]]  # path -> git's mode and blob


class Sources:
    def __init__(self, session: Session, files: Callable[[str], Files], blob: Callable[[str], bytes]) -> None:
        self.session = session
        self.files = files
        self.blob = blob
        self.sent: set[str] = set()

    def send(self, files: Files, newer: frozenset[str] = frozenset()) -> PlainFiles:
        """Files in `newer` get a later time, as a patch leaves them, so that what is made from them is remade."""
        wanted = sorted({blob for _, blob in files.values()} - self.sent)
        batch: dict[str, str] = {}
        size = 0
        for name in self.session.call(FindMissingBlobs(wanted)):
            batch[name] = base64.b64encode(self.blob(name)).decode()
            size += len(batch[name])
            if size > _BATCH:
                self.session.call(PutBlobs(batch))
                batch, size = {}, 0
        self.session.call(PutBlobs(batch))
        self.sent.update(wanted)
        return {
            path: (int(mode, 8), blob, (EPOCH + 60 * (path in newer)) * 10**9, False)
            for path, (mode, blob) in files.items()
        }
