"""Which lines Python must be seen to run, for some changed lines of a file to count as run."""

import ast
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher

_Function = ast.FunctionDef | ast.AsyncFunctionDef
# These may have no byte code of their own, so Python does not report their lines.
_SILENT = (ast.Global, ast.Nonlocal, ast.Pass, ast.Break, ast.Continue, ast.Try, ast.While, ast.AnnAssign)


@dataclass(frozen=True)
class Telling:
    lines: frozenset[int] = frozenset()  # from 1
    is_outside_functions: bool = False  # it runs on import, and what it defines may be used by any file
    decorated: frozenset[int] = frozenset()  # the bodies of the functions whose `def` or decorators have changed


def of(text: bytes, changed: Collection[int]) -> Telling | None:
    """`changed` counts from 0. None if this Python cannot read the file."""
    with suppress(SyntaxError, ValueError):
        source, rows = ast.parse(text), text.split(b"\n")
        code = {index + 1 for index in changed if rows[index].strip() and not rows[index].lstrip().startswith(b"#")}
        lines: set[int] = set()
        decorated: set[int] = set()
        is_outside = False
        for statement, function in _statements(source, None, code):
            if isinstance(statement, _Function):
                decorated.update(_body(statement))
            elif function:
                lines.update(_body(function) if isinstance(statement, _SILENT) else _own_lines(statement))
            else:
                is_outside = True
                lines.update(_own_lines(statement), _users(statement, rows))
        return Telling(frozenset(lines | decorated), is_outside, frozenset(decorated))
    return None


def moved(changed: Collection[int], text: bytes, other: bytes) -> list[int]:
    """Where those lines are in another version of the file, if it has them."""
    if text == other:
        return list(changed)
    blocks = SequenceMatcher(None, text.split(b"\n"), other.split(b"\n"), autojunk=False).get_matching_blocks()
    return [to + index - start for index in changed for start, to, size in blocks if start <= index < start + size]


def _statements(
    node: ast.AST, function: _Function | None, lines: set[int]
) -> Iterator[tuple[ast.stmt, _Function | None]]:
    """The innermost one on each of these lines, with the function around it. Strings of documentation are left out."""
    inner = list(_inner_statements(node))
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if isinstance(node, ast.stmt) and not is_text and lines.difference(*map(_span, inner)):
        yield node, function
    for statement in inner:
        if own := lines.intersection(_span(statement)):
            yield from _statements(statement, node if isinstance(node, _Function) else function, own)


def _inner_statements(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from child.body


def _span(statement: ast.stmt) -> range:
    first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())])
    return range(first, (statement.end_lineno or first) + 1)


def _own_lines(statement: ast.stmt) -> set[int]:
    return {statement.lineno} | set(_span(statement)).difference(*map(_span, _inner_statements(statement)))


def _body(function: _Function) -> range:
    """Its `def` runs on import, whether it is called or not."""
    return range(function.body[0].lineno, _span(function).stop)


def _users(statement: ast.stmt, rows: list[bytes]) -> Iterator[int]:
    """The lines that mention what a statement defines or imports."""
    for node in ast.walk(statement):
        is_assigned = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        if is_assigned or isinstance(node, ast.alias):
            name = ast.unparse(node).split()[-1].partition(".")[0]
            word = re.compile(rb"\b%s\b" % re.escape(name.encode()))
            yield from (number for number, row in enumerate(rows, 1) if word.search(row))
