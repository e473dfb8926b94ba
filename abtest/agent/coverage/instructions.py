"""Which instructions of a function differ from those of its version in another build.

A run that reaches none of them, in either build, executes the same instructions in both. That sees past a changed
branch that is never taken, and past the line numbers that error messages hold.
"""

from __future__ import annotations

import bisect
import os
import re
import shutil
import subprocess
import tempfile
from difflib import SequenceMatcher
from typing import Callable, NamedTuple

from .parts import ObjectFile, Part, Reference

_SECTION = re.compile(r"^Disassembly of section (.*):$", re.MULTILINE)
_ROW = re.compile(r"^ *([0-9a-f]+):\t(.*?)(?:\s+# .*)?$", re.MULTILINE)
_JUMP = re.compile(r"(.*)\b([0-9a-f]+) <.*>")
_PADDING = re.compile(r"(data16 |cs )*(nop|xchg +%ax,%ax)")
# The linker rewrites the instructions around a reference to a thread's variable, so they begin elsewhere.
_REWRITTEN = (b"__tls_get_addr", b"_TLS_MODULE_BASE_")
_MOST_ALIGNED = 4000  # instructions. To align two longer functions takes too long


class Instruction(NamedTuple):
    offset: int
    text: str  # with what it refers to, and without the place that it jumps to
    jumps_to: int | None


def listings(
    file: ObjectFile, parts: list[Part], identity: Callable[[Reference], str]
) -> dict[Part, list[Instruction]]:
    """Those that cannot be had are left out."""
    parts = [
        part
        for part in parts
        if part.section and len(part.functions) == 1 and not any(ref.target in _REWRITTEN for ref in part.references)
    ]
    if not (parts and shutil.which("objdump")):
        return {}
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(file.data)
        copy.flush()
        command = ["objdump", "-dz", "--no-show-raw-insn", *(f"-j{os.fsdecode(part.section)}" for part in parts)]
        printed = subprocess.run([*command, copy.name], capture_output=True, env={**os.environ, "LC_ALL": "C"}).stdout
    pieces = _SECTION.split(os.fsdecode(printed))
    names = pieces[1::2]
    texts = {name: text for name, text in zip(names, pieces[2::2]) if names.count(name) == 1 and "(bad)" not in text}
    return {
        part: _instructions(texts[os.fsdecode(part.section)], part, identity)
        for part in parts
        if os.fsdecode(part.section) in texts
    }


def _instructions(listing: str, part: Part, identity: Callable[[Reference], str]) -> list[Instruction]:
    rows = [(int(offset, 16), text) for offset, text in _ROW.findall(listing)]
    starts, references = [offset for offset, _ in rows], [""] * len(rows)
    for reference in part.references:
        references[bisect.bisect_right(starts, reference.offset) - 1] += " " + identity(reference)
    found = []
    for (offset, text), refers_to in zip(rows, references):
        jump = _JUMP.fullmatch(text)
        jumps_to = int(jump[2], 16) if jump and not refers_to else None
        found.append(Instruction(offset, (jump[1] if jump else text) + refers_to, jumps_to))
    return found


def differing(own: list[Instruction], other: list[Instruction]) -> list[int] | None:
    """The offsets in `own`, or None if any instruction may differ."""
    (own, own_numbers), (other, other_numbers) = _without_padding(own), _without_padding(other)
    texts = [each.text for each in own], [each.text for each in other]
    if len(own) == len(other):
        counterpart = {index: index for index, (first, second) in enumerate(zip(*texts)) if first == second}
    elif len(own) + len(other) <= 2 * _MOST_ALIGNED:
        # Both builds must align the two alike, whichever of them asks.
        is_swapped = len(own) > len(other)
        shorter, longer = texts[::-1] if is_swapped else texts
        blocks = SequenceMatcher(None, shorter, longer, autojunk=False).get_matching_blocks()
        pairs = [(first + step, second + step) for first, second, size in blocks for step in range(size)]
        counterpart = {second: first for first, second in pairs} if is_swapped else dict(pairs)
    else:
        return None

    def leads_alike(index: int, its_counterpart: int) -> bool:
        """An instruction that has no counterpart differs by itself. So the way to it need not count too."""
        return counterpart.get(index, its_counterpart) == its_counterpart

    def is_the_same(index: int) -> bool:
        if index not in counterpart:
            return False
        ours, theirs = own[index], other[counterpart[index]]
        if ours.jumps_to not in own_numbers or theirs.jumps_to not in other_numbers:
            return ours.jumps_to is None and theirs.jumps_to is None
        return leads_alike(own_numbers[ours.jumps_to], other_numbers[theirs.jumps_to])

    return [each.offset for index, each in enumerate(own) if not is_the_same(index)]


def _without_padding(instructions: list[Instruction]) -> tuple[list[Instruction], dict[int | None, int]]:
    """And for each offset, the number of the first instruction from there that does something."""
    kept: list[Instruction] = []
    numbers: dict[int | None, int] = {}
    for each in instructions:
        numbers[each.offset] = len(kept)
        if not _PADDING.match(each.text):
            kept.append(each)
    return kept, numbers
