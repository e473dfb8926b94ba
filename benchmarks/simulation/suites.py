"""Suites of many benchmarks, and how long an unsettled comparison says that it will take."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from abtest.execution.jobs import TrialJob
from abtest.measuring import scheduler
from abtest.model import WALL, Asking, Effect, Metric, Scenario, Trial
from abtest.results.effects import final
from abtest.stats import geometric_mean
from benchmarks.simulation.machine import Machine, Program

_HICCUPS = 0.06  # of all runs


class _SuiteMachine(Machine):
    """Each benchmark has a noise of its own, and a tenth of a percent in each trial is common to all."""

    def __init__(self, seed: int, percents: Sequence[float], noise: float, hiccups: float) -> None:
        super().__init__(seed, lambda tree: Program(), offsets=0)
        self.percents = percents
        self.hiccups = hiccups  # the most that one slows a run, as a log ratio
        self.noises = noise * np.exp(self.rng.uniform(math.log(0.01), math.log(0.05), len(percents)))
        metrics = tuple(Metric(str(n), "ns", format="go", benchmark=str(n)) for n in range(len(percents)))
        self.scenario = Scenario("simulated", "", metrics, asking=Asking(0, 1))

    def _trial(self, job: TrialJob) -> Trial:
        arms, run = len(job.arms), 0.03 * len(job.scenario.metrics)
        rounds = job.rounds.count(run, 0.1) if job.rounds else 0
        common = self.rng.normal(0, 0.001, (arms, 1))
        values = {"wall": [[run] * rounds] * arms}
        for metric in job.scenario.metrics:
            number = int(metric.name)
            levels = np.array([[1 + self.percents[number] / 100 * (arm.build.digest == "tip")] for arm in job.arms])
            noise = self.noises[number] * self.rng.standard_t(5, (arms, rounds))
            noise += self.hiccups * (self.rng.random((arms, rounds)) < _HICCUPS) * self.rng.random((arms, rounds))
            values[metric.name] = (levels * np.exp(common + noise)).tolist()
        digests, layouts = tuple(arm.build.digest for arm in job.arms), tuple(arm.layout for arm in job.arms)
        return Trial("simulated", job.seed, digests, layouts, values, 0.1 + arms * rounds * run, 0.1)


@dataclass(frozen=True)
class Suite:
    effects: list[Effect]
    mean: Effect
    seconds: float


def measured(seed: int, percents: Sequence[float], noise: float = 1, hiccups: float = 0, **options: object) -> Suite:
    machine = _SuiteMachine(seed, percents, noise, hiccups)
    found = machine.measured(["base", "tip"], **options)
    overall = found.steps.overall
    parts = [(found.questions.effect(overall, metric), overall.comparison(metric)) for metric in found.scenario.metrics]
    return Suite([effect for effect, _ in parts], geometric_mean.of(parts, 1), found.spent)


def one_among_200(seed: int) -> tuple[bool, bool, float]:
    """Whether it alone is called slower, whether the mean's interval holds, and its share of all runs at its count."""
    slow = random.Random(seed).randrange(200)
    suite = measured(seed, [5 * (number == slow) for number in range(200)], budget=3600)
    named = [number for number, effect in enumerate(suite.effects) if effect.verdict == "slower"]
    holds = suite.mean.low <= 100 * (1.05 ** (1 / 200) - 1) <= suite.mean.high
    return named == [slow], holds, sum(effect.runs for effect in suite.effects) / 200 / suite.effects[slow].runs


def outlook_holds(seed: int) -> bool | None:
    """Whether the time that is still needed lies in the range that was given. None if it was settled at once."""
    programs = {"base": Program(), "tip": Program(random.Random(seed).uniform(-2, 4))}
    measurement = Machine(seed, programs.__getitem__, offsets=1).measured(list(programs), budget=12)
    effect, spent = final(measurement, measurement.steps.overall, WALL, for_status=True), measurement.spent
    if not (measurement.out_of_budget and effect.more_seconds_range):
        return None
    scheduler.run([measurement], spent + 3600)
    fewest, most = effect.more_seconds_range
    return fewest <= measurement.spent - spent <= (most or math.inf)
