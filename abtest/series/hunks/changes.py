"""The hunks between two trees, from git's own diff."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count, groupby
from typing import Any

from abtest import hunk_ids
from abtest.errors import AbtestError
from abtest.hunk_ids import HunkId
from abtest.model import Hunk
from abtest.series.git.private import SUBMODULE, Private, TreeEntry
from abtest.series.hunks.functions import SourceFile
from abtest.series.input.difftext import lines_of

MAX_HUNKS = 50_000
_MOST_ROWS = 100  # of a hunk, in which its function is looked for
_HEADER = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? ")


@dataclass(frozen=True, slots=True)
class Edit:
    """The smallest piece of a hunk: `count` old lines from `start` (from 0) give way to `lines`."""

    id: HunkId
    start: int
    count: int
    lines: tuple[bytes, ...]
    rows: tuple[int, ...]  # where it is in the hunk's diff

    @property
    def hunk(self) -> HunkId:
        return hunk_ids.whole_hunk(self.id)


@dataclass
class Change:
    """What one patch does to one file."""

    old_path: str | None
    new_path: str | None
    old: TreeEntry
    new: TreeEntry
    hunks: list[Hunk] = field(default_factory=list)
    texts: dict[HunkId, bytes] = field(default_factory=dict)  # of those that change lines, as git gave them

    def edits(self) -> list[Edit]:
        return [edit for hunk in self.texts for edit in self.edits_of(hunk)]

    def edits_of(self, hunk: HunkId) -> list[Edit]:
        return _edits(hunk, lines_of(self.texts[hunk]), _starts(self.texts[hunk])[0]) if hunk in self.texts else []


def between(repo: Private, before: str, after: str, number: int, within_merge: int = 0) -> list[Change]:
    repo.complete(before, after)
    diff_tree = ("diff-tree", "-r", "-M", "--full-index", before, after)
    fields = iter(repo.git.text(*diff_tree, "--raw", "-z").split("\0")[:-1])
    bodies = _hunks_by_file(repo.git.lines(*diff_tree, "-p", "-U3"))
    ids = (hunk_ids.of_hunk(number, index, within_merge) for index in count(1))
    found = []
    total = 0
    for about in fields:
        old_mode, new_mode, old_blob, new_blob, status = about[1:].split()
        old_path = next(fields)
        new_path = next(fields) if status[0] == "R" else old_path
        # git shows a file that becomes a link as a deletion and an addition.
        body = next(bodies) + (next(bodies) if status == "T" else [])
        change = Change(
            None if status == "A" else old_path,
            None if status == "D" else new_path,
            (old_mode, old_blob),
            (new_mode, new_blob),
        )
        _split(repo, change, body, ids)
        found.append(change)
        total += len(change.hunks)
        if total > MAX_HUNKS:
            raise AbtestError(f"Patch {number:04} has more than {MAX_HUNKS} hunks, the limit.", "Split it.")
    return found


def number_like(edited: list[Change], given: list[Change], patch: int) -> None:
    """Some hunks have been taken out of a patch. The others get back the ids that they had in it."""
    unclaimed: dict[object, list[Hunk]] = defaultdict(list)
    for hunk in (hunk for change in given for hunk in change.hunks):
        unclaimed[_what_it_changes(hunk)].append(hunk)
    spare = (hunk_ids.of_hunk(patch, number) for number in count(1 + sum(map(len, unclaimed.values()))))

    def claimed(hunk: Hunk) -> HunkId:
        alike, body = unclaimed[_what_it_changes(hunk)], hunk.diff.partition("\n")[2]
        alike.sort(key=lambda other: (not other.diff.endswith(body), abs(other.line - hunk.line)))
        return alike.pop(0).id if alike else next(spare)

    for change in edited:
        ids = {hunk.id: claimed(hunk) for hunk in change.hunks}
        change.hunks = [replace(hunk, id=ids[hunk.id]) for hunk in change.hunks]
        change.texts = {ids[old]: text for old, text in change.texts.items()}


def _what_it_changes(hunk: Hunk) -> object:
    return hunk.file, hunk.kind, *(row for row in hunk.diff.split("\n") if row.startswith(("+", "-")))


def _hunks_by_file(diff: Iterator[bytes]) -> Iterator[list[list[bytes]]]:
    """Each hunk is a list of rows, its header first."""
    next(diff, None)  # the line that opens the first file
    hunks: list[list[bytes]] = []
    rows: list[bytes] = []  # at first those of the file's header, which are dropped
    for line in diff:
        if line[0] not in b"d@":
            rows.append(line)
        elif line.startswith(b"@@ "):
            hunks.append(rows := [line])
        elif line.startswith(b"diff --git "):
            yield hunks
            hunks, rows = [], []
    yield hunks


def _split(repo: Private, change: Change, body: list[list[bytes]], ids: Iterator[HunkId]) -> None:
    path = _shown(os.fsencode(change.new_path or change.old_path or ""))

    def whole(kind: Any, diff: str) -> None:
        change.hunks.append(Hunk(next(ids), path, None, 1, diff, kind))

    if change.old_path is None or change.new_path is None:
        kind = "new" if change.old_path is None else "deleted"
        whole(kind, _shown(b"".join(chain(*body))) or f"{kind} file\n")
        return
    if change.old_path != change.new_path:
        whole("renamed", _shown(os.fsencode(f"rename from {change.old_path}\nrename to {change.new_path}\n")))
    same_type = change.old[0][:2] == change.new[0][:2]
    if same_type and change.old[0] != change.new[0]:
        whole("mode", f"old mode {change.old[0]}\nnew mode {change.new[0]}\n")
    if same_type and change.old[1] == change.new[1]:
        return
    if not body or not same_type or change.new[0] == SUBMODULE:
        whole("binary", _shown(b"".join(chain(*body))) or "binary file changed\n")
        return
    old, new = (SourceFile(path, partial(repo.git.blob, entry[1])) for entry in (change.old, change.new))
    for hunk in body:
        name, rows, text = next(ids), hunk[1:_MOST_ROWS], b"".join(hunk)
        old_at, new_at = _starts(text)
        first = next(row for row, line in enumerate(rows) if line[:1] != b" ")
        function = _function(rows, old, old_at, new, new_at) if new.language else None
        change.hunks.append(Hunk(name, path, function, new_at + first + 1, _shown(text)))
        change.texts[name] = text


def _starts(hunk: bytes) -> tuple[int, int]:
    """Its first old and new line, from 0. An empty range names the line before it."""
    found = _HEADER.match(hunk)
    assert found is not None
    return int(found[1]) - (found[2] != b"0"), int(found[3]) - (found[4] != b"0")


def changed_lines(hunk: Hunk) -> tuple[list[int], list[int]]:
    """Those that it removes from the old file, and those that it adds to the new one. Both count from 0."""
    removed: list[int] = []
    added: list[int] = []
    if hunk.diff.startswith("@@ "):
        header, *rows = hunk.diff.split("\n")
        old_at, new_at = _starts(header.encode(errors="replace"))
        for sign in (row[:1] for row in rows):
            if sign in ("-", "+"):
                (removed if sign == "-" else added).append(old_at if sign == "-" else new_at)
            old_at += sign in (" ", "-")
            new_at += sign in (" ", "+")
    return removed, added


def _function(rows: list[bytes], old: SourceFile, old_at: int, new: SourceFile, new_at: int) -> str | None:
    """That of the first changed line that is in one; a function that is new only if no old one changes."""
    first = None
    for line in rows:
        sign = line[:1]
        if sign in (b"-", b"+") and line[1:].strip():
            name = old.function_at(old_at) if sign == b"-" else new.function_at(new_at)
            if name and name != first and (sign == b"-" or name.rpartition(".")[2].encode() in old.text):
                return name
            first = first or name
        old_at += sign in (b" ", b"-")
        new_at += sign in (b" ", b"+")
    return first


def _edits(hunk: HunkId, rows: list[bytes], at: int) -> list[Edit]:
    """Line by line where that has a meaning: lines only added, only removed, or changed one for one."""
    lines = [
        (row, line[:1], line[1:-1] if following.startswith(b"\\") else line[1:])
        for row, (line, following) in enumerate(zip(rows, [*rows[1:], b""], strict=True))
        if row and not line.startswith(b"\\")
    ]
    edits: list[Edit] = []
    for is_context, group in groupby(lines, key=lambda line: line[1] == b" "):
        run = list(group)
        old, new = [line for line in run if line[1] == b"-"], [line for line in run if line[1] == b"+"]
        if is_context:
            at += len(run)
            continue
        divisible = len(old) == len(new) or not old or not new
        parts = (
            [(old[i : i + 1], new[i : i + 1]) for i in range(max(len(old), len(new)))] if divisible else [(old, new)]
        )
        for removed, added in parts:
            places = tuple(row for row, _, _ in removed + added)
            edits.append(
                Edit(hunk_ids.of_edit(hunk, len(edits) + 1), at, len(removed), tuple(line[2] for line in added), places)
            )
            at += len(removed)
    return edits


def _shown(text: bytes) -> str:
    return text.decode(errors="backslashreplace")
