"""Tables of scenarios and of stored experiments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tabulate import tabulate

from abtest.report.columns import clipped, table
from abtest.report.tables import Table
from abtest.report.words import signed
from abtest.status import Status


def scenarios(rows: Sequence[tuple[str, str, str, dict[str, str | list[str]]]]) -> str:
    """Each row is a name, where it is from, a description and the parameters."""
    cells = []
    for name, source, description, params in rows:
        values = {key: value if isinstance(value, str) else ",".join(value) for key, value in params.items()}
        settings = ", ".join(f"{key}={value}" if value else key for key, value in values.items())
        cells.append([name, source, description + (f" ({settings})" if params else "")])
    return table(Table(["scenario", "from", "what it runs (parameters)"], cells))


@dataclass(frozen=True)
class Listed:
    """An experiment, with its plan and its result as they are stored."""

    id: str
    created: str
    plan: Any
    result: Any
    error: str | None
    name: str | None


def experiments(rows: Sequence[Listed]) -> str:
    """One line each, however wide, for grep."""
    cells = [
        [
            row.id,
            row.created[:16],
            _what(row),
            _scenarios(row.plan),
            row.plan["repo"].rpartition("/")[2],
            _end(row),
        ]
        if row.plan
        else [row.id, row.created[:16], "", "", "", "damaged"]
        for row in rows
        if not row.plan or row.plan["command"] != "doctor"
    ]
    headers = ["id", "began (UTC)", "command", "scenario", "repository", "result"]
    one_line = [[clipped(cell, 100) for cell in row] for row in cells]
    return tabulate(one_line, headers, disable_numparse=True) if cells else "No experiments yet."


def _what(row: Listed) -> str:
    plan, variants = row.plan, row.plan["variants"]
    name = f"{row.name}: " if row.name else ""
    more = f" and {len(variants['patches']) - 1:,} more" * (len(variants["patches"]) > 1)
    return f"{name}{plan['command']} {variants['name'][-40:]} ({variants['patches'][0]['title'][:40]}{more})"


def _scenarios(plan: Any) -> str:
    first, *others = plan["scenarios"] or [{"name": ""}]
    return str(first["name"]) + f" and {len(others)} more" * bool(others)


def _end(row: Listed) -> str:
    if row.error:
        return "error: " + row.error.partition("\n")[0][:60]
    if row.result is None or row.result["status"] == Status.INTERRUPTED:
        return "unfinished"
    scenarios = row.result["scenarios"]
    for scenario in (scenario for scenario in scenarios if scenario["status"] == Status.ERROR):
        return f"error in {scenario['name']}"
    if not scenarios:
        return "nothing measured"
    effects = [scenario["overall"] for scenario in scenarios]
    worst = max(effects, key=lambda effect: (effect["verdict"] == "slower", effect["percent"]))
    summary = f"{signed(worst['percent'])}% {worst['verdict']}"
    if len(effects) > 1:
        slower, faster = (sum(effect["verdict"] == verdict for effect in effects) for verdict in ("slower", "faster"))
        summary = f"of {len(effects):,}: {slower} slower, {faster} faster; worst {summary}"
    blamed = [hunk["id"] for scenario in scenarios for finding in scenario["findings"] for hunk in finding["hunks"]]
    return summary + f"; by {', '.join(blamed[:3])}" * bool(blamed)
