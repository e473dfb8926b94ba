"""Two builds of one tree can differ, by a timestamp or by something that moves the cost. Measure which."""

import math
from collections.abc import Sequence
from statistics import fmean

from abtest.experiments.bench import Bench, Side, Tally
from abtest.model import Build
from abtest.stats.comparison import MIN_TRIALS, log_ratio
from abtest.stats.stopping import ALPHA

# Twins closer than this share of the threshold are as good as alike.
_NEGLIGIBLE = 0.25
# Before a search, they get up to this many trials to prove alike.
_MOST_TRIALS = 24


class Twins:
    def __init__(self, bench: Bench, ends: Sequence[Build], threshold: float) -> None:
        self.threshold = threshold
        self.negligible = _NEGLIGIBLE * threshold
        pairs = bench.lab.twins(ends, bench.scenario)
        self.tallies = [bench.tally(Side.of(build), Side(build.digest, twin, copy=1)) for build, twin in pairs]

    def wanted(self) -> list[Tally]:
        if any(distance > log_ratio(self.negligible) for distance in self.distances().values()):
            return self.tallies
        return [tally for tally in self.tallies if len(tally) < MIN_TRIALS]

    def distances(self) -> dict[str, float]:
        """By metric: the root mean square of what was measured between twins, as a log ratio."""
        squares: dict[str, list[float]] = {}
        for tally in filter(None, self.tallies):
            for name, comparison in tally.by_metric.items():
                squares.setdefault(name, []).append(fmean(comparison.typical or [0]) ** 2)
        return {name: math.sqrt(fmean(values)) for name, values in squares.items()}

    def shown_alike(self) -> bool:
        """Then a search may rest on one build of each subset."""
        effects = (c.effect(ALPHA, self.threshold) for tally in self.tallies for c in tally.by_metric.values())
        return all(abs(e.percent) < self.negligible and max(-e.low, e.high) < self.threshold for e in effects)

    def worth_measuring(self) -> bool:
        return not self.shown_alike() and len(self.tallies[0]) < _MOST_TRIALS

    def shown_to_differ(self) -> bool:
        comparisons = (comparison for tally in self.tallies for comparison in tally.by_metric.values())
        return any(c.effect(ALPHA, self.negligible).verdict in ("slower", "faster") for c in comparisons)
