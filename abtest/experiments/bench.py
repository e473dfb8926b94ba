"""Run one scenario's trials within a budget, and hand their runs to the pairs that are being compared."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import median

from abtest.errors import OutOfBudget, Untestable
from abtest.experiments.lab import Lab
from abtest.model import CPU, Arm, Build, Scenario, Trial
from abtest.stats.comparison import Comparison
from abtest.stats.pacing import Pace
from abtest.trials import metrics
from abtest.trials.design import Design

# Arms that share a core also share its caches, which distorts an effect as large as this.
_LARGE = math.log(1.15)
# Sharing a core has been measured against running in turn for no more arms than this.
MOST_TOGETHER = 4
# One arm's idle work must exceed another's by this share of the rounds' time, and by these seconds, to count.
_IDLE_SHARE, _IDLE_SECONDS = 0.01, 0.01


@dataclass(frozen=True)
class Side:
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

    def __len__(self) -> int:
        return len(next(iter(self.by_metric.values())))

    def add(self, trial: Trial, sides: list[Side], scenario: Scenario) -> None:
        """Trials with the arms at once and trials with them in turn are never pooled. The second kind wins."""
        if trial.together and self.together is False:
            return
        if self.together != trial.together:
            self.clear(scenario)
        self.together = trial.together
        arms = [(sides.index(before), sides.index(after)) for before, after in self.pairs]
        for comparison in self.by_metric.values():
            comparison.add(trial, *arms)

    def clear(self, scenario: Scenario) -> None:
        for metric in scenario.metrics:
            self.by_metric[metric.name].clear(metric)


class Bench:
    def __init__(self, lab: Lab, scenario: Scenario, seed: int, threshold: float, together: bool = True) -> None:
        self.lab = lab
        self.scenario = scenario
        self.seed = seed
        self.pace = Pace(threshold)
        self.together = together and scenario.metrics == (CPU,)
        self.pause_idle = False
        self.fresh_builds = False
        self.accidents: dict[str, float] = {}  # by metric: how far apart two builds of one tree may be
        self.trials: list[Trial] = []
        self.count = 0
        self.spent = 0.0
        self.budget = math.inf

    def tally(self, before: Side, after: Side) -> Tally:
        return Tally([(before, after)], self.scenario)

    def sample(
        self,
        wanted: Sequence[Tally],
        others: Iterable[Tally] = (),
        *,
        patient: bool = False,
        reuse: str | None = None,
        share: float = 1.0,
        sought: float = 0,
        fresh_builds: bool = False,
    ) -> Trial:
        """One trial with the sides of `wanted`. Those of `others` whose sides are in it gain by it too.

        Trials with the same `reuse` give a build the same layout. Only `share` of the budget may be used.
        """
        sides = list(dict.fromkeys(side for tally in wanted for side in tally.sides))
        varies = bool(self.lab.varying([side.build for side in sides]))
        while True:
            left = self._left(share)
            seed = self._next_seed()
            arms = tuple(
                Arm(
                    side.build,
                    self._draw(reuse or seed, side.digest, side.copy) if side.padded and varies else None,
                )
                for side in sides
            )
            design = Design(
                self.scenario,
                arms,
                seed,
                keep_layouts=bool(reuse),
                together=self.together and len(arms) <= MOST_TOGETHER,
                patient=patient,
                pause_idle=self.pause_idle,
                fresh_builds=self.fresh_builds or fresh_builds,
            )
            try:
                trial = self._run(design, partial(self.pace.rounds, len(arms), seconds_left=left, sought=sought), left)
            except Untestable:
                if not design.together:
                    raise
                self.together = False
                continue
            if design.together and (not trial.together or _distorted(trial)):
                self.together = False
            if not trial.paused and _worked_while_idle(trial):
                self.pause_idle = True
            elif not (trial.together and _distorted(trial)):
                break
        self.trials.append(trial)
        if trial.units and not any(earlier.units for earlier in self.trials[:-1]):
            self.scenario = metrics.as_printed(self.scenario, trial)
        for tally in dict.fromkeys([*wanted, *others]):
            if all(side in sides for side in tally.sides):
                tally.add(trial, sides, self.scenario)
        self.pace.learn(trial, [c for tally in wanted if tally.sides[0].padded for c in tally.by_metric.values()])
        return trial

    def try_out(self, build: Build, patient: bool, share: float, seed: int | None = None) -> Trial:
        """Raises Untestable unless it gets through set-up, a run and the check."""
        design = Design(self.scenario, (Arm(build),), seed or self._next_seed(), patient=patient)
        return self._run(design, lambda run, overhead: 0, self._left(share))

    def _run(self, design: Design, rounds: Callable[[float, float], int], left: float) -> Trial:
        try:
            trial = self.lab.trial(design, rounds, left)
        except Untestable as error:
            self.spent += error.seconds
            raise
        self.spent += trial.seconds
        return trial

    def _left(self, share: float) -> float:
        if self.spent >= self.budget * share:
            raise OutOfBudget
        return self.budget * share - self.spent

    def _next_seed(self) -> int:
        self.count += 1
        return self._draw("trial", self.count)

    def _draw(self, *about: object) -> int:
        return random.Random(repr((self.seed, self.scenario.name, *about))).randrange(1, 2**31)


def _distorted(trial: Trial) -> bool:
    """Or the arms got in each other's way, over a port or a file."""
    levels = [median(row) for row in trial.values["cpu"] if row]
    return any(trial.failures) or bool(trial.timed_out) or not levels or math.log(max(levels) / min(levels)) > _LARGE


def _worked_while_idle(trial: Trial) -> bool:
    """An arm that works between its runs slows the others, and so hides its own cost."""
    unequal = max(trial.idle_cpu, default=0) - min(trial.idle_cpu, default=0)
    return unequal > max(_IDLE_SECONDS, _IDLE_SHARE * (trial.seconds - trial.overhead))
