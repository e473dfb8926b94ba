"""A tally gathers the trials of one pair of builds."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from abtest.model import Build, Scenario, Trial
from abtest.stats.comparison import Comparison


@dataclass(frozen=True)
class Side:
    """One end of a pair. In each trial it becomes an arm."""

    digest: str
    build: Build = field(compare=False)
    padded: bool = True
    copy: int = 0  # tells a build from itself

    @classmethod
    def of(cls, build: Build, padded: bool = True) -> "Side":
        return cls(build.digest, build, padded)


class Tally:
    """All that is known of one pair, or of the sum of several, for each metric."""

    def __init__(self, pairs: Sequence[tuple[Side, Side]], scenario: Scenario) -> None:
        self.pairs = pairs
        self.sides = [side for pair in pairs for side in pair]
        self.by_metric = {metric.name: Comparison(metric) for metric in scenario.metrics}
        self.together: bool | None = None  # how its trials ran
        self._trials = 0  # of the metric that has most

    def __len__(self) -> int:
        return self._trials

    def add(self, trial: Trial, sides: list[Side]) -> None:
        """Trials with the arms at once and trials with them in turn are never pooled. The second kind wins."""
        if trial.together and self.together is False:
            return
        if self.together != trial.together:
            self.clear()
        self.together = trial.together
        arms = [(sides.index(before), sides.index(after)) for before, after in self.pairs]
        for comparison in (self.by_metric[name] for name in trial.values if name in self.by_metric):
            comparison.add(trial, *arms)
            self._trials = max(self._trials, len(comparison))

    def clear(self) -> None:
        self._trials = 0
        for comparison in self.by_metric.values():
            comparison.clear()
