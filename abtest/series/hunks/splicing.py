"""Any subset of a series' hunks as a tree, by splicing lines.

Each file is woven once: every line that it ever has, in order, with the edit that brings it and the
edit that takes it away. So a subset can hold hunks of several patches. `git apply` cannot do this: it
puts a lone insertion in the wrong place and reports success.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from abtest.hunk_ids import HunkId, whole_hunk
from abtest.model import Subset
from abtest.series.git.private import SUBMODULE, Private, TreeEntry
from abtest.series.hunks.changes import Change, Edit
from abtest.series.input.difftext import lines_of


@dataclass
class _Line:
    text: bytes
    born: HunkId | None = None
    killed: HunkId | None = None


@dataclass
class _File:
    """Each list holds (unit, new value) in the series' order; the unit of a first value is None."""

    paths: list[tuple[HunkId | None, str | None]]
    modes: list[tuple[HunkId | None, str]]
    blobs: list[tuple[HunkId | None, str]]  # contents replaced as a whole
    weaves: dict[HunkId | None, list[_Line]] = field(default_factory=dict)  # edits on top of each of those
    units: list[HunkId] = field(default_factory=list)


class Splicer:
    def __init__(self, repo: Private, base: str, patches: Sequence[Sequence[Change]]) -> None:
        self.repo = repo
        self.base = base
        self.required: dict[HunkId, set[HunkId]] = defaultdict(set)
        self._files: list[_File] = []
        self._blobs: dict[bytes, str] = {}
        self._trees: dict[Subset, str] = {}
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
            if hunk.kind in ("new", "deleted", "renamed"):
                file.paths.append((hunk.id, change.new_path))
            if hunk.kind in ("new", "mode", "binary"):
                file.modes.append((hunk.id, change.new[0]))
            if hunk.kind in ("new", "binary"):
                file.blobs.append((hunk.id, change.new[1]))
            creator = file.blobs[-1][0]
            self.required[hunk.id] |= set(earlier) if hunk.kind == "binary" else {creator or hunk.id} - {hunk.id}
        if change.edits:
            creator, blob = file.blobs[-1]
            weave = file.weaves.get(creator) or [_Line(line) for line in lines_of(self.repo.git.blob(blob))]
            file.weaves[creator] = self._woven(weave, change.edits)

    def _woven(self, weave: list[_Line], edits: list[Edit]) -> list[_Line]:
        live = [index for index, line in enumerate(weave) if line.killed is None]
        added: dict[int, list[_Line]] = defaultdict(list)  # by the index of the line that they follow
        for edit in edits:
            end = edit.start + edit.count
            touched = [weave[index] for index in live[edit.start : end]]
            for line in touched:
                line.killed = edit.id
            sources = {_hunk(line.born) for line in touched}
            if not touched and 0 < end < len(live):  # into the middle of what one hunk added
                sources = {_hunk(weave[live[end - 1]].born)} & {_hunk(weave[live[end]].born)}
            self.required[edit.hunk] |= {source for source in sources if source}
            added[live[end - 1] if end else -1] += [_Line(text, born=edit.id) for text in edit.lines]
        return [
            *added[-1],
            *(new for index, line in enumerate(weave) for new in (line, *added.get(index, ()))),
        ]

    def tree(self, subset: Subset) -> str:
        """`subset` holds ids of hunks, or of their edits."""
        if subset not in self._trees:
            self._trees[subset] = self._spliced(subset)
        return self._trees[subset]

    def _spliced(self, subset: Subset) -> str:
        hunks = {_hunk(unit) for unit in subset}

        def on(unit: HunkId | None) -> bool:
            return unit is None or unit in subset or _hunk(unit) in subset

        changed = [file for file in self._files if not hunks.isdisjoint(file.units)]
        states = [_state(file, on) for file in changed]
        unknown = list({content for _, _, content in states if isinstance(content, bytes)} - self._blobs.keys())
        self._blobs.update(zip(unknown, self.repo.store(unknown) if unknown else [], strict=True))
        entries: dict[str, TreeEntry | None] = {path: None for file in changed if (path := file.paths[0][1])}
        for path, mode, content in states:
            if path is not None:
                entries[path] = mode, self._blobs[content] if isinstance(content, bytes) else content
        return self.repo.edited(self.base, entries)


def _state(file: _File, on: Callable[[HunkId | None], bool]) -> tuple[str | None, str, bytes | str]:
    """The path, the mode, and the content or its blob."""
    path = [value for unit, value in file.paths if on(unit)][-1]
    mode = [value for unit, value in file.modes if on(unit)][-1]
    creator, blob = [pair for pair in file.blobs if on(pair[0])][-1]
    if creator not in file.weaves or mode == SUBMODULE:
        return path, mode, blob
    lines = [line.text for line in file.weaves[creator] if on(line.born) and not (line.killed and on(line.killed))]
    # A former last line may lack its newline.
    return (
        path,
        mode,
        b"".join([line if line.endswith(b"\n") else line + b"\n" for line in lines[:-1]] + lines[-1:]),
    )


def _hunk(unit: HunkId | None) -> HunkId | None:
    return None if unit is None else whole_hunk(unit)


def _in_the_way(path: str, vacated: dict[str, HunkId]) -> set[HunkId]:
    return {unit for old, unit in vacated.items() if f"{path}/".startswith(f"{old}/") or old.startswith(f"{path}/")}
