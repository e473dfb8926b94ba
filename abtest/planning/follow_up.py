"""--from: a plan with the series, the config and the options of an earlier one, but for what is given anew."""

from dataclasses import replace
from typing import Any

from abtest.model import Notice, Scenario, Traits, labelled
from abtest.planning import options, settings, suite, variants
from abtest.planning import plan as plans
from abtest.planning.plan import Plan
from abtest.planning.request import Request
from abtest.planning.suite import Suite
from abtest.series.git.private import Private

# With a new value for one of these, the series or the config is read again, as it is now.
_OF_THE_SERIES = {"series", "base", "on", "vs", "alone", "squash", "series_version"}
_OF_THE_CONFIG = {"config", "setup_script", "build", "run", "vs_run", "sweep", "runner", "image"}
_NOT_TAKEN_OVER = ("repo", "name", "cluster", "from_", "no_explain")
# A new value for one option of a group takes the place of the whole group.
_GROUPS = (
    {"only", "without"},
    {"scenario", "run"},
    {"runner", "image"},
    {"vs_env", "vs_set", "vs_image", "vs_build", "vs_run"},
)
# These say that a part of the series is missing from its trees.
_STILL_TRUE = ("untracked_left_out",)


def taken_over(command: str, typed: Request, earlier: Plan, repo: Private) -> Plan:
    request, new = with_the_options_of(earlier, typed)
    plans.check(request)
    chosen = None if new.keys() & _OF_THE_CONFIG else _narrowed(earlier, request, new)
    notices: list[Notice] = []
    if new.keys() & _OF_THE_SERIES:
        found = plans.gathered(command, request, repo, notices)
    else:
        found = replace(earlier.variants.unedited(), settings=settings.of(request))
        if found.instead_of_a_series:
            found = replace(variants.of_settings(found.base, found.start, found.settings), untracked=found.untracked)
        notices += [notice for notice in earlier.notices if notice.code in _STILL_TRUE]
    if chosen is None:
        chosen, folder = suite.resolve(request, repo.origin.top), next((s.folder for s in earlier.scenarios), None)
        if found.instead_of_a_series:
            chosen = replace(chosen, scenarios=tuple(replace(each, folder=folder) for each in chosen.scenarios))
    return plans.put_together(command, request, repo, chosen, found, notices)


def with_the_options_of(earlier: Plan, typed: Request) -> tuple[Request, dict[str, Any]]:
    """And those that are new."""
    before = {"threshold": earlier.threshold, **earlier.options}
    new = {name: value for name, value in options.given(typed).items() if before.get(name) != value}
    dropped = {*_NOT_TAKEN_OVER, *options.given(typed)}.union(*(group for group in _GROUPS if group & new.keys()))
    if "series" in new:
        dropped |= _OF_THE_SERIES | _GROUPS[0]
    request = replace(typed, **{name: value for name, value in before.items() if name not in dropped})
    return replace(request, set={**before.get("set", {}), **typed.set}), new


def as_suite(earlier: Plan, scenarios: list[Scenario], request: Request) -> Suite:
    recipe = replace(earlier.recipe, layouts=request.layouts and earlier.recipe.layouts)
    return Suite(recipe, tuple(scenarios), {}, list(earlier.from_the_tip), [], stored_files=earlier.files)


def _narrowed(earlier: Plan, request: Request, new: dict[str, Any]) -> Suite | None:
    """The earlier scenarios, ready to be prepared again. None if a scenario, metric or parameter is not among them."""
    scenarios = [*earlier.scenarios, *earlier.unexercised]
    if "scenario" in new:
        by_name = {name: [each for each in scenarios if name in _names_of(each)] for name in new["scenario"]}
        if not all(by_name.values()):
            return None
        scenarios = [each for group in by_name.values() for each in group]
    if "metric" in new:
        named = [(each, tuple(m for m in each.metrics if m.name == new["metric"])) for each in scenarios]
        scenarios = [replace(each, metrics=metrics, metrics_as_given=()) for each, metrics in named if metrics]
    values = new.get("set", {})
    if not scenarios or not values.keys() <= {name for each in scenarios for name in each.params.keys() - each.swept}:
        return None
    unprepared = {each.name: _unprepared(each, values) for each in scenarios}
    return as_suite(earlier, list(unprepared.values()), request)


def _names_of(scenario: Scenario) -> tuple[str, str]:
    return scenario.name, scenario.name.removesuffix(labelled("", scenario.swept))


def _unprepared(scenario: Scenario, values: dict[str, str]) -> Scenario:
    """What was learned of it holds only for the earlier ends."""
    return replace(
        scenario,
        params=scenario.params | {name: value for name, value in values.items() if name in scenario.params},
        metrics=scenario.metrics_as_given or (*scenario.metrics, *scenario.unjudged),
        traits=Traits(uses_threads=scenario.traits.uses_threads),
        unjudged=(),
        asking=None,
        gaps=(),
        plans=None,
        exercised=None,
    )
