"""One scenario's part of an experiment."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from abtest.errors import AbtestError, OutOfBudget, SeriesFails
from abtest.experiments import outcome, outputs
from abtest.experiments.bench import Bench
from abtest.experiments.bisection import Bisection
from abtest.experiments.evidence import Attempts
from abtest.experiments.findings import Findings
from abtest.experiments.lab import RealLab
from abtest.experiments.plan import Plan
from abtest.experiments.steps import Steps
from abtest.model import UNMEASURED, Arm, Build, Notice, Scenario
from abtest.result import Profile, ScenarioResult
from abtest.runners.session import Runner
from abtest.series.private import Private
from abtest.series.units import Units
from abtest.trials import profiles
from abtest.trials.design import Design
from abtest.trials.running import Trials


class Study:
    def __init__(
        self, plan: Plan, scenario: Scenario, lab: RealLab, repo: Private, attempts: Attempts, folder: Path
    ) -> None:
        self.lab = lab
        self.scenario = scenario
        self.steps = Steps(plan, Bench(lab, scenario, plan.seed, plan.threshold, plan.together))
        split = partial(Units, repo, plan.variants.trees)
        self.bisection = Bisection(self.steps, split, attempts) if plan.command == "bisect" else None
        self.findings = Findings(self.bisection, repo, folder) if self.bisection else None
        self.error: AbtestError | None = None
        self.out_of_budget = False
        self.output_changed = False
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
                kind = SeriesFails if isinstance(error, SeriesFails) else AbtestError
                self.error = kind(f"Scenario {self.scenario.name}: {error.cause}", error.advice)
            self.out_of_budget = bool(self.bisection and self.bisection.cut_short)
        if self.scenario.compare_output and not self.error:
            self.output_changed = outputs.changed(self.steps.bench, self.steps.base, self.steps.points[self.steps.last])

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
            plain = tuple(metric for metric in self.scenario.metrics if metric.printed or metric.name != "instructions")
            design = Design(replace(self.scenario, metrics=plain), (Arm(before), Arm(after)), self.steps.plan.seed)
            with runner.start("profile") as session:
                trials = Trials(session, self.lab.trials.env, self.lab.trials.files, self.lab.trials.checkout)
                try:
                    self.profile = profiles.take(trials, design, self.lab.cpus[self.scenario.name], label)
                except AbtestError as error:
                    if self.steps.plan.command == "profile":
                        raise
                    self.steps.notices.append(Notice("no_profile", str(error)))

    def results(self) -> list[ScenarioResult]:
        if self.error:
            return [
                ScenarioResult(
                    self.scenario.name,
                    m,
                    UNMEASURED,
                    2,
                    error=str(self.error),
                    untestable=isinstance(self.error, SeriesFails),
                )
                for m in self.scenario.metrics
            ]
        metrics = self.steps.bench.scenario.metrics
        first, *others = (outcome.of(self.steps, self.findings, self.lab, metric) for metric in metrics)
        unjudged = [ScenarioResult(self.scenario.name, metric, UNMEASURED, 3) for metric in self.scenario.unjudged]
        return [replace(first, profile=self.profile), *others, *unjudged]
