"""Find out which sections a link keeps, and in what order.

Each section gets a numbered tag at its end, and the tags are read back from the linked file. Unlike a link map, that
works alike with every linker.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from typing import Iterator, Literal, NamedTuple

from ..cache import content, pieces
from ..cache.content import Content
from . import elf
from .link import Paddings, RecordedLink, RelinkFailed, SectionId
from .padding import Padding

# Every section that is padded starts at a multiple of this, and is as long as one.
GRAIN = 16
PAGE = 4096
_TAG = b"\xab\x7e\x57\xc3\x19\xe4\x6b\xd2"
_TAGS = re.compile(re.escape(_TAG) + b"(.{8})", re.DOTALL)
# LLVM numbers a local function by the content of its module.
_NUMBERING = re.compile(rb"\.llvm\.\d+")


class Piece(NamedTuple):
    """A section of the project's, as the linker places it."""

    id: SectionId
    name: bytes  # the same for the same function in another build
    length: int
    align: int
    lead: int  # the bytes between the piece before it and its start, which cannot be padded


class Region(NamedTuple):
    """Pieces that follow each other in one segment."""

    kind: Literal["code", "constants", "data"]
    pieces: list[Piece]
    start: int
    end: int  # with the tags. Later regions keep their place within a page as long as this does


class _Found(NamedTuple):
    id: SectionId
    section: elf.Section
    owner: bytes
    end: int = 0
    output: elf.Section | None = None

    @property
    def start(self) -> int:
        return self.end - _tagged_length(self.section)


def survey(link: RecordedLink, folder: str) -> list[Region]:
    found = _in_linked_order(link, folder)
    if sum(each.section.is_code for each in found) < 2:
        raise RelinkFailed("its functions stay where they are")
    regions: list[Region] = []
    end = 0
    for each, name, align in zip(found, _names(found), _alignments(found)):
        if not regions or regions[-1].kind != _kind(each.section):
            regions.append(Region(_kind(each.section), [], each.start, 0))
            end = each.start
        regions[-1].pieces.append(Piece(each.id, name, rounded_up(each.section.size), align, each.start - end))
        end = each.end
        regions[-1] = regions[-1]._replace(end=end)
    return regions


def rounded_up(number: int, step: int = GRAIN) -> int:
    return number + -number % step


def _in_linked_order(link: RecordedLink, folder: str) -> list[_Found]:
    candidates = []
    for path, members in link.members.items():
        is_temporary = path.startswith(".abtest/") and "crt" not in path  # the compiler names those at random
        for member in members:
            owner = b"" if is_temporary else os.fsencode(path) + member.header[:16]
            candidates += [_Found((path, member.offset + s.header), s, owner) for s in member.sections]
    tagged: Paddings = {}
    for number, each in enumerate(candidates):
        align = min(GRAIN, _own_alignment(each.section))
        tagged[each.id] = Padding(_tagged_length(each.section), align, _TAG + number.to_bytes(8, "little"))
    linked_path = link.run(folder, tagged)
    linked, found = content.of(linked_path), []
    for output in elf.sections(linked):
        if output.is_loaded and output.has_content:
            for number, end in _tags_in(output.within(linked)):
                found.append(candidates[number]._replace(end=output.address + end, output=output))
    os.unlink(linked_path)
    return sorted(found, key=lambda each: each.end)


def _tags_in(data: Content) -> Iterator[tuple[int, int]]:
    """The number of each, and where it ends. One may lie across two pieces."""
    for start in range(0, len(data), pieces.SIZE):
        for tag in _TAGS.finditer(data[start : start + pieces.SIZE + GRAIN - 1]):
            yield int.from_bytes(tag[1], "little"), start + tag.end()


def _tagged_length(section: elf.Section) -> int:
    """Variables that start as zeros may be far too large to write out."""
    return GRAIN + (rounded_up(section.size) if section.has_content else 0)


def _own_alignment(section: elf.Section) -> int:
    return 1 if section.name == b".init" else max(GRAIN, section.align)


def _alignments(found: list[_Found]) -> list[int]:
    """A section of the linked file starts at the strictest alignment of any in it."""
    alignments = [_own_alignment(each.section) for each in found]
    firsts: dict[elf.Section | None, int] = {}
    for index, each in enumerate(found):
        first = firsts.setdefault(each.output, index)
        alignments[first] = max(alignments[first], alignments[index])
        # Without tags, the variables that start as zeros come last, perhaps after some table of the linker's.
        if first == index and not each.section.has_content:
            alignments[first] = max(alignments[first], PAGE)
    return alignments


def _kind(section: elf.Section) -> Literal["code", "constants", "data"]:
    if section.is_code:
        return "code"
    return "data" if section.is_writable else "constants"


def _names(found: list[_Found]) -> list[bytes]:
    """A section's own name; where several share it, with its object's and a count."""
    plain = [_NUMBERING.sub(b"", each.section.name) for each in found]
    uses = Counter(plain)
    seen: Counter[bytes] = Counter()
    names = []
    for name, each in zip(plain, found):
        if uses[name] > 1:
            name += b" " + each.owner
            seen[name] += 1
            name += b" %d" % seen[name]
        names.append(name)
    return names
