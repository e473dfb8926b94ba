"""As much of the ELF format as layouts need: 64-bit, little-endian files."""

from __future__ import annotations

import hashlib
import struct
from contextlib import suppress
from typing import NamedTuple

MAGIC = b"\x7fELF\x02\x01"
HEADER = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_FUNCTION = 2
PROGBITS, _SYMTAB, _DYNAMIC, _NOBITS, _DYNSYM = 1, 2, 6, 8, 11
_WRITABLE, _ALLOCATED, _EXECUTABLE, _MERGED = 1, 2, 4, 16
_RPATH, _RUNPATH = 15, 29
_PROGRAM = b"\2\0"  # ET_EXEC
# What comes of reading test data, or a packed program.
MALFORMED = (struct.error, IndexError, ValueError, OverflowError)


class Section(NamedTuple):
    name: bytes
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    align: int
    header: int  # where its header is in the file

    @property
    def is_code(self) -> bool:
        return bool(self.flags & _EXECUTABLE) and self.size > 0

    @property
    def is_loaded(self) -> bool:
        return bool(self.flags & _ALLOCATED)

    @property
    def is_writable(self) -> bool:
        return bool(self.flags & _WRITABLE)

    @property
    def is_merged(self) -> bool:
        """The linker keeps one copy of each constant in it."""
        return bool(self.flags & _MERGED)

    @property
    def has_content(self) -> bool:
        return self.kind != _NOBITS


def is_object(data: bytes) -> bool:
    return data.startswith(MAGIC) and data[16:18] == b"\1\0"


def is_native(data: bytes) -> bool:
    """A program or shared library, be it ELF or Mach-O."""
    return (data.startswith(b"\x7fELF") and not is_object(data)) or (
        data.startswith(b"\xcf\xfa\xed\xfe") and data[12:13] != b"\1"
    )


def sections(data: bytes) -> list[Section]:
    if not data.startswith(MAGIC):
        return []
    try:
        (table,) = struct.unpack_from("<Q", data, 0x28)
        count, names = struct.unpack_from("<HH", data, 0x3C)
        if not table:
            return []
        first = HEADER.unpack_from(data, table)  # holds the numbers that outgrow 16 bits
        rows = list(HEADER.iter_unpack(data[table : table + HEADER.size * (count or first[5])]))
        strings = rows[first[6] if names == 0xFFFF else names][4]
        return [
            Section(_string(data, strings + name), kind, flags, at, offset, size, link, align, table + HEADER.size * i)
            for i, (name, kind, flags, at, offset, size, link, _, align, _) in enumerate(rows)
        ]
    except MALFORMED:
        return []


def identity(data: bytes) -> str:
    """The same for a linked file and for its stripped or installed copy."""
    digest = hashlib.sha256()
    for section in sections(data):
        if section.is_loaded and section.has_content and not section.name.startswith(b".dyn"):
            digest.update(data[section.offset : section.offset + section.size])
    return digest.hexdigest()


def functions_by_offset(data: bytes) -> list[tuple[int, int, bytes]]:
    """Where in the file each function starts and ends, and its name."""
    table, found = sections(data), set()
    for symbols in (section for section in table if section.kind in (_SYMTAB, _DYNSYM)):
        with suppress(*MALFORMED):
            for name, info, _, index, address, size in _SYMBOL.iter_unpack(data[symbols.offset :][: symbols.size]):
                if info & 0xF == _FUNCTION and 0 < index < len(table):
                    start = address - table[index].address + table[index].offset
                    found.add((start, start + size, _string(data, table[symbols.link].offset + name)))
    return sorted(found)


def at_its_own_address(data: bytes) -> bytes:
    """The kernel then loads a position-independent program where it was linked for, rather than at random."""
    return data[:16] + _PROGRAM + data[18:]


def search_path(data: bytes) -> tuple[int, bytes]:
    """The RUNPATH or RPATH, and where it is in the file."""
    table = sections(data)
    for section in (section for section in table if section.kind == _DYNAMIC):
        with suppress(*MALFORMED):
            for tag, value in struct.iter_unpack("<qQ", data[section.offset :][: section.size]):
                if tag in (_RPATH, _RUNPATH):
                    offset = table[section.link].offset + value
                    return offset, _string(data, offset)
    return 0, b""


def _string(data: bytes, offset: int) -> bytes:
    return data[offset : data.index(b"\0", offset)]
