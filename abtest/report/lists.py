"""Tables of scenarios and of stored experiments."""

from collections.abc import Sequence
from typing import Any

from abtest.report.columns import table
from abtest.report.tables import Table
from abtest.report.words import signed


def scenarios(rows: Sequence[tuple[str, str, str, dict[str, str]]]) -> str:
    """Each row is a name, where it is from, a description and the parameters."""
    cells = []
    for name, source, description, params in rows:
        settings = ", ".join(f"{key}={value}" if value else key for key, value in params.items())
        cells.append([name, source, description + (f" ({settings})" if params else "")])
    return table(Table(["scenario", "from", "what it runs (parameters)"], cells))


def experiments(rows: Sequence[tuple[str, str, Any, Any]]) -> str:
    """Each row is an id, when it began, and its plan and result as stored."""
    cells = [
        [name, created[:16], _what(plan), _summary(result)]
        for name, created, plan, result in rows
        if plan["command"] != "doctor"
    ]
    return table(Table(["id", "began (UTC)", "command", "result"], cells)) if cells else "No experiments yet."


def _what(plan: Any) -> str:
    variants = plan["variants"]
    name = f"{plan['name']}: " if plan.get("name") else ""
    return f"{name}{plan['command']} {variants['name']} ({variants['patches'][0]['title'][:40]})"


def _summary(result: Any) -> str:
    if result is None or result["status"] == 130:
        return "unfinished"
    worst = max((scenario["overall"] for scenario in result["scenarios"]), key=lambda effect: effect["percent"])
    return f"{signed(worst['percent'])}% {worst['verdict']}"
