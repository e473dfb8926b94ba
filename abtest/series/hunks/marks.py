"""The lines of a guilty hunk that a report points at."""

import re
from collections.abc import Iterable

from abtest.model import Hunk


def is_short(hunk: Hunk) -> bool:
    """It replaces at most two neighbouring lines with at most two. A reader takes that in at a glance."""
    marks = "".join(row[:1] for row in hunk.diff.split("\n"))
    return re.fullmatch(r"[^+-]*-{0,2}\+{0,2}[^+-]*", marks) is not None


def of(hunk: Hunk, rows: Iterable[int], narrowed: bool) -> tuple[int, ...]:
    """Of `rows`, which carry its effect, those with text. Of a part, the added lines, with the loop or the condition
    that was added around them: a part can be slow without it, and cannot be understood without it.
    """
    lines = hunk.diff.split("\n")
    written = {row for row in rows if lines[row][1:].strip()} or set(rows)
    added = {row for row in written if lines[row].startswith("+")}
    if not (narrowed and added):
        return tuple(sorted(written))
    for row in sorted(added, reverse=True):
        while lines[row - 1].startswith("+") and 0 <= _indent(lines[row - 1]) < _indent(lines[row]):
            row -= 1
            added.add(row)
    return tuple(sorted(added))


def _indent(line: str) -> int:
    """Below zero for a blank line."""
    return len(line) - 1 - len(line[1:].lstrip()) if line[1:].strip() else -1
