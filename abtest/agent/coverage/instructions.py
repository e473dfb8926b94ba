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
from collections import defaultdict
from difflib import SequenceMatcher
from typing import Callable, Iterator, NamedTuple

from .parts import ObjectFile, Part, Reference

_SECTION = re.compile(r"^Disassembly of section (.*):$", re.MULTILINE)
_ROW = re.compile(r"^ *([0-9a-f]+):\t(.*?)(?:\s+# .*)?$", re.MULTILINE)
_JUMP = re.compile(r"(.*)\b([0-9a-f]+) <.*>")
_PADDING = re.compile(r"(data16 |cs )*(nop|xchg +%ax,%ax)")
_NEVER_GOES_ON = re.compile(r"(bnd |notrack |repz )?(jmpq?|retq?|ud2|b|br)(\s|$)")  # on x86-64 and on AArch64
# The linker rewrites the instructions around a reference to a thread's variable, so they begin elsewhere.
_REWRITTEN = (b"__tls_get_addr", b"_TLS_MODULE_BASE_")
_RELATIVE = 2  # R_X86_64_PC32. In an instruction, it counts from the end of its four bytes
_MOST_ALIGNED = 4000  # instructions. To align two longer functions takes too long


class Instruction(NamedTuple):
    offset: int
    text: str  # with what it refers to, and without the place that it jumps to
    jumps_to: tuple[int, ...] = ()  # directly, or through a table that it loads


def listings(
    file: ObjectFile, parts: list[Part], identity: Callable[[Reference, Part], str]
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


def _instructions(listing: str, part: Part, identity: Callable[[Reference, Part], str]) -> list[Instruction]:
    rows = [(int(offset, 16), text) for offset, text in _ROW.findall(listing)]
    starts = [offset for offset, _ in rows]
    references: list[list[Reference]] = [[] for _ in rows]
    for reference in part.references:
        references[bisect.bisect_right(starts, reference.offset) - 1].append(reference)
    found = []
    for (offset, text), own in zip(rows, references):
        jump = _JUMP.fullmatch(text)
        text = " ".join([jump[1] if jump else text, *(identity(reference, part) for reference in own)])
        labels = tuple(label for reference in own for label in _labels(reference, part))
        found.append(Instruction(offset, text, (int(jump[2], 16),) if jump and not own else labels))
    return found


def _labels(reference: Reference, function: Part) -> Iterator[int]:
    """The places in the function that a table of jumps leads to. Several tables may share a section."""
    table = reference.target
    if isinstance(table, Part) and not table.is_code:
        starts = [each.addend + 4 * (each.kind == _RELATIVE) for each in function.references if each.target is table]
        for entry in (entry for entry in table.references if entry.target is function):
            start = max((start for start in starts if start <= entry.offset), default=0)
            yield entry.addend - (entry.offset - start if entry.kind == _RELATIVE else 0)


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

    def leads_alike(ours: int, theirs: int) -> bool:
        """An instruction that has no counterpart differs by itself. So the way to it need not count too."""
        if ours not in own_numbers or theirs not in other_numbers:
            return False
        is_lost = own_numbers[ours] not in counterpart or other_numbers[theirs] not in matched
        return is_lost or counterpart[own_numbers[ours]] == other_numbers[theirs]

    def is_the_same(index: int) -> bool:
        if index not in counterpart:
            return False
        ours, theirs = own[index].jumps_to, other[counterpart[index]].jumps_to
        return len(ours) == len(theirs) and all(map(leads_alike, ours, theirs))

    matched = set(counterpart.values())
    return [each.offset for index, each in enumerate(own) if not is_the_same(index)]


def branches_before(own: list[Instruction], offsets: list[int]) -> list[int]:
    """The branches that are the last choice on the way to these instructions.

    A run that gets to one of them might reach changed code, if it had other data.
    """
    ways_in: dict[int, list[tuple[int, bool]]] = defaultdict(list)  # from where, and whether it is a choice
    for each, following in zip(own, own[1:] + own[-1:]):
        ways_on = {*each.jumps_to, *(() if _NEVER_GOES_ON.match(each.text) else [following.offset])}
        for offset in ways_on:
            ways_in[offset].append((each.offset, len(ways_on) > 1))
    sure_to_reach, waiting, branches = set(offsets), list(offsets), set()
    while waiting:
        for offset, is_a_choice in ways_in[waiting.pop()]:
            if is_a_choice:
                branches.add(offset)
            elif offset not in sure_to_reach:
                sure_to_reach.add(offset)
                waiting.append(offset)
    return sorted(branches - sure_to_reach)


def _without_padding(instructions: list[Instruction]) -> tuple[list[Instruction], dict[int, int]]:
    """And for each offset, the number of the first instruction from there that does something."""
    kept: list[Instruction] = []
    numbers: dict[int, int] = {}
    for each in instructions:
        numbers[each.offset] = len(kept)
        if not _PADDING.match(each.text):
            kept.append(each)
    return kept, numbers
