"""Read the parts of a Go package's archive. The format is that of cmd/internal/goobj, since Go 1.18."""

from __future__ import annotations

import re
import struct
from itertools import accumulate

from .parts import ObjectFile, Part, Reference

_START = re.compile(rb"(?<=\n!\n)\0go1\d\dld")
_BLOCKS = struct.Struct("<20x19I")  # after the magic, a fingerprint and flags: where each block starts
_DEFINITIONS = slice(3, 9)  # the package's own symbols, three other kinds of definition, and references by name
_RELOCATION_INDEX, _DATA_INDEX, _RELOCATIONS, _DATA, _NAMES = 11, 13, 14, 16, 17
_SYMBOL = struct.Struct("<IIHBBBII")  # its name's length and place, its ABI, its kind, two flags, size and alignment
_RELOCATION = struct.Struct("<iBHqII")  # its place, size and type, an addend, and the target's package and number
_NAME = struct.Struct("<IIII")  # a package and a number, and the length and place of that symbol's name
_TEXT = 1
# What stands in the place of a package, and the block of definitions that the symbol's number then counts in.
_OWN_PACKAGE = {0x7FFFFFFB: 0, 0x7FFFFFFE: 1, 0x7FFFFFFD: 2, 0x7FFFFFFF: 3}


def read(archive: bytes) -> ObjectFile:
    return ObjectFile(
        "", [part for found in _START.finditer(archive) for part in _parts(archive[found.start() :])], b""
    )


def _parts(data: bytes) -> list[Part]:
    blocks = _BLOCKS.unpack_from(data)
    edges = blocks[_DEFINITIONS]
    firsts = [0, *accumulate((end - start) // _SYMBOL.size for start, end in zip(edges, edges[1:]))]
    symbols = list(_SYMBOL.iter_unpack(data[edges[0] : edges[-1]]))
    names = [data[place : place + length] for length, place, *_ in symbols]
    foreign = {
        (package, number): data[place : place + length]
        for package, number, length, place in _NAME.iter_unpack(data[blocks[_NAMES] : blocks[_NAMES + 1]])
    }
    count = firsts[-2]  # the rest are only referred to
    relocations, contents = (
        struct.unpack_from(f"<{count + 1}I", data, blocks[index]) for index in (_RELOCATION_INDEX, _DATA_INDEX)
    )
    parts = []
    for index, (name, (_, _, _, kind, _, _, size, _)) in enumerate(zip(names, symbols[:count])):
        content = data[blocks[_DATA] + contents[index] : blocks[_DATA] + contents[index + 1]]
        parts.append(Part(name, kind == _TEXT, content or b"%d zeros" % size))
        (parts[-1].functions if kind == _TEXT else parts[-1].exported).append(name)

    def target(package: int, number: int) -> Part | bytes:
        if package not in _OWN_PACKAGE:
            return foreign.get((package, number), b"builtin %d" % number)
        index = firsts[_OWN_PACKAGE[package]] + number
        return parts[index] if index < count else names[index]

    for index, part in enumerate(parts):
        start, end = (blocks[_RELOCATIONS] + _RELOCATION.size * relocations[each] for each in (index, index + 1))
        part.references = [
            Reference(offset, kind, addend, target(package, number))
            for offset, size, kind, addend, package, number in _RELOCATION.iter_unpack(data[start:end])
            if size  # the others only tell the linker what to keep
        ]
    return [part for part in parts if part.name]
