"""The hunks of a series that can change what a program does, each with the signs by which it is seen to run."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from abtest.exercising import python_lines
from abtest.exercising.definitions import NATIVE, Definition, Definitions
from abtest.model import Hunk
from abtest.series.git.private import SUBMODULE, Private
from abtest.series.hunks import changes
from abtest.series.hunks.series_hunks import SeriesHunks

# Code whose running abtest cannot watch.
_OTHER_CODE = re.compile(r"(?i).*\.(y|l|s|asm|m|mm|pyx|py|sh|bash|sql|pl|pm|rb|lua|java|kt|cs|js|ts|php|swift|zig|f90)")


@dataclass(frozen=True)
class CodeHunk:
    hunk: Hunk
    language: Literal["native", "python", "other"]
    # An input is data or a build rule. Tests, examples and documents are aside. Both are listed only if they are used.
    role: Literal["code", "input", "aside"]
    definitions: frozenset[Definition] = frozenset()  # of a native one
    lines: tuple[frozenset[int], frozenset[int]] = (frozenset(), frozenset())  # of Python's, at the base and the tip
    is_outside_functions: bool = False

    @property
    def names(self) -> frozenset[str]:
        return frozenset(name for definition in self.definitions for name in definition.names)

    def defines(self, name: str, symbol: str) -> bool:
        return any(name in each.names and each.has_symbol(symbol) for each in self.definitions)

    @property
    def functions(self) -> frozenset[str]:
        return frozenset(name for each in self.definitions if each.kind == "function" for name in each.names)


def among(repo: Private, series: SeriesHunks, ends: tuple[str, str]) -> Iterator[CodeHunk]:
    """`ends` are the trees of the base and of the whole series."""
    read, entries = cache(repo.git.blob), [repo.entries(tree) for tree in ends]
    definitions = cache(lambda path, blob: Definitions(path, read(blob)))
    for hunk in series.hunks.values():
        change, is_inert = series.change_of(hunk.id), hunk.id in series.relations.inert
        other = CodeHunk(
            hunk, "other", "aside" if is_inert else "code" if _OTHER_CODE.fullmatch(hunk.file) else "input"
        )
        sides = list(zip((change.old[1], change.new[1]), changes.changed_lines(hunk), strict=True))
        if hunk.kind in ("renamed", "mode"):
            yield replace(other, role="aside" if is_inert else "input")
        elif SUBMODULE in (change.old[0], change.new[0]):
            yield replace(other, role="aside" if is_inert else "code")
        elif hunk.kind == "binary":
            yield other
        elif NATIVE.fullmatch(hunk.file):
            found = {definitions(hunk.file, blob).at(index) for blob, lines in sides for index in lines}
            if defined := frozenset(each for each in found if each and each.kind != "declaration"):
                is_aside = is_inert or all(each.is_test for each in defined)
                yield CodeHunk(hunk, "native", "aside" if is_aside else "code", defined)
            elif any(found):  # an import gives no code of its own, but can change that of others
                yield replace(other, role="aside" if is_inert else "input")
        elif hunk.file.endswith(".py"):
            at_the_ends = [each[hunk.file][1] if hunk.file in each else None for each in entries]
            yield from _of_python(other, sides, at_the_ends, read)
        else:
            yield other


def _of_python(
    unwatched: CodeHunk, sides: list[tuple[str, list[int]]], at_the_ends: list[str | None], read: Callable[[str], bytes]
) -> Iterator[CodeHunk]:
    """Its removed lines are watched at the base, and its added lines at the tip, if other patches leave them there."""
    own = [python_lines.of(read(blob) if lines else b"", lines) for blob, lines in sides]
    if all(each and not each.lines for each in own):  # it changes only comments
        return
    found = [
        python_lines.of(read(end), python_lines.moved(lines, read(blob), read(end)))
        if lines and end
        else python_lines.Telling()
        for (blob, lines), end in zip(sides, at_the_ends, strict=True)
    ]
    before, after = found
    if before and after and not before.lines and at_the_ends[0] and at_the_ends[1]:
        # A new decorator may keep a function from running at the tip. Its body is then seen to run at the base.
        same = python_lines.moved([line - 1 for line in after.decorated], read(at_the_ends[1]), read(at_the_ends[0]))
        before = python_lines.Telling(frozenset(index + 1 for index in same))
    if before and after and (before.lines or after.lines):
        is_outside = before.is_outside_functions or after.is_outside_functions
        yield replace(unwatched, language="python", lines=(before.lines, after.lines), is_outside_functions=is_outside)
    else:
        yield unwatched
