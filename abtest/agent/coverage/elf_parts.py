"""Read the parts of an ELF object that has a section for each function and variable."""

from __future__ import annotations

import os
import re
import struct
from typing import NamedTuple

from ..layout import elf
from .parts import ObjectFile, Part, Reference

_SYMBOL, _RELOCATION = struct.Struct("<IBBHQQ"), struct.Struct("<QIIq")
_SYMTAB, _RELA, _SYMTAB_SHNDX = 2, 4, 18  # types of section
_FUNCTION, _SECTION, _FILE = 2, 3, 4  # types of symbol
_STRINGS = 0x20  # a flag of a merged section
_FIRST_RESERVED, _IN_ANOTHER_TABLE = 0xFF00, 0xFFFF  # numbers of sections
_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|m|mm)")
_RUST_FILE = re.compile(rb"[^\0\n]*\w\.rs\0?")
_LARGEST_RUST_PLACE = 256  # bytes


class _Symbol(NamedTuple):
    name: bytes
    type: int
    is_global: bool
    section: int
    value: int


def read(data: bytes) -> ObjectFile:
    sections = elf.sections(data)
    symbols = _symbols(data, sections)
    parts = {
        index: Part(each.name, each.is_code, _content(each, data), section=each.name)
        for index, each in enumerate(sections)
        if each.is_loaded and each.size and not each.name.startswith((b".eh_frame", b".gcc_except", b".note"))
    }
    for symbol in (each for each in symbols if each.section in parts):
        part = parts[symbol.section]
        if symbol.type == _FUNCTION:
            part.functions.append(symbol.name)
            part.name = min(part.functions)
        elif symbol.is_global and not part.is_code:
            part.exported.append(symbol.name)

    def reference(offset: int, kind: int, number: int, addend: int) -> Reference:
        symbol = symbols[number]
        if symbol.section not in parts:
            return Reference(offset, kind, addend, symbol.name)
        if not sections[symbol.section].is_merged:
            return Reference(offset, kind, symbol.value + addend, parts[symbol.section])
        start, addend = (addend, 0) if symbol.type == _SECTION else (symbol.value, addend)
        constant = _constant(sections[symbol.section], data, parts[symbol.section].content, start)
        return Reference(offset, kind, addend, Part(b"", False, constant))

    for section in (each for each in sections if each.kind == _RELA):
        if part_of := parts.get(elf.HEADER.unpack_from(data, section.header)[7]):
            part_of.references = [reference(*row) for row in _RELOCATION.iter_unpack(section.within(data)[:])]
    for part in parts.values():
        _forget_line_number(part)
    files = [os.path.basename(os.fsdecode(symbol.name)) for symbol in symbols if symbol.type == _FILE]
    return ObjectFile(files[0] if len(files) == 1 and _SOURCE.fullmatch(files[0]) else "", list(parts.values()), data)


def _content(section: elf.Section, data: bytes) -> bytes:
    return section.within(data)[:] if section.has_content else b"%d zeros" % section.size


def _symbols(data: bytes, sections: list[elf.Section]) -> list[_Symbol]:
    table = next((each for each in sections if each.kind == _SYMTAB), None)
    if table is None:
        return []
    strings = sections[table.link].within(data)[:]
    large = b"".join(each.within(data)[:] for each in sections if each.kind == _SYMTAB_SHNDX)
    symbols = []
    for number, (name, info, _, section, value, _) in enumerate(_SYMBOL.iter_unpack(table.within(data)[:])):
        if section >= _FIRST_RESERVED:
            section = struct.unpack_from("<I", large, 4 * number)[0] if section == _IN_ANOTHER_TABLE else 0
        symbols.append(_Symbol(strings[name : strings.index(b"\0", name)], info & 0xF, info >= 16, section, value))
    return symbols


def _constant(section: elf.Section, data: bytes, content: bytes, start: int) -> bytes:
    """One of the numbers or strings that share a merged section."""
    width = elf.HEADER.unpack_from(data, section.header)[9] or 1
    if not section.flags & _STRINGS:
        return content[start : start + width]
    ends = (end for end in range(start, len(content), width) if not any(content[end : end + width]))
    return content[start : next(ends, len(content))]


def _forget_line_number(part: Part) -> None:
    """Rust keeps the place of each panic, test and log message. Else all code below an added line would differ."""
    if not part.is_code and len(part.content) <= _LARGEST_RUST_PLACE:
        targets = [reference.target for reference in part.references]
        if any(isinstance(target, Part) and _RUST_FILE.fullmatch(target.content) for target in targets):
            part.content = bytes(len(part.content))
