"""The table by kind of machine, and the sentence for when kinds disagree."""

import math
from collections.abc import Iterator, Sequence

from abtest.model import Effect, Metric
from abtest.report import sentences, words
from abtest.report.tables import Table
from abtest.result import MachineEffect, ScenarioResult
from abtest.status import Status

_IN_WORDS = {"same": "the same", "not-slower": "not slower"}


def table(rows: Sequence[MachineEffect], metric: Metric) -> Iterator[Table]:
    cells = [
        [
            row.kind,
            words.amount(row.overall.before, metric),
            words.change(row.overall),
            "failed" if row.error or row.status == Status.ERROR else row.overall.verdict,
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


def deciding_elsewhere(scenario: ScenarioResult) -> MachineEffect | None:
    """The kind that gives the scenario its status, if that is not the one which the scenario describes."""
    rows = [row for row in scenario.machines if row.status == scenario.status]
    if any(row.kind == scenario.machine for row in rows):
        return None
    return max(rows, key=lambda row: row.overall.percent, default=None)


def outcome(scenario: ScenarioResult, row: MachineEffect) -> str:
    if row.status == Status.ERROR:
        return f"On {row.kind}: {row.error or sentences.failing(row.overall)}"
    if scenario.claim:
        return f'The claim "{scenario.claim.text}" is not confirmed on {row.kind}.'
    return f"{'Slower' if row.status == Status.SLOWER else 'Undecided'} on {row.kind}."


def _unexplained(scenario: ScenarioResult) -> Iterator[str]:
    """A search runs on one kind, and another may have a culprit of its own."""
    for row in scenario.machines:
        there = [each.overall for finding in scenario.findings for each in finding.machines if each.kind == row.kind]
        if there and row.kind != scenario.machine and row.overall.verdict == "slower":
            most = math.prod(1 + max(effect.high, 0) / 100 for effect in there if effect.bounded)
            if 100 * (most - 1) < row.overall.low:
                yield f"The findings do not explain {row.kind}'s slowdown. Bisect again, on that kind alone."


def remarks(scenario: ScenarioResult) -> Iterator[str]:
    yield from filter(None, [disagreement(scenario.machines)])
    yield from _unexplained(scenario)
    yield from (
        f"On {row.kind}: {row.error}" for row in scenario.machines if row.error and row.kind != scenario.machine
    )
    if len(scenario.machines) > 1:
        yield f"What follows was measured on {scenario.machine}."
