"""Compressed files and archives. They are read into memory, so no name in them reaches the disk."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from abtest.errors import AbtestError

LIMIT = 256 << 20
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_DAMAGED = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    LookupError,
    OverflowError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)


class Unpacker:
    """Counts all that it reads against one limit."""

    def __init__(self) -> None:
        self.left = LIMIT

    def read(self, name: str, stream: IO[bytes]) -> bytes:
        data = stream.read(self.left + 1)
        self.left -= max(len(data), 4096)  # so that nesting or empty members end too
        if self.left < 0:
            raise AbtestError(f"{name}: the series unpacks to more than {LIMIT >> 20} MB, the limit.")
        return data

    def opened(self, name: str, data: bytes) -> bytes | dict[str, bytes]:
        """A file's plain content, or an archive's members."""
        try:
            while opener := next((o for magic, o in _COMPRESSED.items() if data.startswith(magic)), None):
                data = self.read(name, opener(io.BytesIO(data)))
            if data.startswith(b"PK\3\4") or data[257:263] in (b"ustar\0", b"ustar "):
                return {path.removeprefix("./"): self.read(name, stream) for path, stream in _members(data)}
        except _DAMAGED as error:
            raise AbtestError(f"{name} could not be unpacked: {error}", "Download it again.") from None
        return data


def _members(data: bytes) -> Iterator[tuple[str, IO[bytes]]]:
    if data.startswith(b"PK\3\4"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        yield from ((item.filename, archive.open(item)) for item in archive.infolist() if not item.is_dir())
        return
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        yield from ((item.name, stream) for item in tar if item.isfile() and (stream := tar.extractfile(item)))
