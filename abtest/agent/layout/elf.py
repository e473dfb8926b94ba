"""As much of the ELF format as layouts need: 64-bit, little-endian files."""

from __future__ import annotations

import hashlib
import struct
from contextlib import suppress
from typing import IO, Callable, Iterable, Iterator, NamedTuple

from ..cache import content
from ..cache.content import Content

MAGIC = b"\x7fELF\x02\x01"
HEADER = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_VARIABLE, _FUNCTION = 1, 2
PROGBITS, _SYMTAB, _DYNAMIC, _NOBITS, _DYNSYM = 1, 2, 6, 8, 11
_WRITABLE, _ALLOCATED, _EXECUTABLE, _MERGED = 1, 2, 4, 16
_RPATH, _RUNPATH = 15, 29
_TYPE = slice(16, 18)  # where a file says what it is
_OBJECT, _PROGRAM = b"\1\0", b"\2\0"  # ET_REL and ET_EXEC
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

    def within(self, data: Content) -> Content:
        return content.part(data, self.offset, self.size)


class Symbol(NamedTuple):
    name: bytes
    is_function: bool


def is_object(data: Content) -> bool:
    return data[: len(MAGIC)] == MAGIC and data[_TYPE] == _OBJECT


def is_native(data: Content) -> bool:
    """A program or shared library, be it ELF or Mach-O."""
    return (data[:4] == b"\x7fELF" and not is_object(data)) or (
        data[:4] == b"\xcf\xfa\xed\xfe" and data[12:13] != b"\1"
    )


def sections(data: Content) -> list[Section]:
    if data[: len(MAGIC)] != MAGIC:
        return []
    try:
        table, count, names = struct.unpack("<Q12xHH", data[0x28:0x40])
        if not table:
            return []
        first = HEADER.unpack(data[table : table + HEADER.size])  # holds the numbers that outgrow 16 bits
        rows = list(HEADER.iter_unpack(data[table : table + HEADER.size * (count or first[5])]))
        start, length = rows[first[6] if names == 0xFFFF else names][4:6]
        strings = data[start : start + length]
        return [
            Section(_string(strings, name), kind, flags, at, offset, size, link, align, table + HEADER.size * i)
            for i, (name, kind, flags, at, offset, size, link, _, align, _) in enumerate(rows)
        ]
    except MALFORMED:
        return []


def identity(data: Content, as_linked: Callable[[Iterable[bytes]], Iterable[bytes]] = iter) -> str:
    """The same for a linked file and for its stripped or installed copy. `as_linked` undoes abtest's own edits."""
    digest = hashlib.sha256()
    for section in sections(data):
        if section.is_loaded and section.has_content and not section.name.startswith((b".dyn", b".note")):
            for piece in as_linked(content.in_pieces(section.within(data))):
                digest.update(piece)
    return digest.hexdigest()


def functions_by_offset(data: Content) -> list[tuple[int, int, bytes]]:
    """Where in the file each function starts and ends, and its name."""
    return sorted({(start, start + size, symbol.name) for symbol, start, size in _symbols(data) if symbol.is_function})


def symbol_sizes(data: Content) -> dict[Symbol, int]:
    """Of functions and variables. Those of one name, in several files, are added up."""
    sizes: dict[Symbol, int] = {}
    for symbol, _, size in set(_symbols(data)):
        sizes[symbol] = sizes.get(symbol, 0) + size
    return sizes


def _symbols(data: Content) -> Iterator[tuple[Symbol, int, int]]:
    """Each with its place in the file and its size."""
    table = sections(data)
    for symbols in (section for section in table if section.kind in (_SYMTAB, _DYNSYM)):
        with suppress(*MALFORMED):
            strings = table[symbols.link].within(data)[:]
            for name, info, _, index, address, size in _SYMBOL.iter_unpack(symbols.within(data)[:]):
                if info & 0xF in (_VARIABLE, _FUNCTION) and 0 < index < len(table):
                    start = address - table[index].address + table[index].offset
                    yield Symbol(_string(strings, name), info & 0xF == _FUNCTION), start, size


def fix_its_address(file: IO[bytes]) -> None:
    """The kernel then loads a position-independent program where it was linked for, rather than at random."""
    file.seek(_TYPE.start)
    file.write(_PROGRAM)


def search_path(data: Content) -> tuple[int, bytes]:
    """The RUNPATH or RPATH, and where it is in the file."""
    table = sections(data)
    for section in (section for section in table if section.kind == _DYNAMIC):
        with suppress(*MALFORMED):
            for tag, value in struct.iter_unpack("<qQ", section.within(data)[:]):
                if tag in (_RPATH, _RUNPATH):
                    strings = table[section.link]
                    return strings.offset + value, _string(strings.within(data)[:], value)
    return 0, b""


def _string(strings: bytes, offset: int) -> bytes:
    return strings[offset : strings.index(b"\0", offset)]
