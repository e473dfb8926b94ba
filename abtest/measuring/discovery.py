"""A harness says only by running which benchmarks it has. Run it on both ends of the series, and name them."""

import math
from dataclasses import replace

from abtest.errors import AbtestError, Untestable
from abtest.execution.executor import run
from abtest.execution.jobs import Benchmarks, BuildJob, DiscoveryJob, Failure
from abtest.harnesses import units
from abtest.harnesses.reading import Reading, usable
from abtest.measuring import asking
from abtest.measuring.context import Context
from abtest.measuring.variants import BASE, fatal, label
from abtest.model import Harness, Metric, Notice, Scenario
from abtest.planning.config import nearest
from abtest.planning.plan import Plan
from abtest.progress import Preparing

_NAMES_SHOWN = 10
_TIMES_THE_BASE = 10  # that listing the series' benchmarks may take

Readings = dict[str, Reading]  # by source


def with_all_metrics(context: Context) -> Plan:
    plan = context.plan
    notices = list(plan.notices)
    scenarios = tuple(_expanded(context, scenario, notices) for scenario in plan.scenarios)
    return replace(plan, scenarios=scenarios, notices=tuple(notices))


def _expanded(context: Context, scenario: Scenario, notices: list[Notice]) -> Scenario:
    asked = {metric.name: metric for metric in scenario.metrics if metric.format and not metric.unit}
    if not asked:
        return scenario
    variants = context.plan.variants
    harness, tip = next(iter(asked.values())).format, label(len(variants.patches))
    assert harness is not None
    on_base = _job(context, scenario, harness, BASE, variants.start)
    way, listed = asking.first_way(context.executor, on_base)
    everything, scenario = _checked(BASE, listed), replace(scenario, asking=way)
    patient = replace(scenario, timeout=max(scenario.timeout, _TIMES_THE_BASE * everything.seconds))
    on_tip = run(context.executor, _job(context, patient, harness, tip, variants.trees[-1]))
    before, after = everything.by_source, _checked(tip, on_tip).by_source
    offered = _named({**before, **{source: reading for source, reading in after.items() if source not in before}})
    judged, unjudged, left_out, failing = [], [], [], []
    for name, reading in offered.items():
        if name not in asked and "" not in asked:
            continue
        metric = _metric(name, reading, asked.get(name) or asked[""])
        first, last = before.get(reading.source), after.get(reading.source)
        if last and last.error is not None and not (first and first.error is not None):
            raise fatal(tip, Untestable("run", f"reported an error in {name}: {last.error}", ""))
        if not (_has_number(first) or _has_number(last)):
            failing.append(name)
        elif not _has_number(last):
            unjudged.append(metric)
        elif not _has_number(first) or (first and last and first.value == last.value == 0 and name not in asked):
            left_out.append(metric)
        else:
            judged.append(metric)
    for name in asked:
        if not any(name in ("", metric.name) for metric in judged):
            raise _no_benchmark(scenario, harness, name, list(_named(before)))
    if new := [metric.name for metric in left_out if not _has_number(before.get(metric.source))]:
        text = f"{scenario.name}: new in the series, and left out: {_listed(new)}."
        notices.append(
            Notice("metrics_left_out", f"{text} `--bench-from-tip FILE` runs a new one on the old code too.")
        )
    if zero := [metric.name for metric in left_out if metric.name not in new]:
        notices.append(
            Notice("metrics_left_out", f"{scenario.name}: zero at both ends, and left out: {_listed(zero)}.")
        )
    if failing:  # as one for another processor does
        text = f"{scenario.name}: no number at either end, and left out: {_listed(failing)}."
        notices.append(Notice("metrics_left_out", text))
    if unjudged:
        text = (
            f"{scenario.name}: with the series, the harness gives no number for {_listed([m.name for m in unjudged])}."
        )
        notices.append(Notice("not_judged", f"{text} That is no pass; filter it out of `run` if it is meant."))
    others = [metric for metric in scenario.metrics if metric not in asked.values()]
    scenario = replace(scenario, metrics=(*judged, *others), unjudged=tuple(unjudged))
    way = asking.with_group(context.executor, replace(on_base, scenario=scenario), everything)
    if way and way.group:
        way = replace(way, first_looks={m.name: _log_ratio(before[m.source], after[m.source]) for m in judged})
    return replace(scenario, asking=way)


def _log_ratio(before: Reading, after: Reading) -> float:
    lift = 0 if before.value and after.value else 1
    return math.log((after.value + lift) / (before.value + lift))


def _named(readings: Readings) -> dict[str, Reading]:
    """Where two packages or programs have a benchmark of one name, the later one is named with its origin."""
    named: dict[str, Reading] = {}
    for reading in readings.values():
        named[reading.source if reading.name in named else reading.name] = reading
    return named


def _metric(name: str, reading: Reading, asked: Metric) -> Metric:
    """A direction that the config gives a whole harness is for the units that have none of their own."""
    known = reading.better or units.parse(reading.unit).better
    given = None if asked.assumed else asked.better
    better = (given or known) if asked.name else (known or given)
    counts_work = asked.exact is not False and units.names_work(reading.unit)
    asked = replace(asked, counts_work=counts_work, benchmark=reading.benchmark)
    return replace(
        asked, name=name, unit=reading.unit, better=better or "lower", assumed=not better, source=reading.source
    )


def _has_number(reading: Reading | None) -> bool:
    return reading is not None and reading.error is None and usable(reading.value)


def _listed(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {more} more" * (more > 0)


def _no_benchmark(scenario: Scenario, harness: Harness, name: str, names: list[str]) -> AbtestError:
    hint = "" if name in names else nearest(name, names)
    return AbtestError(
        f"Scenario {scenario.name}: its {harness} output has no {name or 'benchmark'} with a number both before and "
        f"after the series.{hint}",
        f"The base has: {_listed(names)}." if names else "See docs/config.md for the harness's options.",
    )


def _job(context: Context, scenario: Scenario, harness: Harness, name: str, tree: str) -> DiscoveryJob:
    try:
        build = context.builds.get(BuildJob(tree, name))
    except Untestable as error:
        raise fatal(name, error) from None
    context.listener(Preparing(f"{scenario.name}: listing the benchmarks of {name}"))
    return DiscoveryJob(scenario, context.cpus[scenario.name], build, harness)


def _checked(name: str, result: Benchmarks | Failure) -> Benchmarks:
    if isinstance(result, Failure):
        raise fatal(name, result.error())
    return result
