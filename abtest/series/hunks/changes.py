"""The hunks between two trees, from git's own diff."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, groupby
from typing import Any

from abtest import hunk_ids
from abtest.errors import AbtestError
from abtest.hunk_ids import HunkId
from abtest.model import Hunk
from abtest.series.git.private import SUBMODULE, Private, TreeEntry
from abtest.series.hunks.functions import SourceFile
from abtest.series.input.difftext import sections

MAX_HUNKS = 50_000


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
    edits: list[Edit] = field(default_factory=list)


def between(repo: Private, before: str, after: str, number: int, within_merge: int = 0) -> list[Change]:
    repo.complete(before, after)
    diff_tree = ("diff-tree", "-r", "-M", "--full-index", before, after)
    fields = iter(repo.git.text(*diff_tree, "--raw", "-z").split("\0")[:-1])
    texts = iter(re.split(rb"^(?=diff --git )", repo.git(*diff_tree, "-p", "-U3"), flags=re.MULTILINE)[1:])
    ids = (hunk_ids.of_hunk(number, index, within_merge) for index in count(1))
    found = []
    total = 0
    for about in fields:
        old_mode, new_mode, old_blob, new_blob, status = about[1:].split()
        old_path = next(fields)
        new_path = next(fields) if status[0] == "R" else old_path
        # git shows a file that becomes a link as a deletion and an addition.
        text = next(texts) + (next(texts) if status == "T" else b"")
        change = Change(
            None if status == "A" else old_path,
            None if status == "D" else new_path,
            (old_mode, old_blob),
            (new_mode, new_blob),
        )
        _split(repo, change, text, ids)
        found.append(change)
        total += len(change.hunks)
        if total > MAX_HUNKS:
            raise AbtestError(f"Patch {number:04} has more than {MAX_HUNKS} hunks, the limit.", "Split it.")
    return found


def _split(repo: Private, change: Change, text: bytes, ids: Iterator[HunkId]) -> None:
    path = os.fsencode(change.new_path or change.old_path or "").decode(errors="backslashreplace")
    body = [line for section in sections(text) for line in section.body]

    def whole(kind: Any, diff: str) -> None:
        change.hunks.append(Hunk(next(ids), path, None, 1, diff, kind))

    if change.old_path is None or change.new_path is None:
        kind = "new" if change.old_path is None else "deleted"
        whole(kind, _shown(body) or f"{kind} file\n")
        return
    if change.old_path != change.new_path:
        whole("renamed", _shown([os.fsencode(f"rename from {change.old_path}\nrename to {change.new_path}\n")]))
    same_type = change.old[0][:2] == change.new[0][:2]
    if same_type and change.old[0] != change.new[0]:
        whole("mode", f"old mode {change.old[0]}\nnew mode {change.new[0]}\n")
    if same_type and change.old[1] == change.new[1]:
        return
    if not body or not same_type or change.new[0] == SUBMODULE:
        whole("binary", _shown(body) or "binary file changed\n")
        return
    old, new = (SourceFile(path, repo.git.blob(entry[1])) for entry in (change.old, change.new))
    starts = [row for row, line in enumerate(body) if line.startswith(b"@@")]
    for start, end in zip(starts, [*starts[1:], len(body)], strict=True):
        rows, name = body[start:end], next(ids)
        old_at, new_at = _start(rows[0], b"-"), _start(rows[0], b"\\+")
        change.edits += _edits(name, rows, old_at)
        first = next(row for row, line in enumerate(rows) if row and line[:1] != b" ") - 1
        function = _function(rows, {b"-": (old, old_at), b"+": (new, new_at)})
        change.hunks.append(Hunk(name, path, function, new_at + first + 1, _shown(rows)))


def _start(header: bytes, sign: bytes) -> int:
    """From 0. An empty range names the line before it."""
    found = re.search(sign + rb"(\d+)(,0 )?", header)
    assert found is not None
    return int(found[1]) - (not found[2])


def _function(rows: list[bytes], sides: dict[bytes, tuple[SourceFile, int]]) -> str | None:
    """That of the first changed line that is in one; a function that is new only if no old one changes."""
    first = None
    at = {sign: start for sign, (_, start) in sides.items()}
    for line in rows[1:100]:
        if line[:1] in sides and line[1:].strip() and (name := sides[line[:1]][0].function_at(at[line[:1]])):
            if name != first and name.rpartition(".")[2].encode() in sides[b"-"][0].text:
                return name
            first = first or name
        for sign in at:
            at[sign] += line[:1] in (b" ", sign)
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


def _shown(lines: list[bytes]) -> str:
    return b"".join(lines).decode(errors="backslashreplace")
