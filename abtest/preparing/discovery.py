"""A harness says only by running which benchmarks it has. Run it on both ends of the series, and name them."""

import math
from collections import Counter
from dataclasses import replace

from abtest.errors import AbtestError, Untestable
from abtest.execution.executor import run
from abtest.execution.jobs import Benchmarks, BuildJob, DiscoveryJob, Failure
from abtest.harnesses import directions, go, loads, units
from abtest.harnesses.reading import Reading, usable
from abtest.measuring.context import Context
from abtest.measuring.variants import BASE, end_jobs, fatal, required
from abtest.model import PERCENTILES, Harness, Metric, Notice, Scenario
from abtest.planning.config import nearest
from abtest.preparing import asking
from abtest.progress import Preparing

_NAMES_SHOWN = 10
_TIMES_THE_BASE = 10  # that listing the series' benchmarks may take

Readings = dict[str, Reading]  # by source


def asked_for(scenario: Scenario) -> dict[str, Metric]:
    """The metrics that stand for a harness's benchmarks, by name. The empty name stands for all."""
    return {metric.name: metric for metric in scenario.metrics if metric.format}


def first_listing(context: Context, scenario: Scenario) -> tuple[Scenario, Benchmarks]:
    """The scenario with a way to ask its harness, and the benchmarks of the base."""
    on_base = _job(context, replace(scenario, asking=None), end_jobs(context.plan.variants)[0])
    way, listed = asking.first_way(context.executor, on_base)
    return replace(scenario, asking=way), _checked(BASE, listed)


def with_benchmarks(context: Context, scenario: Scenario, everything: Benchmarks, notices: list[Notice]) -> Scenario:
    """`everything` is the first listing."""
    asked, (of_base, of_tip) = asked_for(scenario), end_jobs(context.plan.variants)
    harness, tip = next(iter(asked.values())).format, of_tip.label
    scenario = replace(scenario, metrics_as_given=scenario.metrics)
    assert harness is not None
    patient = replace(scenario, timeout=max(scenario.timeout, _TIMES_THE_BASE * everything.seconds))
    on_tip = _job(context, patient, of_tip)
    before, after = everything.by_source, _checked(tip, run(context.executor, on_tip)).by_source
    both = {**before, **{source: reading for source, reading in after.items() if source not in before}}
    offered = _named(both, has_core_counts=harness == "go" and scenario.traits.uses_threads)
    judged, unjudged, left_out, failing, optional = [], [], [], [], []
    for name, reading in offered.items():
        if name not in asked and "" not in asked:
            continue
        if reading.is_optional and name not in asked:
            if name not in PERCENTILES:
                optional.append(name)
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
        elif harness == "go" and metric.exact is None and go.may_differ_by_truncation(reading.source, before, after):
            judged.append(replace(metric, exact=False, counts_work=False))
        else:
            judged.append(metric)
    for name in asked:
        if not any(name in ("", metric.name) for metric in judged):
            raise _no_benchmark(scenario, harness, name, [each for each in offered if offered[each].source in before])
    if new := [metric.name for metric in left_out if not _has_number(before.get(metric.source))]:
        text = f"a new benchmark could not be run on the old code. It is {_listed(new)}. Name the files that it needs"
        scenario = replace(scenario, gaps=(*scenario.gaps, Notice("new_benchmark", f"{text} with --bench-from-tip.")))
    if optional:
        text = f"{scenario.name}: these numbers need not be costs, and are left out: {_listed(optional)}."
        notices.append(Notice("metrics_left_out", f"{text} To judge one, give it an entry with `name` and `better`."))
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
        notices.append(Notice("not_judged", f"{text} abtest will not exit 0. If that is meant, exclude it in `run`."))
    others = [metric for metric in scenario.metrics if metric not in asked.values()]
    scenario = replace(scenario, metrics=(*judged, *others), unjudged=(*scenario.unjudged, *unjudged))
    on_base = _job(context, scenario, of_base)
    way = asking.with_group(context.executor, on_base, everything)
    if way and way.group:
        way = replace(way, first_looks={m.name: _log_ratio(before[m.source], after[m.source]) for m in judged})
    return replace(scenario, asking=way and replace(way, shared_names=_shared_names(both)))


def _shared_names(readings: Readings) -> tuple[str, ...]:
    counts = Counter((reading.benchmark, reading.unit) for reading in readings.values())
    return tuple(sorted({benchmark for (benchmark, _), count in counts.items() if count > 1}))


def _log_ratio(before: Reading, after: Reading) -> float:
    lift = 0 if before.value and after.value else 1
    return math.log((after.value + lift) / (before.value + lift))


def _named(readings: Readings, has_core_counts: bool = False) -> dict[str, Reading]:
    """Where two packages or programs have a benchmark of one name, the later one is named with its origin."""
    names = [reading.name for reading in readings.values()]
    named: dict[str, Reading] = {}
    for name, reading in zip(
        go.without_core_counts(names) if has_core_counts else names, readings.values(), strict=True
    ):
        named[f"{reading.origin}.{name}" if name in named else name] = reading
    return named


def _metric(name: str, reading: Reading, asked: Metric) -> Metric:
    """A direction that the config gives a whole harness is for the units that have none of their own."""
    known = reading.better or directions.of(reading.unit)
    given = None if asked.assumed else asked.better
    better = (given or known) if asked.name else (known or given)
    counts_work = asked.exact is not False and units.names_work(reading.unit)
    asked = replace(
        asked, counts_work=counts_work, is_count=not units.parse(reading.unit).is_timed, benchmark=reading.benchmark
    )
    return replace(
        asked, name=name, unit=reading.unit, better=better or "lower", assumed=not better, source=reading.source
    )


def _has_number(reading: Reading | None) -> bool:
    return reading is not None and reading.error is None and usable(reading.value)


def _listed(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {more} more" * (more > 0)


def _no_benchmark(scenario: Scenario, harness: Harness, name: str, names: list[str]) -> AbtestError:
    if name in PERCENTILES and harness in loads.TOOLS:
        return AbtestError(
            f"Scenario {scenario.name}: {harness} printed no latencies that {name} could be taken from.",
            "Name the tool directly in `run`, with no option that shortens its output. fio must have no fixed rate.",
        )
    hint = "" if name in names else nearest(name, names)
    return AbtestError(
        f"Scenario {scenario.name}: its {harness} output has no {name or 'benchmark'} with a number both before and "
        f"after the series.{hint}",
        f"The base has: {_listed(names)}." if names else "See docs/config.md for the harness's options.",
    )


def _job(context: Context, scenario: Scenario, end: BuildJob) -> DiscoveryJob:
    build = required(context.builds, end)
    context.listener(Preparing(f"{scenario.name}: listing the benchmarks of {end.label}"))
    harness = next(metric.format for metric in scenario.metrics if metric.format)
    return DiscoveryJob(scenario, context.cpus_of(scenario), build, harness)


def _checked(name: str, result: Benchmarks | Failure) -> Benchmarks:
    if isinstance(result, Failure):
        raise fatal(name, result.error())
    return result
