"""A test's statement, rewritten so that more of its time goes on the code that it tests."""

from __future__ import annotations

import re

_ROWS, _RESCANS = 2000, 20
# Comments, quoted names and dollar quotes are matched only so that no quote within them is taken for a literal's.
_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|"[^"]*"|(?P<tag>\$[A-Za-z_]*\$).*?(?P=tag)"""
    r"""|(?:\b(?P<escapes>[eE]))?'(?P<text>(?(escapes)(?:\\.|''|[^'\\])*|(?:''|[^'])*))'""",
    re.DOTALL,
)
_LIST = re.compile(r"(\s*[\[{])(.*\S.*)([\]}]\s*)", re.DOTALL)


def over_many_rows(statement: str, cut_down_by: int = 1) -> str | None:
    """A single query, as part of one that runs it again and again, so that parsing and planning take little time."""
    found = re.fullmatch(r"(?is)((?:select|with|values)\b.*);[ \t]*(--[^\n]*)?", statement)
    if found is None:
        return None
    if re.search(r"(?i)\bfrom\b", found[1]):  # an offset that depends on the outer row forces a new scan
        inner = f"SELECT count(tested) FROM (SELECT * FROM (\n{found[1]}\n) query OFFSET n - n) tested"
        return f"SELECT sum(({inner})) FROM generate_series(1, {max(1, _RESCANS // cut_down_by)}) n;"
    rows = max(1, _ROWS // cut_down_by)
    return f"SELECT count(tested) FROM (SELECT generate_series(1, {rows})) n, (\n{found[1]}\n) tested;"


def literals(statement: str) -> list[re.Match[str]]:
    """Its string literals that are not empty."""
    return [token for token in _TOKEN.finditer(statement) if token["text"]]


def with_a_longer_literal(statement: str, number: int, times: int) -> str:
    """A test's data is too short to show a cost that grows with its length. `number` counts the literals from 1.

    The text is repeated. Of an array or of JSON, the members are repeated, so that it can still be read.
    """
    literal = literals(statement)[number - 1]
    a_list = _LIST.fullmatch(literal["text"])
    longer = a_list[1] + ",".join([a_list[2]] * times) + a_list[3] if a_list else literal["text"] * times
    return statement[: literal.start("text")] + longer + statement[literal.end("text") :]
