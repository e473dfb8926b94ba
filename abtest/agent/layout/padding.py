"""Lengthen sections in object files and archives.

Any linker then leaves a gap after each, in its usual order, and `--gc-sections` cannot drop a gap without its
function.
"""

from __future__ import annotations

import io
import re
import struct
from typing import IO, Iterator, Mapping, NamedTuple

from ..cache import content
from ..cache.content import Content
from . import elf

ARCHIVE = b"!<arch>\n"
_MEMBER_HEADER = 60  # bytes
_SIZE = slice(48, 58)  # where that header has the member's size
# The linker merges and places the other sections by rules of its own.
_PADDABLE = re.compile(rb"\.text.*|\.(rodata|bss|data(?!\.rel\.ro))(\..*)?")


class Member(NamedTuple):
    """An object file, alone or in an archive."""

    header: bytes  # empty outside an archive
    offset: int
    size: int
    sections: list[elf.Section]  # those that can be lengthened

    def within(self, data: Content) -> Content:
        return content.part(data, self.offset, self.size)


class Padding(NamedTuple):
    """What becomes of one section."""

    length: int
    align: int
    ending: bytes = b""  # its last bytes; the rest of the gap is zeros


def objects(data: Content) -> Iterator[Content]:
    entries = _entries(data)
    return (entry.within(data) for entry in entries) if entries else iter([data])


def functions(data: Content) -> list[elf.Section]:
    return [s for s in elf.sections(data) if s.is_code and s.name.startswith(b".text")] if elf.is_object(data) else []


def members(data: Content, name: str) -> list[Member]:
    found = [entry._replace(sections=_paddable(entry.within(data), "")) for entry in _entries(data)]
    return found or [Member(b"", 0, len(data), _paddable(data, name))]


def _paddable(data: Content, name: str) -> list[elf.Section]:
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


def write_padded(file: IO[bytes], data: Content, parts: list[Member], paddings: Mapping[int, Padding]) -> None:
    """`paddings` are by where each section's header is in `data`."""
    if isinstance(data, bytes):  # going back and forth in a file would slow every trial's set-up
        _write(padded := io.BytesIO(), data, parts, paddings)
        file.write(padded.getvalue())
    else:
        _write(file, data, parts, paddings)


def _write(file: IO[bytes], data: Content, parts: list[Member], paddings: Mapping[int, Padding]) -> None:
    if not parts[0].header:
        _write_member(file, data, parts[0], paddings)
        return
    file.write(ARCHIVE)
    moved = {}
    for member in parts:
        start = moved[member.offset - _MEMBER_HEADER] = file.tell()
        file.write(member.header)
        size = _write_member(file, member.within(data), member, paddings)
        file.write(b"\n" * (size % 2))
        _write_at(file, start + _SIZE.start, b"%-10d" % size)
    start, offsets, form = _symbol_index(data, parts[0])
    _write_at(file, start, form.pack(*(moved[offset] for offset in offsets)))


def _write_member(file: IO[bytes], body: Content, member: Member, paddings: Mapping[int, Padding]) -> int:
    """Each longer section is a copy at the end of the file, to which its header then points. Returns the new size."""
    start, size = file.tell(), len(body)
    file.writelines(content.in_pieces(body))
    if not member.sections:
        return size
    first = member.sections[0].header
    headers = bytearray(body[first : member.sections[-1].header + elf.HEADER.size])
    for section in member.sections:
        padding = paddings.get(member.offset + section.header)
        if padding is None:
            continue
        length, align, ending = padding
        size += file.write(bytes(-size % 16))
        struct.pack_into("<QQ", headers, section.header - first + 24, size, length)
        struct.pack_into("<Q", headers, section.header - first + 48, align)
        gap = length - len(ending)
        if section.has_content:
            file.writelines(content.in_pieces(section.within(body)))
            gap -= section.size
        elif ending:
            struct.pack_into("<I", headers, section.header - first + 4, elf.PROGBITS)
        else:
            continue
        file.write(bytes(gap) + ending)
        size += length
    _write_at(file, start + first, bytes(headers))
    return size


def _write_at(file: IO[bytes], offset: int, data: bytes) -> None:
    end = file.tell()
    file.seek(offset)
    file.write(data)
    file.seek(end)


def _entries(data: Content) -> list[Member]:
    """The members, as yet without their sections. There are none, unless `data` is a sound archive."""
    if data[: len(ARCHIVE)] != ARCHIVE:
        return []
    found, offset = [], len(ARCHIVE)
    while offset + _MEMBER_HEADER <= len(data):
        header = data[offset : offset + _MEMBER_HEADER]
        if not header[_SIZE].strip().isdigit():
            return []
        offset, size = offset + _MEMBER_HEADER, int(header[_SIZE])
        found.append(Member(header, offset, min(size, len(data) - offset), []))
        offset += size + size % 2
    try:
        _, indexed, _ = _symbol_index(data, found[0])
    except elf.MALFORMED:
        return []
    return found if {member.offset - _MEMBER_HEADER for member in found}.issuperset(indexed) else []


def _symbol_index(archive: Content, first: Member) -> tuple[int, tuple[int, ...], struct.Struct]:
    """The first member has a count, then the offset of each symbol's member. Gives where they are, and how."""
    word = {b"/": "I", b"/SYM64/": "Q"}.get(first.header[:16].strip())
    if not word:
        return 0, (), struct.Struct("")
    index, width = first.within(archive), struct.calcsize(word)
    (count,) = struct.unpack(">" + word, index[:width])
    form = struct.Struct(f">{count}{word}")
    return first.offset + width, form.unpack(index[width : width + form.size]), form
