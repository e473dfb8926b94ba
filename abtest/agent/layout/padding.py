"""Lengthen sections in object files and archives.

Any linker then leaves a gap after each, in its usual order, and `--gc-sections` cannot drop a gap without its
function.
"""

from __future__ import annotations

import re
import struct
from typing import Mapping, NamedTuple

from . import elf

ARCHIVE = b"!<arch>\n"
# The linker merges and places the other sections by rules of its own.
_PADDABLE = re.compile(rb"\.text.*|\.(rodata|bss|data(?!\.rel\.ro))(\..*)?")


class Member(NamedTuple):
    """An object file, alone or in an archive."""

    header: bytes  # empty outside an archive
    offset: int
    size: int
    sections: list[elf.Section]  # those that can be lengthened


class Padding(NamedTuple):
    """What becomes of one section."""

    length: int
    align: int
    ending: bytes = b""  # its last bytes; the rest of the gap is zeros


def objects(data: bytes) -> list[bytes]:
    return [body for _, _, body in _entries(data)] or [data]


def functions(data: bytes) -> list[elf.Section]:
    return [s for s in elf.sections(data) if s.is_code and s.name.startswith(b".text")] if elf.is_object(data) else []


def members(data: bytes, name: str) -> list[Member]:
    found = [Member(header, offset + 60, len(body), _paddable(body, "")) for offset, header, body in _entries(data)]
    return found or [Member(b"", 0, len(data), _paddable(data, name))]


def _paddable(data: bytes, name: str) -> list[elf.Section]:
    found = []
    for section in elf.sections(data) if elf.is_object(data) else ():
        # GNU ld puts .init before all other code. It is one function, and the C runtime's crtn.o has its end.
        leads = name == "crtn.o" and section.name == b".init"
        if (
            section.size
            and section.is_loaded
            and not section.is_merged
            and (section.offset + section.size <= len(data) or not section.has_content)
            and (leads or _PADDABLE.fullmatch(section.name))
        ):
            found.append(section)
    return found


def pad(data: bytes, parts: list[Member], paddings: Mapping[int, Padding]) -> bytes:
    """`paddings` are by where each section's header is in `data`."""
    if not parts[0].header:
        return _pad_member(data, parts[0], paddings)
    padded = bytearray(ARCHIVE)
    moved = {}
    for member in parts:
        moved[member.offset - 60] = len(padded)
        body = _pad_member(data, member, paddings)
        padded += member.header[:48] + b"%-10d" % len(body) + member.header[58:] + body + b"\n" * (len(body) % 2)
    table, start = _symbol_index(data)
    table.pack_into(padded, start, *(moved[offset] for offset in table.unpack_from(data, start)))
    return bytes(padded)


def _pad_member(data: bytes, member: Member, paddings: Mapping[int, Padding]) -> bytes:
    """Each longer section is a copy at the end of the file, to which its header then points."""
    padded = bytearray(data[member.offset : member.offset + member.size])
    for section in member.sections:
        padding = paddings.get(member.offset + section.header)
        if padding is None:
            continue
        length, align, ending = padding
        padded += bytes(-len(padded) % 16)
        struct.pack_into("<QQ", padded, section.header + 24, len(padded), length)
        struct.pack_into("<Q", padded, section.header + 48, align)
        content = bytearray()
        if section.has_content:
            content = padded[section.offset : section.offset + section.size]
        elif ending:
            struct.pack_into("<I", padded, section.header + 4, elf.PROGBITS)
        else:
            continue
        padded += content + bytes(length - len(content) - len(ending)) + ending
    return bytes(padded)


def _entries(data: bytes) -> list[tuple[int, bytes, bytes]]:
    """The offset, header and content of each member. There are none, unless `data` is a sound archive."""
    if not data.startswith(ARCHIVE):
        return []
    found, offset = [], len(ARCHIVE)
    while offset + 60 <= len(data):
        header = data[offset : offset + 60]
        if not header[48:58].strip().isdigit():
            return []
        size = int(header[48:58])
        found.append((offset, header, data[offset + 60 : offset + 60 + size]))
        offset += 60 + size + size % 2
    try:
        table, start = _symbol_index(data)
        indexed = table.unpack_from(data[: 68 + len(found[0][2])], start)
    except elf.MALFORMED:
        return []
    return found if {offset for offset, _, _ in found}.issuperset(indexed) else []


def _symbol_index(archive: bytes) -> tuple[struct.Struct, int]:
    """It is the first member: a count, then the offset of each symbol's member. Returns their format and start."""
    word = {b"/": "I", b"/SYM64/": "Q"}.get(archive[8:24].strip())
    if not word:
        return struct.Struct(""), 0
    (count,) = struct.unpack_from(">" + word, archive, 68)
    return struct.Struct(f">{count}{word}"), 68 + struct.calcsize(word)
