"""Lengthen each function's section in object files and archives.

Any linker then leaves a gap after each function, in its usual order, and `--gc-sections` cannot drop
a gap without its function.
"""

from __future__ import annotations

import random
import struct
from typing import Iterator

from . import elf

ARCHIVE = b"!<arch>\n"
_LEAD = 4096


def objects(data: bytes) -> list[bytes]:
    return [body for _, _, body in _members(data)] if data.startswith(ARCHIVE) else [data]


def functions(data: bytes) -> list[elf.Section]:
    return [s for s in elf.sections(data) if s.is_code and s.name.startswith(b".text")] if elf.is_object(data) else []


def pad(data: bytes, name: str, widest: int, rng: random.Random) -> bytes:
    """Gaps are shorter than `widest` bytes. The C runtime's own objects also get up to a page."""
    if data.startswith(ARCHIVE):
        return _pad_archive(data, widest, rng)
    if not elf.is_object(data):
        return data
    gaps = [(section, _gap(section, widest, rng)) for section in functions(data)]
    # These move all of the project's code, main() included. GNU ld puts .init first, and lld crtbegin's text.
    if name == "crtn.o":
        gaps += [(s, rng.randrange(0, _LEAD, 4)) for s in elf.sections(data) if s.name == b".init"]
    elif "crtbegin" in name:
        gaps = [(section, _gap(section, _LEAD, rng)) for section, _ in gaps]
    padded = bytearray(data)
    for section, gap in gaps:
        padded += bytes(-len(padded) % 16)
        struct.pack_into("<QQ", padded, section.header + 24, len(padded), section.size + gap)
        padded += data[section.offset : section.offset + section.size] + bytes(gap)
    return bytes(padded + bytes(-len(padded) % 16))


def _gap(section: elf.Section, widest: int, rng: random.Random) -> int:
    step = max(1, section.align)
    return step * rng.randrange(max(2, widest // step))


def _members(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    offset = len(ARCHIVE)
    while offset + 60 <= len(data):
        header = data[offset : offset + 60]
        size = int(header[48:58])
        yield offset, header, data[offset + 60 : offset + 60 + size]
        offset += 60 + size + size % 2


def _pad_archive(data: bytes, widest: int, rng: random.Random) -> bytes:
    padded = bytearray(ARCHIVE)
    moved = {}
    for offset, header, body in _members(data):
        moved[offset] = len(padded)
        body = pad(body, "", widest, rng)
        padded += header[:48] + b"%-10d" % len(body) + header[58:] + body + b"\n" * (len(body) % 2)
    # The symbol index is the first member: a count, then the offset of each symbol's member.
    word = {b"/": "I", b"/SYM64/": "Q"}.get(data[8:24].strip())
    if word:
        (count,) = struct.unpack_from(">" + word, data, 68)
        table, start = struct.Struct(f">{count}{word}"), 68 + struct.calcsize(word)
        table.pack_into(padded, start, *(moved[offset] for offset in table.unpack_from(data, start)))
    return bytes(padded)
