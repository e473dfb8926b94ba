"""How one function's machine code has changed."""

import difflib
import re

from abtest.evidence import Code
from abtest.explanation import CodeChange

_DIFF_LINES = 30
_REGISTER_OR_SLOT = re.compile(r"(-?0x[0-9a-f]+(?=\(%r[sb]p))|%\w+|\b[wxv]\d+\b")


def between(before: Code, after: Code) -> CodeChange:
    def only(names: list[str], others: list[str]) -> list[str]:
        return [name for name in names if name not in others]

    return CodeChange(
        (before.size, after.size),
        calls_gained=only(after.calls, before.calls),
        calls_lost=only(before.calls, after.calls),
        now_inlined=only(after.inlines, before.inlines),
        no_longer_inlined=only(before.inlines, after.inlines),
        vector_instructions=(before.vector_instructions, after.vector_instructions),
        diff=_diff(before.listing, after.listing),
    )


def _diff(before: list[str], after: list[str]) -> str:
    """Any edit gives the code around it other registers and stack slots. Those alone do not count."""
    old, new = ([_REGISTER_OR_SLOT.sub("", row) for row in listing] for listing in (before, after))
    parts = []
    for group in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(2):
        rows = []
        for kind, old_start, old_end, new_start, new_end in group:
            rows += ["-" + row for row in before[old_start:old_end] if kind != "equal"]
            rows += [(" " if kind == "equal" else "+") + row for row in after[new_start:new_end]]
        parts.append(rows)
    # The largest changes, in their order.
    shown: list[list[str]] = []
    room = _DIFF_LINES
    for rows in sorted(parts, key=len, reverse=True):
        if len(rows) <= room or not shown:
            shown.append(rows)
            room -= len(rows)
    return "\n...\n".join("\n".join(rows[:_DIFF_LINES]) for rows in parts if rows in shown)
