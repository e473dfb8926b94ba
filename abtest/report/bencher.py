"""Bencher's metric format, for `bencher run --adapter json`."""

import json

from abtest.harnesses import units
from abtest.model import NO_HIGH
from abtest.result import Result, ScenarioResult


def render(result: Result) -> str:
    measured = [
        scenario for scenario in result.scenarios if not scenario.error and scenario.overall.basis != "unmeasured"
    ]
    return json.dumps({f"{each.label}/{each.metric.name}": _measures(each) for each in measured}, indent=2) + "\n"


def _measures(scenario: ScenarioResult) -> dict[str, dict[str, float]]:
    """The cost against the base's 100 has the interval. The series' own value also moves with the machine."""
    effect, unit = scenario.overall, units.parse(scenario.metric.unit)
    bounds = {"lower_value": 100 + effect.low, "upper_value": 100 + effect.high} if effect.high < NO_HIGH else {}
    measures = {"relative-cost": {"value": 100 + effect.percent, **bounds}}
    if effect.after is not None and unit.kind[:1] == ("time",):
        measures["latency"] = {"value": effect.after * unit.scale * 1e9}
    elif effect.after is not None:
        name = "throughput" if scenario.metric.better == "higher" else scenario.metric.unit[:64] or "value"
        measures[name] = {"value": effect.after}
    return measures
