"""Go's benchmark format, for `benchstat -col variant`. Each line is one arm's median in one trial."""

import re
from collections.abc import Iterator, Sequence
from statistics import median

from abtest.model import Trial
from abtest.result import Result, ScenarioResult


def render(result: Result, trials: Sequence[Trial]) -> str:
    directions = {_unit(scenario)[0]: scenario.metric.better for scenario in result.scenarios}
    lines = [f"Unit {unit} better={better}" for unit, better in directions.items()]
    for machine in dict.fromkeys(trial.machine for trial in trials):
        own = [trial for trial in trials if trial.machine == machine]
        lines += [f"machine: {_word(machine)}"] * bool(machine)
        for end, variant in enumerate(("base", "series")):
            lines.append(f"variant: {variant}")
            lines += [line for scenario in result.scenarios for line in _lines(scenario, own, end)]
    return "\n".join([*lines, ""])


def _lines(scenario: ScenarioResult, trials: Sequence[Trial], end: int) -> Iterator[str]:
    """Of the trials that had both ends. Where they were laid out anew, the first arm of each is the padded one."""
    unit, scale = _unit(scenario)
    name = _word(f"{scenario.label}/{scenario.metric.name.removesuffix(' ' + scenario.metric.unit)}")
    for trial in trials:
        if trial.scenario == scenario.label and scenario.ends and set(scenario.ends) <= set(trial.builds):
            rows = trial.values.get(scenario.metric.name)
            if rows and (row := rows[trial.builds.index(scenario.ends[end])]):
                yield f"BenchmarkScenario/{name} {len(row)} {median(row) * scale:.9g} {unit}"


def _unit(scenario: ScenarioResult) -> tuple[str, float]:
    unit = scenario.metric.unit
    return ("ns/op", 1e9) if unit == "s" else (_word(unit) or f"{scenario.metric.better}-is-better", 1)


def _word(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", "_", text)
