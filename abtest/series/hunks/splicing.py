"""Any subset of a series' hunks as a tree, by splicing lines.

A file is woven: every line that it ever has, in order, with the edit that brings it and the
edit that takes it away. So a subset can hold hunks of several patches. `git apply` cannot do this: it
puts a lone insertion in the wrong place and reports success.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import TypeVar

from abtest.hunk_ids import HunkId, whole_hunk
from abtest.model import Subset
from abtest.series.git.private import SUBMODULE, Private, TreeEntry
from abtest.series.hunks.changes import Change, Edit
from abtest.series.input.difftext import lines_of

_Value = TypeVar("_Value")
_WEAVES_KEPT = 64


@dataclass(slots=True)
class _Stretch:
    """Neighbours that no edit comes between."""

    text: bytes
    count: int
    born: HunkId | None = None
    killed: HunkId | None = None


@dataclass(eq=False)
class _File:
    """Each list holds (unit, new value) in the series' order; the unit of a first value is None."""

    paths: list[tuple[HunkId | None, str | None]]
    modes: list[tuple[HunkId | None, str]]
    blobs: list[tuple[HunkId | None, str]]  # contents replaced as a whole
    edited: dict[HunkId | None, list[Change]] = field(default_factory=dict)  # on top of each of those
    units: list[HunkId] = field(default_factory=list)
    last_blob: str = ""  # with all of them
    spliced: dict[Subset, str] = field(default_factory=dict)  # the blob that some of its units give


class Splicer:
    def __init__(self, repo: Private, base: str, patches: Sequence[Sequence[Change]]) -> None:
        self.repo = repo
        self.base = base
        self.required: dict[HunkId, set[HunkId]] = defaultdict(set)
        self._files: list[_File] = []
        self._file_of: dict[HunkId, _File] = {}
        self._trees: dict[Subset, str] = {}
        self._weave = lru_cache(_WEAVES_KEPT)(self._woven_anew)
        living: dict[str, _File] = {}
        vacated: dict[str, HunkId] = {}
        for changes in patches:
            files = [self._file(change, living) for change in changes]
            for change in changes:
                if change.old_path not in (None, change.new_path):
                    vacated[change.old_path or ""] = change.hunks[0].id
            for change, file in zip(changes, files, strict=True):
                self._record(file, change)
                if change.new_path is not None:
                    living[change.new_path] = file
                    if change.new_path != change.old_path:
                        self.required[change.hunks[0].id] |= _in_the_way(change.new_path, vacated)
        for file in self._files:
            for creator in (creator for creator, changes in file.edited.items() if len(changes) > 1):
                self._weave(file, creator)  # which finds the hunks that edit the lines of others
            file.spliced[frozenset(file.units)] = file.last_blob

    def _file(self, change: Change, living: dict[str, _File]) -> _File:
        file = living.pop(change.old_path or "", None)
        if file is None:
            file = _File([(None, change.old_path)], [(None, change.old[0])], [(None, change.old[1])])
            self._files.append(file)
        return file

    def _record(self, file: _File, change: Change) -> None:
        earlier = list(file.units)
        for hunk in change.hunks:
            file.units.append(hunk.id)
            self._file_of[hunk.id] = file
            if hunk.kind in ("new", "deleted", "renamed"):
                file.paths.append((hunk.id, change.new_path))
            if hunk.kind in ("new", "mode", "binary"):
                file.modes.append((hunk.id, change.new[0]))
            if hunk.kind in ("new", "binary"):
                file.blobs.append((hunk.id, change.new[1]))
            creator = file.blobs[-1][0]
            self.required[hunk.id] |= set(earlier) if hunk.kind == "binary" else {creator or hunk.id} - {hunk.id}
        if change.texts:
            file.edited.setdefault(file.blobs[-1][0], []).append(change)
        file.last_blob = change.new[1]

    def _woven_anew(self, file: _File, creator: HunkId | None) -> list[_Stretch]:
        text = self.repo.git.blob(dict(file.blobs)[creator])
        weave = [_Stretch(text, text.count(b"\n") + (text[-1:] != b"\n"))] if text else []
        for change in file.edited[creator]:
            weave = self._woven(weave, change.edits())
        return weave

    def _woven(self, weave: list[_Stretch], edits: list[Edit]) -> list[_Stretch]:
        weave = _cut(weave, {place for edit in edits for place in (edit.start, edit.start + edit.count)})
        live = [index for index, lines in enumerate(weave) if lines.killed is None]
        starts = list(accumulate((weave[index].count for index in live), initial=0))
        added: dict[int, list[_Stretch]] = defaultdict(list)  # by the index of the lines that they follow
        for edit in edits:
            start, end = (bisect_left(starts, place) for place in (edit.start, edit.start + edit.count))
            touched = [weave[index] for index in live[start:end]]
            for lines in touched:
                lines.killed = edit.id
            sources = {_hunk(lines.born) for lines in touched}
            if not touched and 0 < end < len(live):  # into the middle of what one hunk added
                sources = {_hunk(weave[live[end - 1]].born)} & {_hunk(weave[live[end]].born)}
            self.required[edit.hunk] |= {source for source in sources if source}
            if edit.lines:
                added[live[end - 1] if end else -1].append(_Stretch(b"".join(edit.lines), len(edit.lines), edit.id))
        return [
            *added[-1],
            *(new for index, lines in enumerate(weave) for new in (lines, *added.get(index, ()))),
        ]

    def tree(self, subset: Subset) -> str:
        """`subset` holds ids of hunks, or of their edits."""
        if subset not in self._trees:
            self._trees[subset] = self._spliced(subset)
        return self._trees[subset]

    def _spliced(self, subset: Subset) -> str:
        by_file: dict[_File, set[HunkId]] = defaultdict(set)
        for unit in subset:
            by_file[self._file_of[whole_hunk(unit)]].add(unit)
        changed = {file: frozenset(by_file[file]) for file in self._files if file in by_file}
        unknown = [(file, units) for file, units in changed.items() if units not in file.spliced]
        stored = iter(self.repo.store(self._content(file, units) for file, units in unknown if _is_woven(file, units)))
        for file, units in unknown:
            file.spliced[units] = next(stored) if _is_woven(file, units) else _latest(file.blobs, units)[1]
        entries: dict[str, TreeEntry | None] = {path: None for file in changed if (path := file.paths[0][1])}
        for file, units in changed.items():
            if (path := _latest(file.paths, units)[1]) is not None:
                entries[path] = _latest(file.modes, units)[1], file.spliced[units]
        return self.repo.edited(self.base, entries)

    def _content(self, file: _File, units: Subset) -> bytes:
        texts = [
            lines.text
            for lines in self._weave(file, _latest(file.blobs, units)[0])
            if _is_on(lines.born, units) and not (lines.killed and _is_on(lines.killed, units))
        ]
        # A former last line may lack its newline.
        return b"".join([text if text.endswith(b"\n") else text + b"\n" for text in texts[:-1]] + texts[-1:])


def _cut(weave: list[_Stretch], places: set[int]) -> list[_Stretch]:
    """So that each of these places, counted in lines that are left, lies between two parts."""
    parts, start, ordered = [], 0, sorted(places)
    for lines in weave:
        end = start + (0 if lines.killed else lines.count)
        inner = [place - start for place in ordered[bisect_right(ordered, start) : bisect_left(ordered, end)]]
        if inner:
            each = lines_of(lines.text)
            parts += [_Stretch(b"".join(each[a:b]), b - a, lines.born) for a, b in pairwise([0, *inner, lines.count])]
        else:
            parts.append(lines)
        start = end
    return parts


def _is_on(unit: HunkId | None, units: Subset) -> bool:
    return unit is None or unit in units or whole_hunk(unit) in units


def _latest(values: list[tuple[HunkId | None, _Value]], units: Subset) -> tuple[HunkId | None, _Value]:
    return next(pair for pair in reversed(values) if _is_on(pair[0], units))


def _is_woven(file: _File, units: Subset) -> bool:
    return _latest(file.blobs, units)[0] in file.edited and _latest(file.modes, units)[1] != SUBMODULE


def _hunk(unit: HunkId | None) -> HunkId | None:
    return None if unit is None else whole_hunk(unit)


def _in_the_way(path: str, vacated: dict[str, HunkId]) -> set[HunkId]:
    return {unit for old, unit in vacated.items() if f"{path}/".startswith(f"{old}/") or old.startswith(f"{path}/")}
