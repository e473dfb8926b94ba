"""The table by kind of machine, and the sentence for when kinds disagree."""

from collections.abc import Iterator, Sequence

from abtest.model import Effect, Metric
from abtest.report import words
from abtest.report.tables import Table
from abtest.result import MachineEffect, ScenarioResult

_IN_WORDS = {"same": "the same", "not-slower": "not slower"}


def table(rows: Sequence[MachineEffect], metric: Metric) -> Iterator[Table]:
    cells = [
        [
            row.kind,
            words.amount(row.overall.before, metric),
            words.change(row.overall),
            "failed" if row.error else row.overall.verdict,
        ]
        for row in rows
    ]
    if cells:
        yield Table(["machine", "base", "change", "verdict"], cells, right=[1])


def to_plot(rows: Sequence[MachineEffect]) -> list[tuple[str, Effect]]:
    return [(row.kind, row.overall) for row in rows if len(rows) > 1]


def disagreement(rows: Sequence[MachineEffect]) -> str:
    """Only where two intervals do not overlap. Two verdicts alone can differ by chance."""
    known = [row for row in rows if row.overall.bounded or row.overall.basis == "identical"]
    if len(known) < 2:
        return ""
    most, least = max(known, key=lambda row: row.overall.low), min(known, key=lambda row: row.overall.high)
    if most.overall.low <= least.overall.high:
        return ""
    same_verdict = most.overall.verdict == least.overall.verdict
    one, other = (f"{_said(row.overall, in_numbers=same_verdict)} on {row.kind}" for row in (most, least))
    return f"The machines disagree: {one}, {other}."


def _said(effect: Effect, in_numbers: bool) -> str:
    if in_numbers or effect.verdict == "inconclusive":
        return f"{words.signed(effect.percent)}%"
    return _IN_WORDS.get(effect.verdict, effect.verdict)


def remarks(scenario: ScenarioResult) -> Iterator[str]:
    yield from filter(None, [disagreement(scenario.machines)])
    yield from (
        f"On {row.kind}: {row.error}" for row in scenario.machines if row.error and row.kind != scenario.machine
    )
    if len(scenario.machines) > 1:
        yield f"What follows was measured on {scenario.machine}."
