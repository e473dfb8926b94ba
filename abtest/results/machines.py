"""Join the results of several kinds of machine into one, with a row for each kind."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from abtest import status
from abtest.model import Notice
from abtest.result import Cost, Finding, MachineEffect, Result, ScenarioResult
from abtest.status import Status


def joined(results: Mapping[str, Result], notices: Sequence[Notice] = ()) -> Result:
    """`results` are by kind."""
    scenarios, first = _scenarios(results), next(iter(results.values()))
    worst = results.get(min(scenarios, key=lambda each: status.rank(each.status)).machine or "", first)
    is_interrupted = any(result.status == Status.INTERRUPTED for result in results.values())
    return replace(
        first,
        status=int(Status.INTERRUPTED) if is_interrupted else status.worst(each.status for each in scenarios),
        warnings=list(dict.fromkeys([*_notices(results), *notices])),
        conditions=worst.conditions,
        cost=_cost([result.cost for result in results.values()]),
        scenarios=scenarios,
        variants={digest: label for each in reversed([*results.values()]) for digest, label in each.variants.items()},
        geometric_mean=worst.geometric_mean,
    )


def _scenarios(part: Mapping[str, Result]) -> list[ScenarioResult]:
    """Each as the kind that has searched it saw it, or else the kind on which it is worst."""
    by_key: dict[tuple[str, str], dict[str, ScenarioResult]] = {}
    for kind, result in part.items():
        for scenario in result.scenarios:
            by_key.setdefault((scenario.label, scenario.metric.name), {})[kind] = scenario
    joined = []
    for on in by_key.values():
        searched = [kind for kind in on if on[kind].path or on[kind].remainders] or list(on)
        shown = min(searched, key=lambda k: (not on[k].findings, status.rank(on[k].status), -on[k].overall.percent))
        rows = [MachineEffect(kind, each.overall, each.status, each.error) for kind, each in sorted(on.items())]
        worst = status.worst(each.status for each in on.values())
        findings = [_with_its_own_row(finding, shown) for finding in on[shown].findings]
        joined.append(replace(on[shown], machine=shown, machines=rows, status=worst, findings=findings))
    return joined


def _with_its_own_row(finding: Finding, kind: str) -> Finding:
    """Beside those of the other kinds, if it was measured there."""
    if not finding.machines or any(row.kind == kind for row in finding.machines):
        return finding
    rows = [*finding.machines, MachineEffect(kind, finding.effect)]
    return replace(finding, machines=sorted(rows, key=lambda row: row.kind))


def _notices(part: Mapping[str, Result]) -> list[Notice]:
    """One that not every kind has says which do."""
    kinds: dict[Notice, list[str]] = {}
    for kind, result in part.items():
        for notice in result.warnings:
            kinds.setdefault(notice, []).append(kind)
    return [
        notice if len(some) == len(part) else replace(notice, text=f"{notice.text} (On {'; '.join(some)}.)")
        for notice, some in kinds.items()
    ]


def _cost(costs: Sequence[Cost]) -> Cost:
    """Kinds work at the same time."""
    return Cost(
        builds=max(cost.builds for cost in costs),
        trials=sum(cost.trials for cost in costs),
        runs=sum(cost.runs for cost in costs),
        seconds=max(cost.seconds for cost in costs),
        compiled=sum(cost.compiled for cost in costs),
        build_seconds=sum(cost.build_seconds for cost in costs),
        repeated=sum(cost.repeated for cost in costs),
    )
