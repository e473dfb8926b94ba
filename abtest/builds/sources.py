"""Send the agent the files that it lacks."""

import base64
from collections.abc import Callable

from abtest.runners.session import Session

# Every source file carries this time, so that builds which record times agree. 2020-01-01.
EPOCH = 1_577_836_800
_BATCH = 8 << 20

Files = dict[str, tuple[str, str]]  # path -> git's mode and blob
Listing = dict[str, tuple[int, str, int, bool]]  # as the agent's Entry


class Sources:
    def __init__(self, session: Session, files: Callable[[str], Files], blob: Callable[[str], bytes]) -> None:
        self.session = session
        self.files = files
        self.blob = blob
        self.sent: set[str] = set()

    def listing(self, files: Files, newer: frozenset[str] = frozenset()) -> Listing:
        """Files in `newer` get a later time, as a patch leaves them, so that what is made from them is remade."""
        wanted = sorted({blob for _, blob in files.values()} - self.sent)
        batch: dict[str, str] = {}
        size = 0
        for name in self.session.call("missing", names=wanted):
            batch[name] = base64.b64encode(self.blob(name)).decode()
            size += len(batch[name])
            if size > _BATCH:
                self.session.call("put", blobs=batch)
                batch, size = {}, 0
        self.session.call("put", blobs=batch)
        self.sent.update(wanted)
        return {
            path: (int(mode, 8), blob, (EPOCH + 60 * (path in newer)) * 10**9, False)
            for path, (mode, blob) in files.items()
        }
