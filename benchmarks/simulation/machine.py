"""A lab whose programs cost what they are told to, plus the noise of a real machine.

cpu-bound.csv holds 3,000 consecutive runs of one 44 ms program on a pinned core of a shared 2-core VM.
"""

import math
import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from abtest.errors import Untestable
from abtest.experiments.bench import Bench
from abtest.experiments.plan import Plan
from abtest.experiments.steps import Steps
from abtest.experiments.variants import Variants
from abtest.model import Arm, Binary, Build, Patch, Recipe, Scenario, Trial
from abtest.trials import order
from abtest.trials.design import Design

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
        self.tried: set[str] = set()
        self.built: set[str] = set()

    def steps(self, trees: Sequence[str], command: str = "compare", **options: object) -> Steps:
        """Built and ready to measure, with the default budget."""
        patches = tuple(Patch(number, "", tree) for number, tree in enumerate(trees[1:], 1))
        scenario = Scenario("simulated", "")
        settings = {"budget": 3600 if command == "bisect" else 600, "seed": self.seed, **options}
        plan = Plan(command, "", Variants("", trees[0], "", patches), Recipe(), (scenario,), "", **settings)
        steps = Steps(plan, Bench(self, scenario, plan.seed, plan.threshold))
        steps.bench.budget = plan.budget
        self.built.update((trees[0], trees[-1]))  # a failure of either is an error, not a wrong answer
        steps.build()
        return steps

    def progress(self, message: str) -> None:
        pass

    def build(self, tree: str, label: str, clean: bool = False, attempt: int = 0) -> Build:
        self.tried.add(tree)
        error = self.program(tree).error
        if tree not in self.built and self._draw("flake", tree, attempt).random() < self.quirks.flaky_builds:
            error = "Killed"
        if error is not None:
            raise Untestable("build", "failed", error)
        self.built.add(tree)
        return Build(tree, tree, {"app": Binary(tree, 1, 1)})

    def build_patch(self, tree: str, label: str) -> Build:
        with suppress(Untestable):
            return self.build(tree, label)
        return self.build(tree, label, attempt=1)

    def twins(self, ends: Sequence[Build], scenario: Scenario) -> list[tuple[Build, Build]]:
        return [(end, replace(end, key=end.key + " again")) for end in ends if self.quirks.build_accidents]

    def unmoved(self, builds: Sequence[Build]) -> list[str]:
        return []

    def varying(self, builds: Sequence[Build]) -> list[str]:
        return ["app"] if len({build.digest for build in builds}) > 1 else []

    def trial(self, design: Design, rounds: Callable[[float, float], int], seconds: float) -> Trial:
        arms, overhead = len(design.arms), len(design.arms) * (_SETUP + _RUN)
        count = rounds(_RUN, overhead)
        count = count and (self.rounds or count)
        schedule = np.array(order.rounds(list(range(arms)), count, random.Random(design.seed)), int).reshape(-1, arms)
        turns = self.clock + arms * np.arange(count)[:, None] + schedule.argsort(axis=1)
        self.clock += count * arms + int(overhead / _RUN)
        programs = [self.program(arm.build.digest) for arm in design.arms]
        levels = [
            (1 + program.percent / 100) * self._placement(arm) * self._accident(arm, design)
            for program, arm in zip(programs, design.arms, strict=True)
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
            design.scenario.name,
            design.seed,
            tuple(arm.build.digest for arm in design.arms),
            tuple(arm.layout for arm in design.arms),
            dict.fromkeys(("wall", "cpu"), times.tolist()),
            seconds=overhead + float(times.sum()),
            overhead=overhead,
            resolutions={"wall": [step] * arms},
        )

    def _placement(self, arm: Arm) -> float:
        """The same whenever a layout is used again, as that of the unpadded build always is."""
        rng = random.Random(f"{self.seed} {arm.layout} {arm.build.digest}")
        return math.exp(rng.gauss(0, self.offsets)) * (1 + self.quirks.two_speeds / 100 * (rng.random() < 0.3))

    def _accident(self, arm: Arm, design: Design) -> float:
        if not self.quirks.build_accidents:
            return 1
        rng = self._draw("accident", arm.build.key, design.fresh_builds and design.seed)
        return 1 + rng.uniform(0, self.quirks.build_accidents) / 100

    def _draw(self, *about: object) -> random.Random:
        return random.Random(repr((self.seed, *about)))
