"""Notice a full disk. A program that runs out of room may well go on, and report success."""

from __future__ import annotations

import errno
import os
import tempfile

_PLENTY = 1 << 20
_PROBE = 16 << 10


def require_room(*folders: str) -> None:
    for folder in folders:
        space = os.statvfs(folder)
        # Root may use blocks that do not count as available, and some file systems count nothing. So try.
        if space.f_bavail * space.f_frsize < _PLENTY:
            try:
                with tempfile.TemporaryFile(dir=folder) as probe:
                    probe.write(bytes(_PROBE))
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise OSError(error.errno, error.strerror, folder) from None
