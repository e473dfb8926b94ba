"""Statements of the regression scripts as workloads, each in the state that the statements before it leave.

A stretch of them is written `path:first:end`, and counts statements from 0.
"""

from __future__ import annotations

import math
import os
import re
from pathlib import Path
from typing import Iterator, NamedTuple

from catalogue import REPEAT

TESTS = Path(os.environ.get("ABTEST_FILES", ""), "project")
CORE = "src/test/regress"
ONCE = "-- This is run once, to see what it reaches."
_MOST_SCRIPTS, _MOST_ADDED, _PARTS = 8, 12, 6
# The planner would call an immutable function just once, if its arguments are constants.
_NO_FOLDING = "UPDATE pg_proc SET provolatile = 's' WHERE provolatile = 'i' AND prokind = 'f';"
_TOKEN = re.compile(
    r"""(?P<end>;[ \t]*(?:--[^\n]*)?\n|\\[a-z][^\n]*\n)|--[^\n]*|/\*.*?\*/|\b[eE]'(?:\\.|[^'\\])*'|'[^']*'|"[^"]*\""""
    r"""|(?P<tag>\$[A-Za-z_]*\$).*?(?P=tag)|(?i:\bbegin\s+atomic\b.*?\bend(?=;))""",
    re.DOTALL,
)
_COPY_DATA = re.compile(r"(?:(?![^\n]*;\n)[^\n]*\n)*?\\\.\n")
# It makes no sense to time these, or they cannot be rolled back.
_NO_WORK = re.compile(r"(?i)\\|(begin|start|commit|end|rollback|abort|savepoint|release|set|reset|prepare|vacuum)\b")


class Statement(NamedTuple):
    text: str  # with the comments before it
    lines: range

    @property
    def code(self) -> str:
        return re.sub(r"(?m)^\s*--.*", "", self.text).strip()

    @property
    def is_work(self) -> bool:
        return not _NO_WORK.match(self.code)


def scripts() -> dict[str, str]:
    paths = sorted(TESTS.glob("**/sql/*.sql"))
    return {path.relative_to(TESTS).as_posix(): _text(path) for path in paths}


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def statements(path: str) -> list[Statement]:
    text, found, start, position, line = _text(TESTS / path), [], 0, 0, 1
    while token := _TOKEN.search(text, position):
        position = token.end()
        if token["end"]:
            if re.search(r"(?i)\bfrom\s+stdin\b", text[start:position]) and (data := _COPY_DATA.match(text, position)):
                position = data.end()
            count = text.count("\n", start, position)
            found.append(Statement(text[start:position], range(line, line + count)))
            start, line = position, line + count
    return found


def likeliest(names: list[str], files: list[str]) -> Iterator[str]:
    """Whole scripts that share rare words with the changed functions and files. A module's own come first."""
    texts = {path: text.lower() for path, text in scripts().items()}
    stems = [part for file in files for part in Path(file).with_suffix("").parts[-2:]]
    words = {word.lower() for name in names + stems for word in (name, *re.findall(r"[A-Z]?[a-z]{3,}", name))}
    scores = {path: 0.0 for path in texts if path.startswith(CORE)}
    for word in words:
        counts = {path: texts[path].count(word) + 100 * (word in Path(path).stem) for path in scores}
        rarity = math.log((len(scores) + 1) / (1 + sum(map(bool, counts.values()))))
        scores = {path: score + rarity * math.log1p(counts[path]) for path, score in scores.items()}
    modules = tuple(str(Path(file).parent) + "/" for file in files if "/" in file)
    own = [path for path in texts if path.startswith(modules) and path not in scores]
    for path in [*own, *sorted(scores, key=lambda path: -scores[path])][:_MOST_SCRIPTS]:
        yield f"{path}:0:{len(statements(path))}"


def added(lines: dict[str, list[int]]) -> list[str]:
    """The statements that a series adds or changes."""
    found = [
        f"{path}:{number}:{number + 1}"
        for path in sorted(lines.keys() & scripts().keys())
        for number, statement in enumerate(statements(path))
        if statement.is_work and set(lines[path]).intersection(statement.lines)
    ]
    return found[:_MOST_ADDED]


def _parsed(stretch: str) -> tuple[str, int, int]:
    path, first, end = stretch.rsplit(":", 2)
    return path, int(first), int(end)


def is_single(stretch: str) -> bool:
    _, first, end = _parsed(stretch)
    return end == first + 1


def parts(stretch: str) -> Iterator[str]:
    path, first, end = _parsed(stretch)
    size, every = math.ceil((end - first) / _PARTS), statements(path)
    for start in range(first, end, size):
        if any(statement.is_work for statement in every[start : min(end, start + size)]):
            yield f"{path}:{start}:{min(end, start + size)}"


def name(stretch: str) -> str:
    path, first, end = _parsed(stretch)
    lines = [statement.lines[-1] for statement in statements(path)[first:end]] or [1]
    return f"{Path(path).name}:{lines[0]}" + (f"-{lines[-1]}" if len(lines) > 1 else "")


def code(stretch: str) -> str:
    """Of its first statement."""
    path, first, _ = _parsed(stretch)
    return statements(path)[first].code


def script(stretch: str, rewritten: str | None = None) -> str:
    """`rewritten` takes the place of a single statement."""
    path, first, end = _parsed(stretch)
    every, folder = statements(path), Path(path).parent.parent.as_posix()
    lines = [
        f"-- {name(stretch)}, of {path}. The statements before it give it its state; some are meant to fail.",
        "-- To run this by hand, set PG_SOURCE to the top of the source, and PG_ABS_SRCDIR to its src/test/regress.",
        "\\set ON_ERROR_STOP off",
        "\\getenv source PG_SOURCE",
        "\\cd :source",
        f"\\cd {folder}",
        "\\i sql/test_setup.sql" if folder == CORE and Path(path).stem != "test_setup" else "",
        "".join(statement.text for statement in every[:first]),
    ]
    chosen = "".join(statement.text for statement in every[first:end]).strip()
    if rewritten:
        lines.append(_NO_FOLDING)
        chosen = rewritten
    if is_single(stretch):
        lines += ["BEGIN;", "SAVEPOINT repeated;", "\\set ON_ERROR_STOP on", REPEAT]
        lines += ["\\timing on", chosen, "\\timing off", "ROLLBACK TO repeated;"]
    else:
        lines += [REPEAT, ONCE, chosen]
    return "\n".join(lines) + "\n"
