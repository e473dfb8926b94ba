"""The functions in a Go package's archive. The format is that of cmd/internal/goobj, since Go 1.16."""

from __future__ import annotations

import re
import struct
from typing import Iterator, NamedTuple

_MAGIC = re.compile(rb"\n!\n\0go1\d\dld")
_BEFORE_THE_MAGIC = 3
_OFFSETS_AT = 20  # after the magic, a fingerprint and flags: where each block starts
# The symbols of the package itself, and those that are known by name, as the assembler's are. The blocks between them
# hold symbols that are known by their content, which must keep their size.
_BLOCKS = (3, 6)
_SYMBOL = struct.Struct("<IIHBBBII")  # its name's length and place, its ABI, its kind, two flags, size and alignment
_TEXT, _SIZE_AT = 1, 13


class GoFunction(NamedTuple):
    name: bytes
    size: int
    size_at: int  # where in the archive that is written


def functions(archive: bytes) -> Iterator[GoFunction]:
    for found in _MAGIC.finditer(archive):
        start = found.start() + _BEFORE_THE_MAGIC
        for block in _BLOCKS:
            first, last = struct.unpack_from("<II", archive, start + _OFFSETS_AT + 4 * block)
            for place in range(start + first, start + last, _SYMBOL.size):
                length, name_at, abi, kind, _, _, size, _ = _SYMBOL.unpack_from(archive, place)
                if kind == _TEXT and size:
                    name = archive[start + name_at : start + name_at + length]
                    yield GoFunction(b"%s %d" % (name, abi), size, place + _SIZE_AT)


def set_size(archive: bytearray, function: GoFunction, size: int) -> None:
    """The linker fills the rest with padding."""
    struct.pack_into("<I", archive, function.size_at, size)
