"""Trace workloads at the two ends of the series, to see which hunks each of them runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from abtest.coverage import Observed, Sighting
from abtest.execution.executor import run
from abtest.execution.jobs import CoverageJob, Failure
from abtest.exercising.series_code import BASE, TIP, SeriesCode
from abtest.measuring.context import Context
from abtest.measuring.variants import built_ends
from abtest.model import SHORT, Exercised, Scenario
from abtest.planning.plan import Plan
from abtest.planning.splitter import Splitter
from abtest.progress import Preparing
from abtest.series.git.private import Private

# A workload is repeated for so long, which gives some hundred samples, and lets a path show that not every run takes.
_SECONDS = 0.15
# To follow more hunks than this through the source would take longer than to measure them.
_MOST_HUNKS = 2000


@dataclass(frozen=True)
class Traced:
    exercised: Exercised
    is_near: bool  # it enters a changed function, so other data might lead it to the changed lines
    at_the_tip: Observed


def code_of(repo: Private, plan: Plan) -> SeriesCode | None:
    """None if there is no series, or if it is too large."""
    variants = plan.variants
    if variants.instead_of_a_series or variants.is_history or not plan.policy.lists_every_patch:
        return None
    series = Splitter(repo, variants)((0, len(variants.patches)))
    return SeriesCode(repo, series, (variants.start, variants.trees[-1])) if len(series.hunks) <= _MOST_HUNKS else None


def exercised(context: Context, code: SeriesCode, scenario: Scenario) -> Exercised:
    """Of a scenario that has been inspected."""
    may_change_binaries = code.ids("input") and built_ends(context)[1].binaries
    if not scenario.traits.is_traced or not (code.can_be_watched or may_change_binaries):
        return code.unwatched(scenario.traits.uses_changes)
    context.listener(Preparing(f"{scenario.name}: seeing which of the changed code it runs"))
    (found,) = traced(context, code, scenario, [{}])
    if scenario.asking and isinstance(found, Traced) and found.exercised.not_run:  # a brief run may miss a rare path
        (found,) = traced(context, code, scenario.at_length(SHORT), [{}])
    if isinstance(found, Failure):
        return code.unwatched(scenario.traits.uses_changes)
    seen = found.exercised
    if scenario.traits.reads_seed and scenario.traits.uses_changes:  # another seed may take another path
        return Exercised(seen.ran, [], sorted(seen.not_run + seen.unknown), seen.share if seen.ran else None)
    return seen


def runs_nothing(context: Context, code: SeriesCode, scenario: Scenario, is_quick: bool) -> bool:
    """In one run. If it is quick, that is only at the tip."""
    sightings = {}
    for end in (TIP,) if is_quick else (TIP, BASE):
        (sighting,) = _sightings(context, code, scenario, end, [{}], is_repeated=False)
        if isinstance(sighting, Failure) or scenario.traits.reads_seed:
            return False
        sightings[end] = sighting
        if not code.exercised(sightings).is_nothing:
            return False
    return True


def traced(
    context: Context, code: SeriesCode, scenario: Scenario, workloads: Sequence[dict[str, str]], is_quick: bool = False
) -> list[Traced | Failure]:
    """At the tip, and then at the base, which shows the code that is only removed.

    If it is quick, a workload that shows nothing at the tip is mostly not traced again, and `not_run` is not exact.
    """
    at_the_tip = _sightings(context, code, scenario, TIP, workloads)
    found: dict[int, Traced | Failure] = {}
    open_ones: dict[int, Sighting] = {}
    for number, sighting in enumerate(at_the_tip):
        if isinstance(sighting, Failure):
            found[number] = sighting
            continue
        seen = code.exercised({TIP: sighting})
        found[number] = Traced(seen, code.is_near(sighting.observed), sighting.observed)
        is_worth_it = not is_quick or seen.ran or seen.unknown or code.may_show_at_the_base_alone
        if is_worth_it and (seen.not_run or seen.unknown):
            open_ones[number] = sighting
    at_the_base = _sightings(context, code, scenario, BASE, [workloads[number] for number in open_ones])
    for (number, tip), base in zip(open_ones.items(), at_the_base, strict=True):
        if isinstance(base, Failure):
            found[number] = base
        else:
            is_near = code.is_near(base.observed) or code.is_near(tip.observed)
            found[number] = Traced(code.exercised({BASE: base, TIP: tip}), is_near, tip.observed)
    return list(found.values())


def _sightings(
    context: Context,
    code: SeriesCode,
    scenario: Scenario,
    end: int,
    workloads: Sequence[dict[str, str]],
    is_repeated: bool = True,
) -> list[Sighting | Failure]:
    if not workloads:
        return []
    builds, cpus = built_ends(context), context.cpus_of(scenario)
    seconds = _SECONDS if is_repeated and (end == TIP or scenario.traits.has_state) else 0
    job = CoverageJob(scenario, cpus, builds[end], builds[1 - end], code.watched(end), tuple(workloads), seconds)
    found = run(context.executor, job)
    if isinstance(found, Failure):
        return [found] * len(workloads)
    return [each if isinstance(each, Failure) else Sighting(found.changed, each, found.used) for each in found.observed]
