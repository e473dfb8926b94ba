"""Measure all scenarios on every class of machine. Without a cluster, this host is the only class.

Classes are never pooled, and work at the same time. A search runs only on the class where the effect is clearest.
The others compare the two ends meanwhile, and then measure what it has found.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from abtest.errors import AbtestError, SeriesFails
from abtest.execution.time_limit import OutOfTime, TimeLimit
from abtest.measuring import scheduler
from abtest.measuring.budget import SEARCH_SHARE
from abtest.measuring.context import Context
from abtest.measuring.scenario import ScenarioMeasurement
from abtest.series.hunks.series_hunks import Split
from abtest.stats.comparison import MIN_TRIALS, log_ratio

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Measured:
    """On one class of machine."""

    scenarios: list[ScenarioMeasurement]
    interrupted: bool
    out_of_time: bool = False


class Driver:
    def __init__(self, contexts: Mapping[str, Context], split: Split, stop: Callable[[BaseException], None]) -> None:
        """`contexts` are by class. After `stop`, every job that is under way raises what it was given."""
        self._plan = plan = next(iter(contexts.values())).plan
        self._scenarios = {
            name: [ScenarioMeasurement(context, scenario) for scenario in plan.scenarios]
            for name, context in contexts.items()
        }
        self._split = split
        self._stop = stop
        # Each of the two tasks of a class that does not search may take so many seconds.
        self._side_budget = (1 - SEARCH_SHARE) * plan.budget

    def measure(self, limit: TimeLimit | None = None) -> dict[str, Measured]:
        self._on_each_class(self._build_ends)
        try:
            with (limit or TimeLimit()).enforced():
                leaders = self._leaders()
                self._on_each_class(partial(self._measure, leaders))
                self._on_each_class(self._measure_the_findings_of_others)
        except OutOfTime:
            return {name: Measured(each, False, out_of_time=True) for name, each in self._scenarios.items()}
        except KeyboardInterrupt:
            return {name: Measured(scenarios, interrupted=True) for name, scenarios in self._scenarios.items()}
        return {name: Measured(scenarios, interrupted=False) for name, scenarios in self._scenarios.items()}

    def _build_ends(self, name: str) -> None:
        for scenario in self._scenarios[name]:
            scenario.steps.build_ends()

    def _compare_ends(self, turns: int, name: str) -> bool:
        return scheduler.run(self._scenarios[name], self._side_budget, turns)

    def _leaders(self) -> list[ScenarioMeasurement]:
        """Those that go into the series. The ends are compared for longer and longer, until each scenario has moved."""
        by_scenario = list(zip(*self._scenarios.values(), strict=True))
        if len(self._scenarios) == 1 or not self._plan.policy.searches:
            return [each for group in by_scenario for each in group]
        turns = MIN_TRIALS
        while True:
            is_busy = self._on_each_class(partial(self._compare_ends, turns))
            leaders = [max(group, key=self._clearness) for group in by_scenario]
            if not any(is_busy.values()) or all(self._clearness(leader)[0] for leader in leaders):
                return leaders
            turns *= 2

    def _clearness(self, scenario: ScenarioMeasurement) -> tuple[bool, float]:
        """Whether the series has moved the way sought, and then its size in widths of its interval."""
        sought, found = self._plan.sought, []
        for effect in scenario.questions.effects(scenario.steps.overall):
            size = max(effect.percent if way == "slower" else -effect.percent for way in sought)
            found.append((effect.verdict in sought, size / (log_ratio(effect.high) - log_ratio(effect.low) + 1e-9)))
        return max(found)

    def _measure(self, leaders: list[ScenarioMeasurement], name: str) -> None:
        scenarios = self._scenarios[name]
        own = [scenario for scenario in scenarios if scenario in leaders]
        for scenario in own:
            scenario.go_into_the_series(self._split)
        scheduler.run(scenarios, self._plan.budget if own else self._side_budget)
        for scenario in scenarios:
            scenario.finish()
        if scenarios and scenarios[0].error and all(scenario.error for scenario in scenarios):
            raise scenarios[0].error

    def _measure_the_findings_of_others(self, name: str) -> None:
        for own, *others in zip(self._scenarios[name], *self._scenarios.values(), strict=True):
            for bisection in [other.bisection for other in others if other.bisection and other is not own]:
                bisection.measure_elsewhere(
                    name, own.context, own.sampler, self._side_budget / len(self._plan.scenarios)
                )

    def _on_each_class(self, work: Callable[[str], _Value]) -> dict[str, _Value]:
        """An error on one stops the others, as Ctrl-C does all."""
        if len(self._scenarios) == 1:  # a local job hears of Ctrl-C only in the main thread
            return {name: work(name) for name in self._scenarios}
        with ThreadPoolExecutor(len(self._scenarios)) as threads:
            futures = {name: threads.submit(work, name) for name in self._scenarios}
            try:
                done, _ = wait(futures.values(), return_when=FIRST_EXCEPTION)
            except KeyboardInterrupt as interrupt:
                self._stop(interrupt)
                raise
            for name, future in futures.items():
                if future in done and (error := future.exception()):
                    self._stop(error)
                    if isinstance(error, AbtestError):
                        named = SeriesFails if isinstance(error, SeriesFails) else AbtestError
                        raise named(f"On the kind {name}: {error.cause}", error.advice) from None
                    raise error
        return {name: future.result() for name, future in futures.items()}
