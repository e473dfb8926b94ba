"""The plan that holds the work tree against an earlier experiment's base and its slow end."""

import os
from dataclasses import replace

from abtest.errors import AbtestError
from abtest.model import Notice, Scenario
from abtest.planning import follow_up, options
from abtest.planning import plan as plans
from abtest.planning.plan import Plan
from abtest.planning.request import Request
from abtest.planning.variants import Variants
from abtest.result import Result, Step
from abtest.series.git.private import Private
from abtest.series.input import loading

SLOW_END = "the slow end"
_TAKEN_OVER = ("threshold", "cpus", "lanes", "layouts", "together", "same_benchmarks", "bench_from_tip")
_SHARE_LEFT_OPEN = 1 / 4  # of the slowdown: the most by which what is left of it may be off, either way


def make(typed: Request, earlier: Plan, result: Result, began: float, repo: Private) -> Plan:
    """`began` is the time of the earlier experiment's start. Its scenarios are used as they were prepared."""
    kept = {name: value for name, value in earlier.options.items() if name in _TAKEN_OVER}
    request, _ = follow_up.with_the_options_of(replace(earlier, options=kept), replace(typed, gate=True))
    plans.check(request)
    if not repo.origin.find(earlier.variants.base):
        raise AbtestError(
            f"The experiment {result.id} starts from a commit that {repo.origin.top} lacks.",
            f"Run this in {earlier.repo}, or name that with --repo.",
        )
    slow_step, notices = _slowest_step(earlier, result), list[Notice]()
    found = _variants(earlier.variants, earlier.variants.trees[slow_step.number], began, repo, notices)
    chosen = follow_up.as_suite(earlier, _slower_scenarios(earlier, result, slow_step.number), request)
    made = plans.put_together("recheck", request, repo, chosen, found, notices)
    return replace(
        made,
        precision=made.precision or max(made.threshold, _SHARE_LEFT_OPEN * slow_step.cumulative.percent),
        first_start=earlier.first_start,
        rechecks=result.id,
        repeat=options.command_line("recheck", replace(typed, series=result.id, name=None, seed=made.seed)),
    )


def _slowest_step(earlier: Plan, result: Result) -> Step:
    """The last, unless the series has won its cost back by then."""
    if earlier.variants.instead_of_a_series:
        raise AbtestError(
            f"The experiment {result.id} compares two settings, so it has no slow patch to fix.",
            f"`abtest compare --from {result.id}` measures them again.",
        )
    slower = [step for each in result.scenarios for step in each.patches if step.cumulative.verdict == "slower"]
    if not slower:
        raise AbtestError(
            f"The experiment {result.id} has shown no slowdown, so there is none to win back.",
            "Name another from `abtest list`. `abtest compare --base REV` holds the work tree against any revision.",
        )
    last = len(earlier.variants.patches)
    return max(slower, key=lambda step: (step.number == last, step.cumulative.percent))


def _slower_scenarios(earlier: Plan, result: Result, patch: int) -> list[Scenario]:
    slower = {
        (each.label, each.metric.name)
        for each in result.scenarios
        if any(step.number == patch and step.cumulative.verdict == "slower" for step in each.patches)
    }
    scenarios = []
    for scenario in earlier.scenarios:
        if metrics := tuple(metric for metric in scenario.metrics if (scenario.name, metric.name) in slower):
            scenarios.append(replace(scenario, metrics=metrics, unjudged=(), exercised=None, plans=None))
    return scenarios


def _variants(earlier: Variants, slow_end: str, began: float, repo: Private, notices: list[Notice]) -> Variants:
    in_the_series = repo.entries(slow_end)

    def belongs(path: str) -> bool:
        """An untracked file that lay there before, and was not measured, is no part of a fix."""
        return path in in_the_series or os.lstat(repo.origin.top / path).st_ctime > began

    work = loading.work_tree(repo, earlier.base, notices, belongs)
    (patch,) = loading.applied(repo, work, work.trees[0], notices)
    if patch.tree == repo.tree_of(earlier.base):
        text = "The work tree is the same as the base. Apply the series to it, and make the fix on top of that."
        notices.append(Notice("work_tree", text))
    untracked = (*earlier.untracked, *(path for path in work.untracked if path not in in_the_series))
    rivals = ((SLOW_END, slow_end),)
    return Variants(earlier.base, earlier.start, "the work tree", (patch,), earlier.on, rivals, untracked=untracked)
