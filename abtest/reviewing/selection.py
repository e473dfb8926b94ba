"""A review's plan gets its scenarios: those of the config that run changed code, and the workloads that are found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from abtest.errors import AbtestError
from abtest.execution.time_limit import TimeLimit
from abtest.exercising.series_code import SeriesCode
from abtest.measuring import query_plans
from abtest.measuring.context import Context
from abtest.measuring.variants import built_ends
from abtest.model import Notice, Scenario
from abtest.planning.plan import Plan
from abtest.preparing import inspection
from abtest.result import Reviewed
from abtest.reviewing import choice, families
from abtest.reviewing.choice import Candidate
from abtest.reviewing.survey import Survey

# Of the time that is left once the workloads are chosen. The rest is for builds.
_FOR_TRIALS = 0.7
_NAMES_SHOWN = 3


def with_workloads(context: Context, code: SeriesCode, limit: TimeLimit) -> Plan:
    """The plan's own scenarios have been prepared."""
    plan, review = context.plan, context.plan.review
    assert review is not None
    own = [replace(each, origin="config") for each in plan.scenarios if _may_run_changed_code(each)]
    by_own = {hunk for each in own if each.exercised for hunk in each.exercised.ran}
    notices, surveys = list(_about_the_config(plan.scenarios, own)), []
    base, tip = built_ends(context)
    for family in review.families if base.digest != tip.digest else ():
        survey = Survey(context, code, family, by_own, limit.left)
        surveys.append(survey)
        try:
            survey.run()
        except families.CannotList as error:
            notices.append(Notice("workloads_left_out", error.cause))
        notices += _about(survey, tip.digest)
    candidates = [candidate for survey in surveys for candidate in survey.candidates]
    chosen = choice.to_measure(candidates, by_own)
    scenarios = [*own, *_prepared(context, chosen, notices)]
    scenarios.sort(key=lambda each: -((each.exercised and each.exercised.share) or 0))
    seen = list(filter(None, [*(each.exercised for each in own), *(each.exercised for each in candidates)]))
    ran, unknown = ({hunk for each in seen for hunk in getattr(each, which)} for which in ("ran", "unknown"))
    measured = {hunk for each in scenarios if each.exercised for hunk in each.exercised.ran}
    hunks = [each.hunk.id for each in code.hunks if each.role == "code"]
    reviewed = Reviewed(
        considered=len(plan.scenarios) + sum(len(survey.names) for survey in surveys),
        reaching=len(own) + len(candidates),
        unknown=[hunk for hunk in hunks if hunk in unknown - ran],
        unmeasured=[hunk for hunk in hunks if hunk in ran - measured],
    )
    best = choice.best_case(chosen).workload.name if chosen else next((each.name for each in scenarios), None)
    return replace(
        plan,
        scenarios=tuple(scenarios),
        budget=min(plan.budget, max(1, _FOR_TRIALS * limit.left())),
        notices=(*plan.notices, *notices),
        changed_code=code.places(),
        review=replace(
            review, reviewed=reviewed, uncovered=[h for h in hunks if h not in ran | unknown], likely_best=best
        ),
    )


def _may_run_changed_code(scenario: Scenario) -> bool:
    return scenario.exercised is None or bool(scenario.exercised.ran or scenario.exercised.unknown)


def _prepared(context: Context, chosen: Sequence[Candidate], notices: list[Notice]) -> Iterator[Scenario]:
    """Each is written out, and inspected as any scenario is."""
    for family in {each.family.name: each.family for each in chosen}.values():
        own = [each for each in chosen if each.family is family]
        files = {each.name: each.file for each in families.asked(context, family, "files", [c.workload for c in own])}
        for candidate in own:
            scenario = families.as_scenario(
                family, replace(candidate.workload, file=files.get(candidate.workload.name))
            )
            try:
                scenario = inspection.inspected(context, scenario)
            except AbtestError as error:
                notices.append(
                    Notice("workloads_left_out", f"{scenario.name} was chosen, but cannot be measured. {error}")
                )
                continue
            plans = query_plans.differing(context, scenario, *built_ends(context))
            yield replace(scenario, exercised=candidate.exercised, plans=plans)


def _about_the_config(scenarios: Sequence[Scenario], kept: Sequence[Scenario]) -> Iterator[Notice]:
    if dropped := [each.name for each in scenarios if each.name not in {other.name for other in kept}]:
        yield Notice(
            "workloads_left_out", f"These run none of the changed code, and were not measured: {_some(dropped)}."
        )


def _about(survey: Survey, tip: str) -> Iterator[Notice]:
    for workload in survey.left_out:
        yield Notice("workloads_left_out", f"The workload {workload.name} is left out: {workload.left_out}.")
    # Many tests are meant to fail, or cannot be repeated, and a derived workload is only a guess.
    failed = [(workload, failure) for workload, failure in survey.failed if workload.origin in ("bundled", "config")]
    for code, where in (("workloads_left_out", "on the base"), ("workloads_fail", "with the series")):
        if there := [
            (each.name, failure) for each, failure in failed if (failure.build == tip) == (code == "workloads_fail")
        ]:
            reason = next(filter(None, there[0][1].output.splitlines()), there[0][1].problem)
            yield Notice(
                code, f"These workloads fail {where}: {_some([name for name, _ in there])}. The first says: {reason}"
            )
    if survey.not_tried:
        text = f"The time for finding workloads ended with {survey.not_tried} not tried. What was noted is kept,"
        yield Notice("workloads_not_tried", f"{text} so the same command gets further, and so does a longer --time.")


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
