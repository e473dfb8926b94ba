"""A harness says only by running which benchmarks it has. Run it on both ends of the series, and name them."""

from dataclasses import replace

from abtest.config import nearest
from abtest.errors import AbtestError, Untestable
from abtest.experiments.lab import RealLab
from abtest.experiments.plan import Plan
from abtest.experiments.steps import fatal
from abtest.model import Arm, Metric, Notice, Scenario
from abtest.trials import harnesses, metrics
from abtest.trials.running import Design


def with_all_metrics(plan: Plan, lab: RealLab) -> Plan:
    notices = list(plan.notices)
    scenarios = tuple(_expanded(plan, scenario, lab, notices) for scenario in plan.scenarios)
    return replace(plan, scenarios=scenarios, notices=tuple(notices))


def _expanded(plan: Plan, scenario: Scenario, lab: RealLab, notices: list[Notice]) -> Scenario:
    asked = next((metric for metric in scenario.metrics if metric.format and not metric.unit), None)
    if asked is None:
        return scenario
    ends = {"the base": plan.variants.start, f"patch {len(plan.variants.patches):04}": plan.variants.trees[-1]}
    before, after = (_offered(scenario, asked, lab, label, tree) for label, tree in ends.items())
    named = [metric for metric in {**before, **after} if asked.name in ("", metric.name)]
    usable = [metric for metric in named if all(metrics.usable(side.get(metric, 0)) for side in (before, after))]
    if not usable:
        names = [metric.name for metric in before]
        raise AbtestError(
            f"Scenario {scenario.name}: no {asked.name or 'benchmark'} above zero in its {asked.format} output, "
            f"before and after the series.{nearest(asked.name, names)}",
            f"The base has: {', '.join(names[:20])}." if names else "See docs/config.md for the harness's options.",
        )
    if left_out := [metric.name for metric in named if metric not in usable]:
        text = f"{scenario.name}: zero or absent at one end of the series, and left out: {', '.join(left_out[:10])}."
        notices.append(Notice("metrics_left_out", text))
    return replace(scenario, metrics=(*usable, *(metric for metric in scenario.metrics if metric != asked)))


def _offered(scenario: Scenario, asked: Metric, lab: RealLab, label: str, tree: str) -> dict[Metric, float]:
    assert asked.format is not None
    try:
        design = Design(scenario, (Arm(lab.build(tree, label)),), seed=0)
        return metrics.offered(asked.format, lab.trials.once(design, lab.cpus[scenario.name]))
    except Untestable as error:
        raise fatal(label, error) from None
    except harnesses.Unreadable as error:
        raise fatal(label, Untestable("run", str(error), "")) from None
