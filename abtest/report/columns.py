"""Fit text into the 72 columns of a mail."""

import re
import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from tabulate import tabulate

from abtest.report.tables import Table
from abtest.report.words import printable

WIDTH = 72
_MOST_FOLDS = 30  # a longer line is data or minified code, which nobody reads in a mail


def wrapped(text: str, first: str = "", indent: str | None = None) -> str:
    """An interval stays on one line."""
    glued = printable(text).replace("% [", "%\0[").replace(", +", ",\0+").replace(", -", ",\0-")
    rest = " " * len(first) if indent is None else indent
    return textwrap.fill(glued, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False).replace(
        "\0", " "
    )


def clipped(text: str, width: int = WIDTH) -> str:
    line = printable(text).replace("\n", " ").expandtabs(4).rstrip()
    return line if len(line) <= width else line[: width - 3] + "..."


def folded(margin: str, code: str) -> str:
    """A line of code, whole. Where it goes on in the next line, it ends in a backslash."""
    line = (margin + printable(code)).expandtabs(4).rstrip()
    indent = " " * (len(margin) + 4)
    pieces: list[str] = []
    while len(line) > WIDTH and len(pieces) < _MOST_FOLDS:
        pieces.append(line[: WIDTH - 1] + "\\")
        line = indent + line[WIDTH - 1 :]
    return "\n".join([*pieces, clipped(line)])


def table(content: Table) -> str:
    """If it is too wide, the widest column wraps."""
    cells = [[printable(cell) for cell in row] for row in content.rows]
    titles = [clipped(title, 26) for title in content.headers]
    widths = [max(len(title) + 2, *(len(row[i]) for row in cells)) for i, title in enumerate(titles)]
    while sum(widths) + 2 * (len(widths) - 1) > WIDTH:
        # tabulate makes no column narrower than its title.
        can_shrink = [i for i, title in enumerate(titles) if widths[i] > len(title) + 2]
        if not can_shrink:
            break
        widths[max(can_shrink, key=widths.__getitem__)] -= 1
    fitted = [[_fitted(cell, width) for cell, width in zip(row, widths, strict=True)] for row in cells]
    align = ["right" if index in content.right else "left" for index in range(len(titles))]
    return tabulate(fitted, titles, colalign=align, disable_numparse=True)


def table_of_names(content: Table) -> str:
    """A name that is too long for the first column has a line of its own, so that it can be searched for."""
    rest = [
        len(max([title + "  ", *column], key=len)) + 2
        for title, *column in zip(content.headers, *content.rows, strict=True)
    ]
    room = WIDTH - sum(rest[1:])
    names = [printable(row[0]) for row in content.rows]
    rows = [[name * (len(name) <= room), *row[1:]] for name, row in zip(names, content.rows, strict=True)]
    lines = table(replace(content, rows=rows)).split("\n")
    if len(lines) != len(rows) + 2:  # the numbers alone are too wide
        return table(content)
    for index in reversed(range(len(rows))):
        if len(names[index]) > room:
            lines.insert(index + 2, wrapped(names[index]))
    return "\n".join(lines)


def _fitted(cell: str, width: int) -> str:
    """Before an interval rather than inside it."""
    return textwrap.fill(re.sub(r", (?=[-+]\d)", ",\0", cell), width).replace("\0", " ")


def command(words: Sequence[str]) -> str:
    """Still one command when pasted into a shell, however long a word is."""
    lines = [""]
    for word in map(printable, words):
        if lines[-1] and len(lines[-1]) + len(shlex.quote(word)) > WIDTH - 3:
            lines[-1:] = [lines[-1] + " \\", " "]
        lines[-1] += " " * bool(lines[-1])
        while len(lines[-1]) + len(shlex.quote(word)) > WIDTH - 2:
            size = max(n for n in range(len(word)) if len(lines[-1]) + len(shlex.quote(word[:n])) < WIDTH)
            lines[-1:], word = [lines[-1] + shlex.quote(word[:size]) + "\\", ""], word[size:]
        lines[-1] += shlex.quote(word)
    return "\n".join(lines)
