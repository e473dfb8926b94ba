"""All that is learned by running a plan's scenarios before they are measured. It is then frozen in the plan."""

from dataclasses import replace

from abtest.errors import AbtestError
from abtest.measuring import query_plans
from abtest.measuring.context import Context
from abtest.measuring.variants import built_ends
from abtest.model import Notice, Scenario
from abtest.planning.plan import Plan
from abtest.preparing import coverage, discovery, inspection, lengths, reach, selection
from abtest.series.git.private import Private

_OPT_OUT = "If that is code under test, give --no-same-benchmarks."


def prepared(context: Context, repo: Private) -> Plan:
    new = {scenario.name for scenario in context.plan.scenarios if scenario.traits.is_traced is None}
    plan = _with_the_same_benchmarks(replace(context, plan=selection.applied(context, repo)))
    if not new:  # the experiment is being resumed or replayed
        return plan
    context, code = replace(context, plan=plan), coverage.code_of(repo, plan)
    parts: list[tuple[Scenario | None, Scenario | None]] = []
    for scenario in plan.scenarios:
        if scenario.name in new:
            seen = coverage.exercised(context, code, scenario) if code else None
            scenario = replace(
                scenario, exercised=seen, plans=query_plans.differing(context, scenario, *built_ends(context))
            )
        parts.append(reach.divided(context, code, scenario) if code and scenario.name in new else (scenario, None))
    measured, idle = (list(filter(None, column)) for column in zip(*parts, strict=True))
    if not measured:  # then a change that has come by some unseen way is all that there is to find
        measured, idle = idle, []
    return replace(
        plan,
        scenarios=tuple(lengths.chosen(context, each) if each.name in new else each for each in measured),
        unexercised=tuple(idle),
        changed_code=code.places() if code else (),
    )


def _with_the_same_benchmarks(context: Context) -> Plan:
    """Where the series changes benchmark code, every variant gets the tip's version of it, if that works."""
    change, plan = context.plan.benchmark_change, replace(context.plan, benchmark_change=None)
    if change is None:
        return _prepared(context, plan)
    files, problem = _some_of(change.paths), change.problem
    if change.variants:
        try:
            common = _prepared(context, replace(plan, variants=change.variants))
        except AbtestError as error:
            problem = f"With the tip's version under both: {error.cause.splitlines()[0]}"
        else:
            if any(scenario.traits.uses_changes for scenario in common.scenarios):
                text = f"Every build has the series' version of {files}, so that all run the same benchmark."
                return _with(common, Notice("same_benchmarks", f"{text} {_OPT_OUT}"))
            # Nothing else of the series is used. So these files may well be the program, and are measured as they are.
            text = f"the ends ran different benchmark code. The series changes {files}, and nothing else that runs."
            return _with(
                _prepared(context, plan, is_only_change=True), Notice("benchmark_changed", f"{text} {_OPT_OUT}")
            )
    text = f"the ends ran different benchmark code. The series changes {files}. {problem}"
    return _with(_prepared(context, plan), Notice("benchmarks_differ", text))


def _some_of(paths: tuple[str, ...]) -> str:
    return ", ".join(paths) if len(paths) <= 3 else f"{', '.join(paths[:2])} and {len(paths) - 2} more files"


def _with(plan: Plan, notice: Notice) -> Plan:
    return replace(plan, notices=(*plan.notices, notice))


def _prepared(context: Context, plan: Plan, is_only_change: bool = False) -> Plan:
    context, notices = replace(context, plan=plan), list(plan.notices)
    scenarios = [_scenario(context, scenario, notices) for scenario in plan.scenarios]
    if is_only_change:  # then a new benchmark has no changed code to measure
        scenarios = [replace(s, gaps=tuple(gap for gap in s.gaps if gap.code != "new_benchmark")) for s in scenarios]
    return replace(plan, scenarios=tuple(scenarios), notices=tuple(notices))


def _scenario(context: Context, scenario: Scenario, notices: list[Notice]) -> Scenario:
    if scenario.traits.is_traced is not None:  # the experiment is being resumed or replayed
        return scenario
    if not discovery.asked_for(scenario):
        return inspection.inspected(context, scenario)
    scenario, on_base = discovery.first_listing(context, scenario)
    scenario = inspection.inspected(context, scenario)
    if scenario.traits.uses_threads:  # with more cores, a harness may name its benchmarks otherwise
        scenario, on_base = discovery.first_listing(context, scenario)
    return discovery.with_benchmarks(context, scenario, on_base, notices)
