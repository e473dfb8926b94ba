"""Draw one layout for all arms of a trial, in which what they share starts at the same address.

A piece that every arm has, and in the same order, is an anchor. From one anchor to the next, each arm has a stretch of
pieces, and the shorter stretches are filled up to the longest.
"""

from __future__ import annotations

import bisect
import itertools
import random
import zlib
from typing import Sequence

from ..protocol import LayoutSpec
from .link import Paddings
from .padding import Padding
from .survey import GRAIN, PAGE, Piece, Region, rounded_up

_CACHE_LINE = 64
# Filling hides what a patch costs by spreading the program over more pages. So an arm may be filled by one page, or
# by this share of its size. Arms that differ by more are laid out each for itself.
_MOST_FILLED = 0.01
_OFFSET_ORDERS = list(itertools.permutations(range(0, _CACHE_LINE, GRAIN)))

Stretch = Sequence[Piece]


class _ArmLayout:
    """The layout of one arm so far."""

    def __init__(self, name: str, layout: LayoutSpec) -> None:
        self.dice = _Dice(name, layout)
        self.paddings: Paddings = {}
        self.last: Piece | None = None
        self.end = 0
        self.surveyed_end = 0  # of the region before

    def earliest_start(self, piece: Piece) -> int:
        return rounded_up(self.end + piece.lead, piece.align)

    def put(self, piece: Piece, start: int) -> None:
        self.lengthen_last(start - self.end - piece.lead if start > self.earliest_start(piece) else 0)
        self.paddings[piece.id] = Padding(piece.length, piece.align)
        self.last, self.end = piece, start + piece.length

    def lengthen_last(self, gap: int) -> None:
        if self.last and gap:
            length, align, _ = self.paddings[self.last.id]
            self.paddings[self.last.id] = Padding(length + gap, align)
            self.end += gap


class _Dice:
    def __init__(self, name: str, layout: LayoutSpec) -> None:
        self.rng = random.Random(f"{layout['seed']} {name}")
        self.lines = max(1, layout["widest"] // _CACHE_LINE)
        self.cycle = zlib.crc32(f"{layout['cycle']} {name}".encode())
        self.phase = layout["phase"]

    def start(self, piece: Piece, earliest: int, is_code: bool, leads: bool) -> int:
        """The piece that `leads` moves its whole region by up to a page. Every piece gets a gap as well."""
        start = earliest + (_CACHE_LINE * self.rng.randrange(PAGE // _CACHE_LINE) if leads else 0)
        if is_code:
            # In the four trials of a cycle, a function starts once at each offset within a cache line. If a patch
            # shifts a loop in it, the loop is then well placed as often in one arm as in the other.
            offset = _OFFSET_ORDERS[zlib.crc32(piece.name, self.cycle) % len(_OFFSET_ORDERS)][self.phase]
            start += (offset - start) % _CACHE_LINE
        else:
            start += self.rng.randrange(0, _CACHE_LINE, GRAIN)
        return rounded_up(start + _CACHE_LINE * int(self.rng.random() * self.lines), piece.align)


class Pairing:
    """Of the builds of one binary, each named by its content."""

    def __init__(self, surveys: dict[str, list[Region]]) -> None:
        self.surveys = surveys
        self.comparable = len({tuple(region.kind for region in regions) for regions in surveys.values()}) == 1
        by_region = zip(*surveys.values()) if self.comparable else ()
        self.stretches = [_stretches(regions) for regions in by_region]

    def draw(self, layout: LayoutSpec) -> dict[str, Paddings]:
        if not self.comparable:
            return {name: Pairing({name: regions})._draw(layout, name)[name] for name, regions in self.surveys.items()}
        return self._draw(layout, "")

    def _draw(self, layout: LayoutSpec, name: str) -> dict[str, Paddings]:
        arms = [_ArmLayout(each, layout) for each in self.surveys]
        shared = _Dice(name, layout)
        for regions, stretches in zip(zip(*self.surveys.values()), self.stretches):
            is_code = regions[0].kind == "code"
            _begin(arms, regions)
            if stretches is None:
                for arm, region in zip(arms, regions):
                    _lay_out([arm], [[[piece]] for piece in region.pieces], arm.dice, is_code)
            else:
                _lay_out(arms, stretches, shared, is_code)
            for arm, region in zip(arms, regions):
                arm.surveyed_end = region.end
        return {each: arm.paddings for each, arm in zip(self.surveys, arms)}


def _begin(arms: list[_ArmLayout], regions: Sequence[Region]) -> None:
    """The region before grows by whole pages only. Then it is known where these start, and that is in one page."""
    starts = []
    for arm, region in zip(arms, regions):
        arm.lengthen_last((arm.surveyed_end - arm.end) % PAGE)
        starts.append(region.start + arm.end - arm.surveyed_end)
    for arm, start in zip(arms, starts):
        pages = (max(starts) - start) // PAGE * PAGE if arm.last else 0
        arm.lengthen_last(pages)
        arm.last, arm.end = None, start + pages


def _lay_out(arms: list[_ArmLayout], stretches: Sequence[Sequence[Stretch]], dice: _Dice, is_code: bool) -> None:
    """Each entry of `stretches` has one for each arm. All but the first begin with an anchor."""
    for number, alike in enumerate(stretches):
        starts = [arm.earliest_start(stretch[0]) for arm, stretch in zip(arms, alike)]
        if number:  # nothing comes before the first that could move it
            strictest = max((stretch[0] for stretch in alike), key=lambda piece: piece.align)
            starts = [dice.start(strictest, max(starts), is_code, leads=number == 1)] * len(arms)
        for arm, stretch, start in zip(arms, alike, starts):
            arm.put(stretch[0], start)
            for piece in stretch[1:]:
                arm.put(piece, arm.dice.start(piece, arm.earliest_start(piece), is_code, leads=False))
    end = max(arm.end for arm in arms)  # so that the heap starts at one address too
    for arm in arms:
        arm.lengthen_last(end - arm.end)


def _stretches(regions: Sequence[Region]) -> list[list[Stretch]] | None:
    """None if the arms differ too much in size."""
    anchors = _anchors([[piece.name for piece in region.pieces[1:]] for region in regions])
    by_arm = []
    for region in regions:
        cuts = [0, *(index for index, piece in enumerate(region.pieces) if index and piece.name in anchors)]
        by_arm.append([region.pieces[first:last] for first, last in zip(cuts, [*cuts[1:], len(region.pieces)])])
    stretches: list[list[Stretch]] = [list(alike) for alike in zip(*by_arm)]
    filled = sum(max(map(_length, alike)) for alike in stretches)
    smallest = min(_length(region.pieces) for region in regions)
    return stretches if filled - smallest <= max(PAGE, _MOST_FILLED * smallest) else None


def _length(stretch: Stretch) -> int:
    return sum(piece.length for piece in stretch)


def _anchors(orders: list[list[bytes]]) -> set[bytes]:
    """Names that are in every order, and do not change places."""
    kept = orders[0]
    for order in orders[1:]:
        places = {name: place for place, name in enumerate(order)}
        kept = [order[place] for place in _longest_rising([places[name] for name in kept if name in places])]
    return set(kept)


def _longest_rising(numbers: list[int]) -> list[int]:
    """The longest rising subsequence of distinct numbers, by patience sorting."""
    ends: list[int] = []  # of the best subsequence of each length
    before: dict[int, int | None] = {}
    for number in numbers:
        length = bisect.bisect_left(ends, number)
        before[number] = ends[length - 1] if length else None
        ends[length : length + 1] = [number]
    rising: list[int] = []
    last = ends[-1] if ends else None
    while last is not None:
        rising.append(last)
        last = before[last]
    return rising[::-1]
