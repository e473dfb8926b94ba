"""Twins are two builds of one tree. They can differ by a timestamp, or by something that moves the cost."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from abtest.execution.executor import run
from abtest.execution.jobs import Failure, TwinJob
from abtest.measuring.context import Context
from abtest.measuring.tally import Side, Tally
from abtest.model import Build, Metric, Scenario
from abtest.stats.alpha import ALPHA
from abtest.stats.comparison import MIN_TRIALS, NEGLIGIBLE, Comparison, LogRatio, log_ratio
from abtest.stats.stopping import ENOUGH_TRIALS


def build_first(context: Context, base: Build) -> None:
    """The base's twin takes about as long as the base, and is kept with it."""
    if context.plan.recipe.build and not base.repeats:
        context.builds.get_all([context.builds.job_for_copy(base, 1)])


def find(context: Context, scenario: Scenario, ends: Sequence[Build]) -> "Twins":
    """Build each end again, and keep the twins that differ in a file that the scenario uses."""
    recipe = context.plan.recipe
    tallies: list[Tally] = []
    for build in ends if recipe.build else ():
        if not build.repeats and (twin := _differing_twin(context, scenario, build)):
            tallies.append(Tally([(Side.of(build), Side(build.digest, twin, copy=1))], scenario))
        elif (recipe.incremental or context.plan.rechecks) and not tallies:
            break  # a clean build of the other end would cost as much as many of its patches
    return Twins(tallies, context.plan.threshold)


def _differing_twin(context: Context, scenario: Scenario, build: Build) -> Build | None:
    (twin,) = context.builds.get_all_with_two_tries([context.builds.job_for_copy(build, 1)])
    if isinstance(twin, Failure):
        raise replace(twin, build=build.digest).error()
    twin = replace(twin, digest=build.digest)  # which stands for the variant
    difference = run(context.executor, TwinJob(scenario, context.cpus_of(scenario), build, twin))
    if isinstance(difference, Failure):
        raise difference.error()
    return twin if difference.used else None


class Twins:
    def __init__(self, tallies: list[Tally], threshold: float) -> None:
        self.tallies = tallies
        self.threshold = threshold

    def wanted(self) -> list[Tally]:
        """In the next trial."""
        if max(self.distances().values(), default=0) > log_ratio(NEGLIGIBLE * self.threshold):
            return self.tallies
        return [tally for tally in self.tallies if len(tally) < MIN_TRIALS]

    def distances(self) -> dict[str, LogRatio]:
        """By metric: how far apart two builds of one tree may be. It is the root mean square of what was measured."""
        distances = {}
        for name in self.tallies[0].by_metric if self.tallies else ():
            measured = [tally.by_metric[name] for tally in self.tallies if tally.by_metric[name]]
            distances[name] = math.sqrt(fmean([fmean(each.typical) ** 2 for each in measured] or [0]))
        return distances

    def shown_alike(self, metrics: Sequence[Metric]) -> bool:
        """Then a search may rest on one build of each subset."""
        for effect in (comparison.effect(ALPHA, self.threshold) for comparison in self._of(metrics)):
            # Builds that surely differ a little may have drawn alike by luck.
            allowed = NEGLIGIBLE if effect.low <= 0 <= effect.high else NEGLIGIBLE**3
            if abs(effect.percent) >= allowed * self.threshold or max(-effect.low, effect.high) >= self.threshold:
                return False
        return True

    def shown_to_differ(self) -> bool:
        comparisons = [comparison for tally in self.tallies for comparison in tally.by_metric.values()]
        return any(
            each.effect(ALPHA, NEGLIGIBLE * self.threshold).verdict in ("slower", "faster") for each in comparisons
        )

    def may_yet_prove_alike(self, metrics: Sequence[Metric]) -> bool:
        return not self.shown_alike(metrics) and len(self._of(metrics)[0]) < 2 * ENOUGH_TRIALS

    def _of(self, metrics: Sequence[Metric]) -> list[Comparison]:
        return [tally.by_metric[metric.name] for tally in self.tallies for metric in metrics]
