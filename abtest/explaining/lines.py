"""The changed lines, each with its cost."""

import re
from collections.abc import Mapping, Sequence

from abtest.explanation import LineCost
from abtest.model import Hunk

_HEADER = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_MOST_HUNKS, _MOST_LINES = 3, 60

Costs = Mapping[tuple[str, int], tuple[float, float]]


def with_costs(hunks: Sequence[Hunk], costs: Costs) -> list[LineCost]:
    """Of the hunks between the two builds whose cost has changed most."""
    found = [_lines(hunk, costs) for hunk in hunks]
    found = [lines for lines in found if any(line.before or line.after for line in lines)]
    found.sort(key=lambda lines: -abs(sum(line.after - line.before for line in lines)))
    return [line for lines in found[:_MOST_HUNKS] for line in _around_the_dearest(lines)]


def _lines(hunk: Hunk, costs: Costs) -> list[LineCost]:
    header = _HEADER.match(hunk.diff)
    if header is None:
        return []
    old, new, lines = int(header[1]), int(header[2]), []
    for row in (row for row in hunk.diff.split("\n")[1:] if row.startswith((" ", "+", "-"))):
        is_old, is_new = row[0] != "+", row[0] != "-"
        before, after = costs.get((hunk.file, old), (0, 0))[0], costs.get((hunk.file, new), (0, 0))[1]
        lines.append(LineCost(hunk.file, new if is_new else old, row, before * is_old, after * is_new))
        old, new = old + is_old, new + is_new
    return lines


def _around_the_dearest(lines: list[LineCost]) -> list[LineCost]:
    dearest = max(range(len(lines)), key=lambda index: abs(lines[index].after - lines[index].before))
    return lines[max(0, dearest - _MOST_LINES // 2) :][:_MOST_LINES]
