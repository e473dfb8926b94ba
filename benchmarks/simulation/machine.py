"""An executor whose programs cost what they are told to, plus the noise of a real machine.

cpu-bound.csv holds 3,000 consecutive runs of one 44 ms program on a pinned core of a shared 2-core VM.
"""

import math
import random
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abtest import progress
from abtest.execution.executor import finished
from abtest.execution.jobs import BuildJob, Built, CluesJob, Failure, TrialJob, TwinDifference, TwinJob, Width, WidthJob
from abtest.execution.running import order
from abtest.measuring.context import Context
from abtest.measuring.driver import Driver
from abtest.measuring.scenario import ScenarioMeasurement
from abtest.model import Arm, Binary, Build, Clues, Patch, Recipe, Scenario, Trial
from abtest.planning.plan import Plan
from abtest.planning.variants import Variants
from abtest.series.hunks.series_hunks import SeriesHunks

_RECORDED = np.loadtxt(Path(__file__).with_name("cpu-bound.csv"), delimiter=",", skiprows=1, usecols=1)
_RUN = float(np.median(_RECORDED))
_SETUP = 0.1  # seconds per arm and trial


@dataclass(frozen=True)
class Program:
    percent: float = 0  # a usual run's cost above the base's
    slow_share: float = 0  # this share of its runs is slow
    slow_factor: float = 1.5
    skew: float = 0  # each run's cost is multiplied by a log-normal draw of this deviation
    error: str | None = None  # what its build prints as it fails

    @property
    def mean_percent(self) -> float:
        slow = 1 + self.slow_share * (self.slow_factor - 1)
        return (100 + self.percent) * slow * math.exp(self.skew**2 / 2) - 100


@dataclass(frozen=True)
class Quirks:
    """Of the machine and its tools, whatever the program."""

    two_speeds: float = 0  # three layouts in ten cost this many percent more
    flaky_builds: float = 0  # the chance that a sound build fails
    build_accidents: float = 0  # each build draws a cost between zero and this many percent
    noise: float = 1  # times the recorded noise; 0 is an exact metric
    last_digit: float = 0  # the metric is rounded to this many percent of a run


class Machine:
    """`offsets` is the standard deviation, in percent, that a layout gives an arm for the length of a trial."""

    def __init__(
        self,
        seed: int,
        program: Callable[[str], Program],
        offsets: float,
        rounds: int | None = None,
        quirks: Quirks | None = None,
    ) -> None:
        self.seed = seed
        self.program = program
        self.offsets = offsets / 100
        self.rounds = rounds
        self.quirks = quirks or Quirks()
        self.rng = np.random.default_rng(seed)
        self.clock = int(self.rng.integers(len(_RECORDED)))
        self.clues = Clues()
        self.lanes = 1
        self.scenario = Scenario("simulated", "")
        self.tried: set[str] = set()
        self.built: set[str] = set()
        self.trials: list[Trial] = []  # with the try-outs, which have no rounds

    def measured(
        self, trees: Sequence[str], hunks: SeriesHunks | None = None, budget: float | None = None, **options: object
    ) -> ScenarioMeasurement:
        """A comparison of these trees, or with `hunks` a bisection."""
        command = options.pop("command", "bisect" if hunks else "compare")
        patches = tuple(Patch(number, "", tree) for number, tree in enumerate(trees[1:], 1))
        scenario, variants = self.scenario, Variants("", trees[0], "", patches)
        plan = Plan(
            command,
            "",
            variants,
            Recipe(build="simulated"),
            (scenario,),
            "",
            seed=self.seed,
            lanes=self.lanes,
            budget=budget or (3600 if hunks else 600),
            **options,
        )
        context = Context.of(plan, self, progress.ignore, {scenario.name: (0,)})
        self.built.update((trees[0], trees[-1]))  # a failure of either is an error, not a wrong answer
        (measured,) = Driver({"": context}, lambda span: hunks, stop=print).measure().values()
        return measured.scenarios[0]

    def submit(self, job: BuildJob | TwinJob | CluesJob | TrialJob) -> Future:
        if isinstance(job, WidthJob):
            return finished(Width(self.lanes))
        if isinstance(job, CluesJob):
            return finished(self.clues)
        if isinstance(job, TwinJob):
            return finished(TwinDifference(used=bool(self.quirks.build_accidents)))
        if isinstance(job, BuildJob):
            return finished(self._build(job))
        self.trials.append(self._trial(job))
        return finished(self.trials[-1])

    def _build(self, job: BuildJob) -> Built | Failure:
        tree, error = job.tree, self.program(job.tree).error
        self.tried.add(tree)
        if tree not in self.built and self._draw("flake", tree, job.attempt).random() < self.quirks.flaky_builds:
            error = "Killed"
        if error is not None:
            return Failure("build", "failed", error)
        self.built.add(tree)
        return Built(Build(f"{tree} {job.copy}", tree, {"app": Binary(tree, 1, 1)}))

    def _trial(self, job: TrialJob) -> Trial:
        arms, overhead = len(job.arms), len(job.arms) * (_SETUP + _RUN)
        # Each lane is at a place of its own in the recorded noise, and trials take from a third to thrice as long.
        delay = 3 ** self.rng.uniform(-1, 1) if self.lanes > 1 else 1
        self.clock += int(self.rng.integers(len(_RECORDED))) if self.lanes > 1 else 0
        count = (self.rounds or job.rounds.count(_RUN, overhead)) if job.rounds else 0
        schedule = np.array(order.rounds(list(range(arms)), count, random.Random(job.seed)), int).reshape(-1, arms)
        turns = self.clock + arms * np.arange(count)[:, None] + schedule.argsort(axis=1)
        self.clock += count * arms + int(overhead / _RUN)
        programs = [self.program(arm.build.digest) for arm in job.arms]
        levels = [
            (1 + program.percent / 100) * self._placement(arm) * self._accident(arm, job)
            for program, arm in zip(programs, job.arms, strict=True)
        ]
        tails = np.exp(0.005 * self.rng.standard_t(3, turns.shape))  # on top of the recording's own
        noise = (_RECORDED[turns % len(_RECORDED)] / _RUN * tails) ** self.quirks.noise
        is_slow = self.rng.random(turns.shape) < [program.slow_share for program in programs]
        slow = np.where(is_slow, [program.slow_factor for program in programs], 1)
        if any(program.skew for program in programs):
            slow = slow * np.exp(self.rng.standard_normal(turns.shape) * [program.skew for program in programs])
        times = (_RUN * noise * levels * slow).T
        step = _RUN * self.quirks.last_digit / 100
        if step:
            shift = self._draw("level").uniform(1, 1.2)  # so that the base falls anywhere between two digits
            times = np.round(times * shift / step) * step
        return Trial(
            job.scenario.name,
            job.seed,
            tuple(arm.build.digest for arm in job.arms),
            tuple(arm.layout for arm in job.arms),
            dict.fromkeys(("wall", "cpu"), times.tolist()),
            seconds=(overhead + float(times.sum())) * delay,
            overhead=overhead,
            resolutions={"wall": [step] * arms},
        )

    def _placement(self, arm: Arm) -> float:
        """The same whenever a layout is used again, as that of the unpadded build always is."""
        rng = random.Random(f"{self.seed} {arm.layout} {arm.build.digest}")
        return math.exp(rng.gauss(0, self.offsets)) * (1 + self.quirks.two_speeds / 100 * (rng.random() < 0.3))

    def _accident(self, arm: Arm, job: TrialJob) -> float:
        if not self.quirks.build_accidents:
            return 1
        rng = self._draw("accident", arm.build.key, job.seed if job.rebuilds else None)
        return 1 + rng.uniform(0, self.quirks.build_accidents) / 100

    def _draw(self, *about: object) -> random.Random:
        return random.Random(repr((self.seed, *about)))
