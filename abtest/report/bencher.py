"""Bencher's metric format, for `bencher run --adapter json`."""

import json

from abtest.harnesses import units
from abtest.model import NO_HIGH, Effect
from abtest.result import MachineEffect, Result, ScenarioResult

Measures = dict[str, dict[str, float]]


def render(result: Result) -> str:
    """In version 0 of the format, which older projects have."""
    return json.dumps(_benchmarks(result), indent=2) + "\n"


def render_version_1(result: Result) -> str:
    """There a benchmark is a list of its variants, and a measure names its numbers freely."""
    return json.dumps({name: [{"measures": each}] for name, each in _benchmarks(result).items()}, indent=2) + "\n"


def _benchmarks(result: Result) -> dict[str, Measures]:
    """With several kinds of machine, each has a benchmark of its own."""
    benchmarks = {}
    for scenario in result.scenarios:
        rows = scenario.machines or [MachineEffect("", scenario.overall, error=scenario.error)]
        for row in (row for row in rows if not row.error and row.overall.basis != "unmeasured"):
            name = f"{scenario.label}/{scenario.metric.name}" + f"/{row.kind}" * (len(rows) > 1)
            benchmarks[name] = _measures(scenario, row.overall)
    return benchmarks


def _measures(scenario: ScenarioResult, effect: Effect) -> Measures:
    """The cost against the base's 100 has the interval. The series' own value also moves with the machine."""
    unit = units.parse(scenario.metric.unit)
    bounds = {"lower_value": 100 + effect.low, "upper_value": 100 + effect.high} if effect.high < NO_HIGH else {}
    measures = {"relative-cost": {"value": 100 + effect.percent, **bounds}}
    if effect.after is not None and unit.kind[:1] == ("time",):
        measures["latency"] = {"value": effect.after * unit.scale * 1e9}
    elif effect.after is not None:
        name = "throughput" if scenario.metric.better == "higher" else scenario.metric.unit[:64] or "value"
        measures[name] = {"value": effect.after}
    return measures
