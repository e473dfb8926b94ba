"""A review's plan gets its scenarios: those of the config that run changed code, and the workloads that are found."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from abtest.errors import AbtestError
from abtest.execution.jobs import Failure
from abtest.execution.time_limit import TimeLimit
from abtest.exercising.series_code import SeriesCode
from abtest.measuring import query_plans
from abtest.measuring.context import Context
from abtest.measuring.variants import built_ends
from abtest.model import Notice, Scenario
from abtest.planning.plan import Plan
from abtest.preparing import inspection
from abtest.progress import Preparing
from abtest.result import Reviewed
from abtest.reviewing import choice, families
from abtest.reviewing.choice import Candidate
from abtest.reviewing.families import Workload
from abtest.reviewing.survey import Survey

_NAMES_SHOWN = 3


def with_workloads(context: Context, code: SeriesCode, limit: TimeLimit) -> Plan:
    """The plan's own scenarios have been prepared."""
    plan, review = context.plan, context.plan.review
    assert review is not None
    context.listener(Preparing("looking for workloads that run the changed code"))
    own = [replace(each, origin="config") for each in plan.scenarios if _may_run_changed_code(each)]
    by_own = {hunk for each in own if each.exercised for hunk in each.exercised.ran}
    notices, surveys = list(_about_the_config(plan.scenarios, own)), []
    base, tip = built_ends(context)
    hunks = code.ids("code") or (code.ids("input") if base.digest != tip.digest else [])
    for family in review.families if hunks and base.digest != tip.digest else ():
        surveys.append(Survey(context, code, family, by_own, limit.left))
        try:
            surveys[-1].run()
        except families.CannotList as error:
            notices.append(Notice("workloads_left_out", error.cause))
        notices += _about(surveys[-1])
    candidates = [candidate for survey in surveys for candidate in survey.candidates]
    chosen = choice.to_measure(candidates, by_own)
    scenarios = [*own, *_prepared(context, chosen, notices)]
    scenarios.sort(key=lambda each: -((each.exercised and each.exercised.share) or 0))
    ran = by_own.union(*(survey.examiner.ran for survey in surveys))
    unknown = {hunk for each in own if each.exercised for hunk in each.exercised.unknown}
    unknown = unknown.union(*(survey.examiner.unknown for survey in surveys))
    measured = {hunk for each in scenarios if each.exercised for hunk in each.exercised.ran}
    reviewed = Reviewed(
        considered=len(plan.scenarios) + sum(len(survey.examiner.names) for survey in surveys),
        reaching=len(own) + len(candidates),
        unknown=[hunk for hunk in hunks if hunk in unknown - ran],
        unmeasured=[hunk for hunk in hunks if hunk in ran - measured],
    )
    best = choice.best_case(chosen).workload.name if chosen else next((each.name for each in scenarios), None)
    return replace(
        limit.fitted(plan),
        scenarios=tuple(scenarios),
        notices=(*plan.notices, *notices),
        changed_code=code.places(),
        review=replace(
            review, reviewed=reviewed, uncovered=[h for h in hunks if h not in ran | unknown], likely_best=best
        ),
    )


def _may_run_changed_code(scenario: Scenario) -> bool:
    seen = scenario.exercised
    return seen is None or bool(seen.ran or seen.unknown) or (scenario.traits.uses_changes and not seen.not_run)


def _prepared(context: Context, chosen: Sequence[Candidate], notices: list[Notice]) -> Iterator[Scenario]:
    """Each is written out, and inspected as any scenario is."""
    for family in {each.family.name: each.family for each in chosen}.values():
        own = [each for each in chosen if each.family is family]
        files = {}
        with suppress(families.CannotList):  # it need not know this question
            files = {
                each.name: each.file for each in families.asked(context, family, "files", [c.workload for c in own])
            }
        for candidate in own:
            scenario = families.as_scenario(
                family, replace(candidate.workload, file=files.get(candidate.workload.name))
            )
            try:
                scenario = inspection.inspected(context, scenario)
            except AbtestError as error:
                notices.append(Notice("workloads_fail", f"{scenario.name} was chosen, but cannot be measured. {error}"))
                continue
            plans = query_plans.differing(context, scenario, *built_ends(context))
            yield replace(scenario, exercised=candidate.exercised, plans=plans)


def _about_the_config(scenarios: Sequence[Scenario], kept: Sequence[Scenario]) -> Iterator[Notice]:
    if dropped := [each.name for each in scenarios if each.name not in {other.name for other in kept}]:
        yield Notice(
            "workloads_left_out", f"These run none of the changed code, and were not measured: {_some(dropped)}."
        )


def _about(survey: Survey) -> Iterator[Notice]:
    examiner = survey.examiner
    for workload in examiner.left_out:
        yield Notice("workloads_left_out", f"The workload {workload.name} is left out: {workload.left_out}.")
    if failed := examiner.fail_on_the_base:
        yield Notice("workloads_left_out", f"These workloads fail on the base: {_failures(failed)}")
    if failed := examiner.fail_with_the_series:
        yield Notice("workloads_fail", f"These workloads fail with the series: {_failures(failed)}")
    if survey.not_tried:
        text = f"The time for finding workloads ended with {survey.not_tried} not tried."
        yield Notice("workloads_not_tried", f"{text} A longer --time gets further.")


def _failures(failed: Sequence[tuple[Workload, Failure]]) -> str:
    first = failed[0][1]
    reason = next(filter(None, first.output.splitlines()), first.problem)
    return f"{_some([workload.name for workload, _ in failed])}. The first says: {reason}"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
