"""A lab whose programs cost what they are told to, plus the noise of a real machine.

cpu-bound.csv holds 3,000 consecutive runs of one 44 ms program on a pinned core of a shared 2-core VM.
"""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abtest.errors import Untestable
from abtest.experiments.bench import Bench
from abtest.experiments.plan import Plan
from abtest.experiments.steps import Steps
from abtest.experiments.variants import Variants
from abtest.model import Binary, Build, Patch, Recipe, Scenario, Trial
from abtest.trials import order
from abtest.trials.running import Design

_RECORDED = np.loadtxt(Path(__file__).with_name("cpu-bound.csv"), delimiter=",", skiprows=1, usecols=1)
_RUN = float(np.median(_RECORDED))
_SETUP = 0.1  # seconds per arm and trial


@dataclass(frozen=True)
class Program:
    percent: float = 0  # its cost above the base's
    slow_share: float = 0  # this share of its runs takes half as long again
    error: str | None = None  # what its build prints as it fails


class Machine:
    """`offsets` is the standard deviation, in percent, that a layout gives an arm for the length of a trial."""

    def __init__(self, seed: int, program: Callable[[str], Program], offsets: float, rounds: int | None = None) -> None:
        self.seed = seed
        self.program = program
        self.offsets = offsets / 100
        self.rounds = rounds
        self.rng = np.random.default_rng(seed)
        self.clock = int(self.rng.integers(len(_RECORDED)))
        self.tried: set[str] = set()

    def steps(self, trees: Sequence[str], command: str = "compare", **options: object) -> Steps:
        """Built and ready to measure, with the default budget."""
        patches = tuple(Patch(number, "", tree) for number, tree in enumerate(trees[1:], 1))
        scenario = Scenario("simulated", "")
        settings = {"budget": 3600 if command == "bisect" else 600, "seed": self.seed, **options}
        plan = Plan(command, "", Variants("", trees[0], "", patches), Recipe(), (scenario,), "", **settings)
        steps = Steps(plan, Bench(self, scenario, plan.seed, plan.threshold))
        steps.bench.budget = plan.budget
        steps.build()
        return steps

    def progress(self, message: str) -> None:
        pass

    def build(self, tree: str, label: str, clean: bool = False) -> Build:
        self.tried.add(tree)
        error = self.program(tree).error
        if error is not None:
            raise Untestable("build", "failed", error)
        return Build(tree, tree, {"app": Binary(tree, 1, 1)})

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
            (1 + program.percent / 100) * math.exp(self._offset(arm.build.digest, arm.layout))
            for program, arm in zip(programs, design.arms, strict=True)
        ]
        tails = np.exp(0.005 * self.rng.standard_t(3, turns.shape))  # on top of the recording's own
        slow = 1 + 0.5 * (self.rng.random(turns.shape) < [program.slow_share for program in programs])
        times = (_RECORDED[turns % len(_RECORDED)] * levels * tails * slow).T
        return Trial(
            design.scenario.name,
            design.seed,
            tuple(arm.build.digest for arm in design.arms),
            tuple(arm.layout for arm in design.arms),
            dict.fromkeys(("wall", "cpu"), times.tolist()),
            seconds=overhead + float(times.sum()),
            overhead=overhead,
        )

    def _offset(self, tree: str, layout: int | None) -> float:
        """The same whenever a layout is used again, as that of the unpadded build always is."""
        return random.Random(f"{self.seed} {layout} {tree}").gauss(0, self.offsets)
