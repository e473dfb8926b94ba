"""Twins are two builds of one tree. They can differ by a timestamp, or by something that moves the cost."""

from collections.abc import Sequence
from dataclasses import replace

from abtest.execution.executor import run
from abtest.execution.jobs import Failure, TwinJob
from abtest.measuring.context import Context
from abtest.measuring.tally import Side, Tally
from abtest.model import Build, Metric, Scenario
from abtest.stats import twins
from abtest.stats.comparison import MIN_TRIALS, Comparison


def find(context: Context, scenario: Scenario, ends: Sequence[Build]) -> "Twins":
    """Build each end again, and keep the twins that differ in a file that the scenario uses."""
    builds, recipe = context.builds, context.plan.recipe
    tallies: list[Tally] = []
    for build in ends if recipe.build else ():
        (twin,) = builds.get_all_with_two_tries([builds.job_for_copy(build, 1)])
        if isinstance(twin, Failure):
            raise replace(twin, build=build.digest).error()
        twin = replace(twin, digest=build.digest)  # which stands for the variant
        difference = run(context.executor, TwinJob(scenario, context.cpus_of(scenario), build, twin))
        if isinstance(difference, Failure):
            raise difference.error()
        if difference.used:
            tallies.append(Tally([(Side.of(build), Side(build.digest, twin, copy=1))], scenario))
        elif recipe.incremental and not tallies:
            break  # a clean build of the other end would cost as much as many of its patches
    return Twins(tallies, context.plan.threshold)


class Twins:
    def __init__(self, tallies: list[Tally], threshold: float) -> None:
        self.tallies = tallies
        self.threshold = threshold

    def wanted(self) -> list[Tally]:
        """In the next trial."""
        if not all(twins.is_negligible(distance, self.threshold) for distance in self.distances().values()):
            return self.tallies
        return [tally for tally in self.tallies if len(tally) < MIN_TRIALS]

    def distances(self) -> dict[str, float]:
        """By metric: how far apart two builds of one tree may be, as a log ratio."""
        names = self.tallies[0].by_metric if self.tallies else ()
        return {name: twins.distance([tally.by_metric[name] for tally in self.tallies]) for name in names}

    def shown_alike(self, metrics: Sequence[Metric]) -> bool:
        """Then a search may rest on one build of each subset."""
        return all(twins.shown_alike(comparison, self.threshold) for comparison in self._of(metrics))

    def shown_to_differ(self) -> bool:
        return any(twins.shown_to_differ(comparison, self.threshold) for comparison in self._comparisons())

    def may_yet_prove_alike(self, metrics: Sequence[Metric]) -> bool:
        return not self.shown_alike(metrics) and len(self._of(metrics)[0]) < twins.MOST_TRIALS

    def _of(self, metrics: Sequence[Metric]) -> list[Comparison]:
        return [tally.by_metric[metric.name] for tally in self.tallies for metric in metrics]

    def _comparisons(self) -> list[Comparison]:
        return [comparison for tally in self.tallies for comparison in tally.by_metric.values()]
