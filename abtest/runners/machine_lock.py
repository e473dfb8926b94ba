"""One abtest at a time builds and measures on a machine."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Literal, TextIO, cast

from abtest.errors import AbtestError
from abtest.progress import Listener, Preparing

Activity = Literal["building", "timing", "alone"]

_has_the_turn = ContextVar("has_the_turn", default=False)  # a forked process inherits it, along with the lock


@contextmanager
def turn(who: str, listener: Listener, shared: bool = False) -> Iterator[None]:
    """Workers have `shared` turns: several may divide a host's cores among them."""
    if _has_the_turn.get():
        yield
        return
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    with _opened("") as lock:
        try:
            fcntl.flock(lock, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            listener(Preparing(f"{who} is waiting for {lock.read(200) or 'another abtest'} to finish measuring"))
            fcntl.flock(lock, kind)
        if lock.writable():
            lock.seek(0)
            lock.truncate()
            lock.write(f"{who} (process {os.getpid()})")
            lock.flush()
        yield


@contextmanager
def one_turn_for_all(who: str, listener: Listener) -> Iterator[None]:
    """Experiments that start within it do not wait again, so none of their time limit is spent on waiting."""
    with turn(who, listener):
        token = _has_the_turn.set(True)
        try:
            yield
        finally:
            _has_the_turn.reset(token)


@contextmanager
def doing(activity: Activity) -> Iterator[None]:
    """Among all lanes and workers of a host, builds go side by side, and so do trials, but never the two together."""
    with _opened(".door") as door, _opened(".building") as building, _opened(".timing") as timing:
        fcntl.flock(door, fcntl.LOCK_EX)  # whoever waits holds up all who come later, and so is not passed for ever
        for name, lock in (("building", building), ("timing", timing)):
            fcntl.flock(lock, fcntl.LOCK_SH if name == activity else fcntl.LOCK_EX)
            if activity not in (name, "alone"):
                fcntl.flock(lock, fcntl.LOCK_UN)
        fcntl.flock(door, fcntl.LOCK_UN)
        yield


def _opened(suffix: str) -> TextIO:
    # Not under ABTEST_HOME or TMPDIR: other users' measurements use the same cores.
    path = os.environ.get("ABTEST_LOCK", "/tmp/abtest.lock") + suffix
    try:
        with suppress(FileExistsError):
            created = os.open(path, os.O_CREAT | os.O_EXCL)
            os.fchmod(created, 0o666)
            os.close(created)
        # Another user's file can be locked without the right to write to it.
        flags, mode = (os.O_RDWR, "r+") if os.access(path, os.W_OK) else (os.O_RDONLY, "r")
        return cast(TextIO, open(os.open(path, flags | os.O_NOFOLLOW), mode, encoding="utf-8", errors="replace"))
    except OSError as error:
        raise AbtestError(
            f"The lock {path} cannot be opened: {error.strerror}.",
            "Have its owner remove it, or name another file with ABTEST_LOCK.",
        ) from None
