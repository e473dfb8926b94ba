"""Decide how a review builds the project: by its config or a bundled suite, and with its own tests where need be."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from abtest import places
from abtest.errors import AbtestError, SeriesFails
from abtest.execution import local
from abtest.execution.executor import run
from abtest.execution.jobs import SiteJob
from abtest.experiments import drafts
from abtest.experiments.executors import CORES_FOR_THREADS, project_of
from abtest.measuring.context import Context
from abtest.measuring.variants import built_ends
from abtest.model import Notice
from abtest.planning import plan as plans
from abtest.planning import suite, variants
from abtest.planning.plan import Plan
from abtest.planning.request import Request, several
from abtest.planning.variants import Variants
from abtest.preparing import preparation
from abtest.progress import Listener
from abtest.projects import project_types, tests
from abtest.projects.checkout import Checkout
from abtest.projects.draft import Draft
from abtest.reviewing import families
from abtest.runners.machine_lock import turn
from abtest.series.git.private import Private

_ADVICE = "Give --build and --run, or write a config with `abtest init`."


def first_that_works(request: Request, repo: Private, listener: Listener) -> Plan:
    """The builds that are tried stay in the cache."""
    plans.check(request)
    notices: list[Notice] = []
    return for_variants(request, repo, listener, variants.gather(repo, request, notices), notices)


def for_variants(request: Request, repo: Private, listener: Listener, found: Variants, notices: list[Notice]) -> Plan:
    before, after = repo.entries(found.start), repo.entries(found.trees[-1])

    def plan_with(drafted: dict[str, Any] | None, from_the_tip: list[str]) -> Plan:
        own = replace(request, bench_from_tip=[*several(request.bench_from_tip), *from_the_tip] or ())
        chosen = suite.resolve(own, repo.origin.top, suite.Reviewing(before, drafted))
        said = list(notices)
        if from_the_tip:
            files = ", ".join(from_the_tip[:3]) + (" and more" if from_the_tip[3:] else "")
            said.append(
                Notice("same_benchmarks", f"Every build has the series' version of {files}, as these are tests.")
            )
        return plans.put_together("review", own, repo, chosen, found, said)

    as_given = plan_with(None, [])
    assert as_given.review is not None
    if as_given.review.families or (
        as_given.scenarios and request.cluster
    ):  # a cluster's client may not be able to build
        return as_given
    changed = [path for path, entry in after.items() if before.get(path) != entry]
    checkout = Checkout(
        list(after),
        lambda path: repo.git.blob(after[path][1]) if after.get(path, ("",))[0].startswith("100") else b"",
        lambda draft: _printed_by(draft, as_given.recipe.image, repo, found.trees[-1], listener),
    )
    configs = list(_drafted(checkout, tests.drafts(checkout, changed, before), with_benchmarks=not as_given.scenarios))
    if as_given.scenarios and (not configs or _runs_every_hunk(as_given, repo, listener)):
        return as_given
    if not configs:
        raise AbtestError(
            "There is no workload to review with: no config, no bundled suite that fits, no benchmarks, and no tests "
            "for pytest, go test, cargo test or ctest.",
            _ADVICE,
        )
    problems: list[AbtestError] = []
    changed_tests = tests.among(changed)
    for drafted in configs:
        # The series' tests go under both ends if they build there. Else those that it changes are left out.
        for from_the_tip in [changed_tests, []] if changed_tests else [[]]:
            try:
                return _tried(plan_with(drafted, from_the_tip), repo, listener)
            except AbtestError as error:
                problems.append(error)
    if as_given.scenarios:
        text = f"The project's own tests could not be used. {problems[0].cause}"
        return replace(as_given, notices=(*as_given.notices, Notice("workloads_left_out", text)))
    for problem in problems:
        if isinstance(problem, SeriesFails):
            raise problem
    raise AbtestError(f"The project's own benchmarks and tests could not be used. {problems[-1].cause}", _ADVICE)


def _drafted(checkout: Checkout, with_tests: Iterator[Draft], with_benchmarks: bool) -> Iterator[dict[str, Any]]:
    """Configs with both benchmarks and tests come first."""
    of_tests = [draft.as_config() for draft in with_tests]
    wanted = max(1, len(of_tests)) if with_benchmarks else 0
    of_benchmarks = [draft.as_config() for draft in islice(project_types.with_benchmarks(checkout), wanted)]
    yield from (suite.joined(*pair) for pair in zip(of_benchmarks, of_tests, strict=False))
    yield from (*of_tests, *of_benchmarks)


def _printed_by(draft: Draft, image: str | None, repo: Private, tree: str, listener: Listener) -> str | None:
    seen = drafts.tried_on(draft, repo, tree, image, listener)
    return next((found.printed for found in seen.working.values()), None)


def _runs_every_hunk(plan: Plan, repo: Private, listener: Listener) -> bool:
    """Then the tests need not even be built."""
    with on_this_host(plan, repo, listener) as context:
        seen = [scenario.exercised for scenario in preparation.prepared(context, repo).scenarios]
    return not set.intersection(*(set(each.not_run if each else ()) for each in seen))


def _tried(plan: Plan, repo: Private, listener: Listener) -> Plan:
    """Raises AbtestError unless both ends build, and its benchmarks and tests can be listed."""
    assert plan.review is not None
    with on_this_host(plan, repo, listener) as context:
        built_ends(context)
        for family in plan.review.families:
            if not families.asked(context, family, "all", added_lines={}):
                raise AbtestError("It has no tests.")
        return preparation.prepared(context, repo)


@contextmanager
def on_this_host(plan: Plan, repo: Private, listener: Listener) -> Iterator[Context]:
    """Outside any experiment."""
    project = replace(project_of(plan, secrets.token_hex(4), str(places.cache() / "init-logs")), lanes=1)
    with turn("abtest review", listener), local.opened(project, repo, listener) as executor:
        cores = plan.cpus or tuple(core for core, _ in run(executor, SiteJob(0)).idleness)[::-1]
        context = Context.of(plan, executor, listener, {each.stage: cores[: each.cores] for each in plan.stages})
        yield replace(context, wide_cpus=cores[:CORES_FOR_THREADS])
