"""The script that a workload's parameters stand for."""

from __future__ import annotations

import difflib
import os
import sys
from pathlib import Path

import catalogue
import enlarging
import regress

PARAMETERS = ("script", "sql", "statements", "over_many_rows", "literal", "longer", "workload", *catalogue.SHAPE)


def shape_in(params: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in params.items() if name in catalogue.SHAPE and value}


def script(params: dict[str, str]) -> str:
    if params.get("script"):
        return Path(os.environ["ABTEST_FILES"], params["script"]).read_text(encoding="utf-8-sig")
    if params.get("sql"):
        return params["sql"]
    if params.get("statements"):
        return regress.script(params["statements"], _rewritten(params))
    name, known = params.get("workload", ""), catalogue.workloads()
    if name not in known:
        nearest = difflib.get_close_matches(name, known, n=5) or list(known)
        sys.exit(f"There is no workload {name!r}. Give --set workload=NAME, with one of: {', '.join(nearest)}.")
    return known[name].script(shape_in(params))


def _rewritten(params: dict[str, str]) -> str | None:
    """A test's single statement, if the parameters change it."""
    if not (params.get("over_many_rows") or params.get("literal")):
        return None
    statement, times = regress.code(params["statements"]), int(params.get("longer") or 1)
    if params.get("literal"):
        statement = enlarging.with_a_longer_literal(statement, int(params["literal"]), times)
    return enlarging.over_many_rows(statement, times) if params.get("over_many_rows") else statement
