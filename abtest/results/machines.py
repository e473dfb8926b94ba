"""Join the results of several kinds of machine into one, with a row for each kind."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from abtest import status
from abtest.model import Notice
from abtest.result import Cost, MachineEffect, Result, ScenarioResult
from abtest.status import Status


def joined(parts: Sequence[Mapping[str, Result]], notices: Sequence[Notice] = ()) -> Result:
    """Each part has some of the scenarios, on every kind. In a bisect, the kind that has searched comes first."""
    everything = [result for part in parts for result in part.values()]
    scenarios = [scenario for part in parts for scenario in _scenarios(part)]
    first = next(iter(parts[0].values()))
    worst = parts[0].get(min(scenarios, key=lambda each: status.rank(each.status)).machine or "", first)
    is_interrupted = any(result.status == Status.INTERRUPTED for result in everything)
    return replace(
        first,
        status=int(Status.INTERRUPTED) if is_interrupted else status.worst(each.status for each in scenarios),
        warnings=list(dict.fromkeys([*(notice for part in parts for notice in _notices(part)), *notices])),
        conditions=worst.conditions,
        cost=_cost(parts),
        scenarios=scenarios,
        variants={digest: label for result in reversed(everything) for digest, label in result.variants.items()},
        geometric_mean=worst.geometric_mean if len(parts) == 1 else None,
    )


def _scenarios(part: Mapping[str, Result]) -> list[ScenarioResult]:
    """Each as the kind that has searched it saw it, or else the kind on which it is worst."""
    by_key: dict[tuple[str, str], dict[str, ScenarioResult]] = {}
    for kind, result in part.items():
        for scenario in result.scenarios:
            by_key.setdefault((scenario.label, scenario.metric.name), {})[kind] = scenario
    joined = []
    for on in by_key.values():
        searched = [kind for kind in on if part[kind].command == "bisect"] or list(on)
        shown = min(searched, key=lambda k: (not on[k].findings, status.rank(on[k].status), -on[k].overall.percent))
        rows = [MachineEffect(kind, each.overall, each.status, each.error) for kind, each in sorted(on.items())]
        worst = status.worst(each.status for each in on.values())
        joined.append(replace(on[shown], machine=shown, machines=rows, status=worst))
    return joined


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


def _cost(parts: Sequence[Mapping[str, Result]]) -> Cost:
    """Kinds work at the same time. Each result counts the builds of its kind so far."""
    costs = [result.cost for part in parts for result in part.values()]
    latest = [result.cost for result in parts[-1].values()]
    return Cost(
        builds=max(cost.builds for cost in latest),
        trials=sum(cost.trials for cost in costs),
        runs=sum(cost.runs for cost in costs),
        seconds=sum(max(result.cost.seconds for result in part.values()) for part in parts),
        compiled=sum(cost.compiled for cost in latest),
        build_seconds=sum(cost.build_seconds for cost in latest),
        repeated=sum(cost.repeated for cost in latest),
    )
