"""Measure on each kind of machine at once. Kinds are never pooled: each has a result, and these are joined."""

from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import TypeVar

from abtest.commands.shared.experiment import Experiment
from abtest.commands.shared.stations import Stations
from abtest.errors import AbtestError, SeriesFails
from abtest.execution import conditions
from abtest.measuring import subjects
from abtest.measuring.context import Context
from abtest.measuring.experiment import Measured, measure
from abtest.measuring.scenario import ScenarioMeasurement
from abtest.model import UNMEASURED, Effect, Patch, Scenario
from abtest.planning.plan import Plan
from abtest.planning.splitter import Splitter
from abtest.result import MachineEffect, Result
from abtest.results import assembly, machines
from abtest.stats import kinds
from abtest.status import Status

_Value = TypeVar("_Value")
# Of a scenario's budget in a bisect: for the series as a whole on each kind, and for each finding on the other kinds.
_SHARE_FOR_THE_SERIES, _SHARE_FOR_A_FINDING = 1 / 6, 1 / 20
_FIRST_LOOK = 5  # seconds


class ByMachine:
    def __init__(self, experiment: Experiment, plan: Plan, stations: Stations) -> None:
        self._experiment = experiment
        self._plan = replace(plan, alpha_shares=len(stations.by_kind))
        self._stations = stations
        self._split = Splitter(experiment.repo, plan.variants)
        self._is_interrupted = False

    def result(self) -> Result:
        plan, everyone = self._plan, self._stations.by_kind
        if plan.command == "bisect" and len(everyone) > 1:
            parts: list[dict[str, Result]] = []
            for number, scenario in enumerate(plan.scenarios):
                left = plan.budget - sum(max(each.cost.seconds for each in part.values()) for part in parts)
                if not self._is_interrupted:
                    parts.append(self._bisected(number, scenario, max(left, 1e-3) / (len(plan.scenarios) - number)))
        else:
            parts = [self._at_once({kind: partial(self._measured, kind, plan) for kind in everyone})]
        return machines.joined(parts, list(self._stations.notices()))

    def _context(self, kind: str, plan: Plan) -> Context:
        return replace(self._stations.by_kind[kind].context, plan=plan)

    def _measured(self, kind: str, plan: Plan, number: int = 0) -> Result:
        context = self._context(kind, plan)
        return self._assembled(kind, context, measure(context, self._split), number)

    def _assembled(self, kind: str, context: Context, measured: Measured, number: int) -> Result:
        experiment, site = self._experiment, self._stations.by_kind[kind].site
        folder = experiment.store.folder_of(experiment.id)
        folder = folder / f"scenario-{number + 1}" if number else folder
        setting = assembly.Setting(experiment.id, folder, experiment.repo, conditions.of(self._plan, site), 0)
        return assembly.result(context, measured, setting)

    def _at_once(self, work: Mapping[str, Callable[[], _Value]]) -> dict[str, _Value]:
        """By kind. An error on one stops the others, as Ctrl-C does all."""
        with ThreadPoolExecutor(max(1, len(work))) as threads:
            futures = {kind: threads.submit(each) for kind, each in work.items()}
            try:
                done, _ = wait(futures.values(), return_when=FIRST_EXCEPTION)
            except KeyboardInterrupt as interrupt:
                self._is_interrupted, done = True, set()
                self._stations.stop(interrupt)
            for kind, future in futures.items():
                if future in done and (error := future.exception()):
                    self._stations.stop(error)
                    if isinstance(error, AbtestError) and len(self._stations.by_kind) > 1:
                        named = SeriesFails if isinstance(error, SeriesFails) else AbtestError
                        raise named(f"On the kind {kind}: {error.cause}", error.advice) from None
                    raise error
        return {kind: future.result() for kind, future in futures.items()}

    def _bisected(self, number: int, scenario: Scenario, budget: float) -> dict[str, Result]:
        """The search runs where the effect is clearest. Meanwhile the other kinds go on with the series as a whole."""
        metrics = sum(len(each.metrics) for each in self._plan.scenarios)
        shares = self._plan.alpha_shares * metrics / len(scenario.metrics)
        plan = replace(self._plan, scenarios=(scenario,), alpha_shares=shares, budget=budget)
        ends = _between(plan, plan.variants.start, plan.variants.trees[-1], budget * _SHARE_FOR_THE_SERIES)
        looks = {
            kind: ScenarioMeasurement(self._context(kind, ends), scenario, self._split)
            for kind in self._stations.by_kind
        }
        lead = self._lead(looks, ends)

        def finish(kind: str) -> Result:
            try:
                looks[kind].measure(ends.budget - looks[kind].spent)
            except KeyboardInterrupt:
                return self._assembled(kind, self._context(kind, ends), Measured([looks[kind]], True), number)
            return self._assembled(kind, self._context(kind, ends), Measured([looks[kind]], False), number)

        results = self._at_once(
            {kind: partial(finish, kind) for kind in looks} | {lead: partial(self._measured, lead, plan, number)}
        )
        found = results.pop(lead)
        return {lead: self._with_findings_elsewhere(found, lead, plan), **results}

    def _lead(self, looks: dict[str, ScenarioMeasurement], ends: Plan) -> str:
        """All are measured for longer and longer, until the series has moved on one."""
        self._at_once({kind: look.build for kind, look in looks.items()})
        seconds = min(_FIRST_LOOK, ends.budget)
        while True:
            self._at_once({kind: partial(look.measure, seconds) for kind, look in looks.items()})
            effects = {kind: look.questions.effects(look.steps.overall) for kind, look in looks.items()}
            clearness = {
                kind: max(kinds.clearness(e, self._plan.sought) for e in each) for kind, each in effects.items()
            }
            has_moved = any(effect.verdict in self._plan.sought for each in effects.values() for effect in each)
            seconds = min(2 * seconds, *(ends.budget - look.spent for look in looks.values()))
            if has_moved or seconds <= 0 or not any(look.out_of_budget for look in looks.values()):
                return max(looks, key=clearness.__getitem__)

    def _with_findings_elsewhere(self, result: Result, lead: str, plan: Plan) -> Result:
        scenarios = list(result.scenarios)
        for subject in subjects.of(result, (plan.variants.start, plan.variants.trees[-1]), self._split):
            if subject.finding is None or self._is_interrupted:
                continue
            scenario = scenarios[subject.scenario]
            pair = _between(plan, *subject.trees, plan.budget * _SHARE_FOR_A_FINDING)
            pair = replace(pair, scenarios=(plan.scenarios[0].only([scenario.metric]),))
            others = [kind for kind in self._stations.by_kind if kind != lead]
            effects = self._at_once({kind: partial(self._effect, kind, pair, scenario.metric.name) for kind in others})
            findings = list(scenario.findings)
            rows = [MachineEffect(kind, effect) for kind, effect in sorted({lead: subject.effect, **effects}.items())]
            findings[subject.finding] = replace(findings[subject.finding], machines=rows)
            scenarios[subject.scenario] = replace(scenario, findings=findings)
        status = int(Status.INTERRUPTED) if self._is_interrupted else result.status
        return replace(result, scenarios=scenarios, status=status)

    def _effect(self, kind: str, plan: Plan, metric: str) -> Effect:
        look = ScenarioMeasurement(self._context(kind, plan), plan.scenarios[0], self._split)
        try:
            look.build()
            look.measure(plan.budget)
        except (AbtestError, KeyboardInterrupt):  # a subset need not build on every kind
            return UNMEASURED
        return look.questions.effect(look.steps.overall, next(m for m in look.scenario.metrics if m.name == metric))


def _between(plan: Plan, before: str, after: str, budget: float) -> Plan:
    """A comparison of two trees."""
    variants = replace(plan.variants, start=before, patches=(Patch(1, plan.variants.name, after),), rivals=(), alone=())
    return replace(plan, command="compare", variants=replace(variants, is_history=False), budget=budget)
