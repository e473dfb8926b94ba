"""One abtest at a time builds and measures on a machine."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from abtest.progress import Listener, Preparing


@contextmanager
def turn(who: str, listener: Listener) -> Iterator[None]:
    # Not under ABTEST_HOME or TMPDIR: other users' measurements use the same cores.
    path = os.environ.get("ABTEST_LOCK", "/tmp/abtest.lock")
    with suppress(FileExistsError):
        created = os.open(path, os.O_CREAT | os.O_EXCL)
        os.fchmod(created, 0o666)
        os.close(created)
    with open(os.open(path, os.O_RDWR | os.O_NOFOLLOW), "r+", encoding="utf-8", errors="replace") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            listener(Preparing(f"{who} is waiting for {lock.read(200) or 'another abtest'} to finish measuring"))
            fcntl.flock(lock, fcntl.LOCK_EX)
        lock.seek(0)
        lock.truncate()
        lock.write(f"{who} (process {os.getpid()})")
        lock.flush()
        yield
