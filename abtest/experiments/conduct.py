"""Run an experiment from its request, or from the store, to its result."""

import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from abtest import places
from abtest.experiments import discovery, notices, plan, site
from abtest.experiments.evidence import Attempts
from abtest.experiments.lab import RealLab
from abtest.experiments.plan import Plan
from abtest.experiments.request import Request
from abtest.experiments.study import Study
from abtest.model import Notice, Progress
from abtest.result import Cost, Replay, Result
from abtest.runners.turns import turn
from abtest.series.origin import Origin
from abtest.series.private import Private
from abtest.store.database import Store

INTERRUPTED = 130


class Interrupted(KeyboardInterrupt):
    def __init__(self, result: Result) -> None:
        self.result = result


def start(command: str, request: Request) -> Result:
    with begun(request, partial(plan.make, command, request)) as (store, name, repo, made):
        return conduct(store, name, repo, made, request.progress)


@contextmanager
def begun(request: Request, make: Callable[[Private], Plan]) -> Iterator[tuple[Store, str, Private, Plan]]:
    origin = Origin(Path(request.repo))
    name = secrets.token_hex(4)
    with (
        closing(Store(places.data())) as store,
        closing(Private(store.folder_of(name) / "trees", origin)) as repo,
    ):
        try:
            made = make(repo)
        except BaseException:
            shutil.rmtree(store.folder_of(name))
            raise
        store.begin(name, origin.common, asdict(made))
        yield store, name, repo, made


def conduct(store: Store, name: str, repo: Private, plan: Plan, progress: Progress) -> Result:
    with turn(f"abtest {plan.command} {name}", progress):
        runner = site.runner_for(plan.recipe, progress)
        with site.opened(runner, plan, repo, store, name, progress) as here:
            plan = discovery.with_all_metrics(plan, here.lab)
            store.set_plan(name, asdict(plan))
            attempts = Attempts()
            studies = [
                Study(plan, scenario, here.lab, repo, attempts, store.folder_of(name) / str(number))
                for number, scenario in enumerate(plan.scenarios, 1)
            ]
            for study in studies:
                study.steps.build()
            interrupted = False
            try:
                _measure(studies, plan.budget)
            except KeyboardInterrupt:
                interrupted = True
            if studies[0].error and all(study.error for study in studies):
                raise studies[0].error
        if plan.profile and not interrupted:
            for study in studies:
                study.take_profile(runner)
    results = [study.results() for study in studies]
    scenarios = [result for group in results for result in group]
    warnings = [*plan.notices, *here.contents.notices(), *notices.about_layouts(here.lab.fixed)]
    for study, group in zip(studies, results, strict=True):
        warnings += [] if study.error else notices.about_scenario(study, group, here.lab.labels)
    if interrupted:
        warnings.append(Notice("interrupted", f"Interrupted. `abtest resume {name}` goes on from the last trial."))
    elif any(study.out_of_budget for study in studies):
        warnings.append(
            Notice(
                "budget", f"The budget ended first. `abtest resume {name} --budget {2 * plan.budget:g}s` doubles it."
            )
        )
    worst = min((scenario.status for scenario in scenarios), key=[2, 1, 3, 0].index)
    status = INTERRUPTED if interrupted else worst
    warnings = list(dict.fromkeys(warnings))
    result = Result(name, plan.command, status, warnings, here.conditions, _cost(here.lab), scenarios, here.lab.labels)
    if original := plan.original:
        differences = site.differences(asdict(original.conditions), asdict(here.conditions))
        result = replace(result, replay=Replay(original.id, original.scenarios, differences))
    store.set_result(name, asdict(result))
    if interrupted:
        raise Interrupted(result)
    return result


def _measure(studies: list[Study], budget: float) -> None:
    """Each gets an equal share of what is left; comparisons then take up what the others did not need."""
    for again in (False, True):
        waiting = [s for s in studies if not again or (s.out_of_budget and s.bisection is None)]
        for index, study in enumerate(waiting):
            left = budget - sum(other.steps.bench.spent for other in studies)
            study.measure(max(left, 0 if again else 1e-3) / (len(waiting) - index))


def _cost(lab: RealLab) -> Cost:
    runs = sum(len(row) for trial in lab.done for row in trial.values["wall"])
    measured = sum(any(trial.values["wall"]) or bool(trial.timed_out) for trial in lab.done)
    seconds = sum(trial.seconds for trial in lab.done)
    return Cost(
        len(lab.tried), measured, runs, seconds, lab.builder.compiled, lab.builder.seconds, lab.builder.repeated
    )
