"""Run an experiment from its request, or from the store, to its result."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from abtest import places
from abtest.errors import AbtestError, OutOfBudget
from abtest.experiments import notices, outcome, plan, site
from abtest.experiments.bench import Bench
from abtest.experiments.bisection import Bisection
from abtest.experiments.evidence import Attempts
from abtest.experiments.findings import Findings
from abtest.experiments.lab import RealLab
from abtest.experiments.plan import Plan
from abtest.experiments.request import Request
from abtest.experiments.steps import Steps
from abtest.model import UNMEASURED, Arm, Build, Notice, Progress, Scenario
from abtest.result import Cost, Profile, Result, ScenarioResult
from abtest.runners.session import Runner
from abtest.runners.turns import turn
from abtest.series.origin import Origin
from abtest.series.private import Private
from abtest.series.units import Units
from abtest.store.database import Store
from abtest.trials import profiles
from abtest.trials.running import Design, Trials

INTERRUPTED = 130


class Interrupted(KeyboardInterrupt):
    def __init__(self, result: Result) -> None:
        self.result = result


def start(command: str, request: Request) -> Result:
    with planned(command, request) as (store, name, repo, made):
        return conduct(store, name, repo, made, request.progress)


@contextmanager
def planned(command: str, request: Request) -> Iterator[tuple[Store, str, Private, Plan]]:
    origin = Origin(Path(request.repo))
    name = secrets.token_hex(4)
    with (
        closing(Store(places.data())) as store,
        closing(Private(store.folder_of(name) / "trees", origin)) as repo,
    ):
        try:
            made = plan.make(command, request, repo)
        except BaseException:
            shutil.rmtree(store.folder_of(name))
            raise
        store.begin(name, origin.common, asdict(made))
        yield store, name, repo, made


def conduct(store: Store, name: str, repo: Private, plan: Plan, progress: Progress) -> Result:
    with turn(f"abtest {plan.command} {name}", progress):
        runner = site.runner_for(plan.recipe, progress)
        with site.opened(runner, plan, repo, store, name, progress) as here:
            attempts = Attempts()
            studies = [
                _Study(plan, scenario, here.lab, repo, attempts, store.folder_of(name) / str(number))
                for number, scenario in enumerate(plan.scenarios, 1)
            ]
            for study in studies:
                study.steps.build()
            interrupted = False
            try:
                _measure(studies, plan.budget)
            except KeyboardInterrupt:
                interrupted = True
        if plan.profile and not interrupted:
            for study in studies:
                study.take_profile(runner)
    results = [study.results() for study in studies]
    scenarios = [result for group in results for result in group]
    if all(study.error for study in studies):
        raise AbtestError(studies[0].error or "")
    warnings = [*plan.notices, *notices.about_layouts(here.lab.fixed)]
    for study, group in zip(studies, results, strict=True):
        warnings += [] if study.error else notices.about_scenario(study.steps, group, here.lab.labels)
    if interrupted:
        warnings.append(Notice("interrupted", f"Interrupted. `abtest resume {name}` goes on from the last trial."))
    elif any(study.out_of_budget for study in studies):
        warnings.append(Notice("budget", f"The budget of {plan.budget:g} s ended first. Raise --budget to go further."))
    worst = min((scenario.status for scenario in scenarios), key=[2, 1, 3, 0].index)
    status = INTERRUPTED if interrupted else worst
    result = Result(
        name, plan.command, status, list(dict.fromkeys(warnings)), here.conditions, _cost(here.lab), scenarios
    )
    store.set_result(name, asdict(result))
    if interrupted:
        raise Interrupted(result)
    return result


def _measure(studies: list["_Study"], budget: float) -> None:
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
    return Cost(len(lab.tried), measured, runs, seconds, lab.builder.compiled, lab.builder.seconds)


class _Study:
    """One scenario's part of an experiment."""

    def __init__(
        self, plan: Plan, scenario: Scenario, lab: RealLab, repo: Private, attempts: Attempts, folder: Path
    ) -> None:
        self.lab = lab
        self.scenario = scenario
        self.steps = Steps(plan, Bench(lab, scenario, plan.seed, plan.threshold, plan.together))
        split = partial(Units, repo, plan.variants.trees)
        self.bisection = Bisection(self.steps, split, attempts) if plan.command == "bisect" else None
        self.findings = Findings(self.bisection, repo, folder) if self.bisection else None
        self.error: str | None = None
        self.out_of_budget = False
        self.profile: Profile | None = None

    def measure(self, seconds: float) -> None:
        self.steps.bench.budget = self.steps.bench.spent + seconds
        self.out_of_budget = True
        with suppress(OutOfBudget):
            try:
                if self.bisection:
                    self.bisection.run()
                while self.steps.advance():
                    pass
            except AbtestError as error:
                self.error = f"Scenario {self.scenario.name}: {error}"
            self.out_of_budget = False

    def _subject(self) -> tuple[str, Build, Build] | None:
        if self.bisection is None:
            return "the series", self.steps.base, self.steps.points[self.steps.last]
        for _, culprit in self.bisection.culprits()[:1]:
            trees = map(self.bisection.units.tree, (culprit.whole - culprit.groups[0], culprit.whole))
            before, after = (self.lab.build(tree, "", clean=True) for tree in trees)
            return ", ".join(sorted(culprit.groups[0])), before, after
        return None

    def take_profile(self, runner: Runner) -> None:
        subject = None if self.error else self._subject()
        if subject:
            label, before, after = subject
            self.lab.progress(f"{self.scenario.name}: profiling {label}")
            plain = tuple(metric for metric in self.scenario.metrics if metric.regex or metric.name != "instructions")
            design = Design(replace(self.scenario, metrics=plain), (Arm(before), Arm(after)), self.steps.plan.seed)
            with runner.start("profile") as session:
                trials = Trials(session, self.lab.trials.env, self.lab.trials.files)
                try:
                    self.profile = profiles.take(trials, design, self.lab.cpus[self.scenario.name], label)
                except AbtestError as error:
                    if self.steps.plan.command == "profile":
                        raise
                    self.steps.notices.append(Notice("no_profile", str(error)))

    def results(self) -> list[ScenarioResult]:
        if self.error:
            return [
                ScenarioResult(self.scenario.name, m, UNMEASURED, 2, error=self.error) for m in self.scenario.metrics
            ]
        first, *others = (outcome.of(self.steps, self.findings, self.lab, metric) for metric in self.scenario.metrics)
        return [replace(first, profile=self.profile), *others]
