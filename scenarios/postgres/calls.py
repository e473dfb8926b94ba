"""Workloads that call a changed SQL function over many rows, with arguments that the regression scripts use.

A function that takes any type is also called with each of the common ones, since each may have a path of its own.
"""

from __future__ import annotations

import json
import re
from itertools import cycle, islice
from typing import Iterator, NamedTuple

import regress
import server
from catalogue import REPEAT

_MOST_FUNCTIONS, _MOST_TRIED, _MOST_KEPT, _ROWS = 12, 40, 8, 3000
_FUNCTIONS = """
SELECT json_build_array(proname, proretset, ARRAY(
    SELECT json_build_array(typname, format_type(t.oid, NULL), typtype = 'p')
    FROM unnest(proargtypes::oid[] || prorettype) WITH ORDINALITY a(type, place) JOIN pg_type t ON t.oid = type
    ORDER BY place))
FROM pg_proc, array_position(string_to_array('{names}', ','), prosrc) rank
WHERE rank IS NOT NULL AND prokind = 'f' AND provolatile <> 'v' AND pronargs > 0
    AND NOT 'internal'::regtype = ANY (proargtypes)
ORDER BY rank LIMIT {most};
"""
_COMMON_VALUES = {
    "bool": "true",
    "int4": "12345",
    "float8": "123.45",
    "numeric": "123.45",
    "text": "'a few plain words'",
    "timestamptz": "'2020-02-03 04:05:06+00'",
    "uuid": "md5('')",
    "jsonb": """'{"key": [1, "two"]}'""",
}
_ITEMS = 30  # of an array
_TAKES_A_VALUE = ("any", "anyelement", "anynonarray", "anycompatible", "anycompatiblenonarray")
_TAKES_AN_ARRAY = ("anyarray", "anycompatiblearray")
_LITERAL = r"'(?:[^'\n]|'')*'"
_ARGUMENT = rf"(?:{_LITERAL}|[^'(),;\n\\]|\((?:{_LITERAL}|[^'();\n\\])*\))+"


class _Type(NamedTuple):
    name: str
    written: str
    is_pseudo: bool


def workloads(c_functions: list[str]) -> Iterator[tuple[str, str]]:
    """A name and a script for each SQL function that one of these implements."""
    names = ",".join(name for name in c_functions if name.isidentifier())
    tests = "\n".join(regress.scripts().values())
    for row in server.lines(_FUNCTIONS.format(names=names, most=_MOST_FUNCTIONS)):
        name, returns_a_set, types = json.loads(row)
        *parameters, result = (_Type(*each) for each in types)
        columns = ", ".join(
            f"a{n}::cstring" if each.name == "cstring" else f"a{n}" for n, each in enumerate(parameters)
        )
        call = f'"{name}"({columns})'
        query = f"SELECT count(*) FROM arguments, {call}" if returns_a_set else f"SELECT count({call}) FROM arguments"
        rows = [_row(arguments, parameters) for arguments in _arguments(name, parameters, result, tests)]
        by_type = dict(_rows_of_common_types(parameters, tests))
        working = _working([*rows, *by_type.values()], query)
        title = f"{name}({', '.join(each.name for each in parameters)})"
        # The tests' values of a polymorphic parameter have many types, and a column has only one.
        most = 1 if any(each.is_pseudo and each.name != "cstring" for each in parameters) else _MOST_KEPT
        if kept := [row for row in rows if row in working][:most]:
            yield title, _script(f"{title} over many rows, with arguments from the regression scripts", kept, query)
        for type_name, row in by_type.items():
            if row in working:
                yield f"{title} of {type_name}", _script(f"{title} over many rows of {type_name}", [row], query)


def _working(rows: list[str], query: str) -> set[str]:
    """The count has to be used, or the planner would leave the call out."""
    tries = "".join(
        f"WITH arguments AS ({row}) SELECT {n} FROM ({query}) q WHERE count >= 0;\n" for n, row in enumerate(rows)
    )
    return {rows[int(number)] for number in server.lines("SET statement_timeout = 50;\n" + tries)}


def _script(what: str, rows: list[str], query: str) -> str:
    table = "CREATE TABLE arguments AS SELECT tested.* FROM (\n    " + "\n    UNION ALL ".join(rows)
    table += f"\n) tested, generate_series(1, {_ROWS // len(rows)});"
    return "\n".join([f"-- Call {what}.", table, REPEAT, "\\timing on", query + ";", "\\timing off", ""])


def _rows_of_common_types(parameters: list[_Type], tests: str) -> Iterator[tuple[str, str]]:
    """With the type's name. There are none unless a parameter takes any type."""
    if not any(each.name in _TAKES_A_VALUE + _TAKES_AN_ARRAY for each in parameters):
        return
    for type_name, literal in _COMMON_VALUES.items():
        value = f"{literal}::{type_name}"
        values = dict.fromkeys(_TAKES_A_VALUE, value)
        values.update(dict.fromkeys(_TAKES_AN_ARRAY, f"array_fill({value}, ARRAY[{_ITEMS}])"))
        yield type_name, _row(tuple(values.get(p.name) or _literals(p, tests)[0] for p in parameters), parameters)


def _row(arguments: tuple[str, ...], parameters: list[_Type]) -> str:
    casts = [
        "::text" if each.name == "cstring" else "" if each.is_pseudo else f"::{each.written}" for each in parameters
    ]
    return "SELECT " + ", ".join(f"({value}){cast} AS a{n}" for n, (value, cast) in enumerate(zip(arguments, casts)))


def _arguments(name: str, parameters: list[_Type], result: _Type, tests: str) -> list[tuple[str, ...]]:
    """Those of its calls. Operators and input functions are not called by name, and get literals of their types."""
    calls = re.finditer(rf"\b{re.escape(name)}\(" + ",".join([f"({_ARGUMENT})"] * len(parameters)) + r"\)", tests)
    found = [call.groups() for call in islice(calls, _MOST_TRIED // 2)]
    columns = [_literals(result if each.name == "cstring" else each, tests) for each in parameters]
    if [each.name for each in parameters] == ["cstring", "oid", "int4"]:  # an input function, here with no modifier
        columns[1:] = [[f"'{result.name}'::regtype"], ["-1"]]
    found += islice(
        zip(*(islice(cycle(column), shift, None) for shift, column in enumerate(columns))), _MOST_TRIED // 2
    )
    return list(dict.fromkeys(found))


def _literals(of_type: _Type, tests: str) -> list[str]:
    name = re.escape(of_type.name)
    found = [cast or prefixed for cast, prefixed in re.findall(rf"({_LITERAL})::{name}\b|\b{name} ({_LITERAL})", tests)]
    return list(dict.fromkeys(found)) or ["'1'", "'-1'"]
