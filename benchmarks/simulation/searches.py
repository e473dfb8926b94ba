"""How often a bisection names exactly what was planted, and at what cost."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from abtest.hunk_ids import HunkId
from abtest.measuring.bisection import Bisection
from abtest.model import Hunk, Relations, Subset
from abtest.series.hunks.changes import Edit
from abtest.series.hunks.series_hunks import SeriesHunks
from benchmarks.simulation.machine import Machine, Program


@dataclass(frozen=True)
class Plant:
    """Each fault is a cost in percent, and the number of hunks that it takes together."""

    faults: Sequence[tuple[float, int]] = ()
    hunks: int = 64
    offsets: float = 1
    budget: float = 3600
    find: str = "slower"
    command: str = "bisect"
    until: str = "decided"
    dependencies: int = 0  # every second one is not guessed, and fails with a message that names nothing


@dataclass(frozen=True)
class Try:
    right: bool
    innocent_blamed: bool
    builds: int
    seconds: float


class _Patch(SeriesHunks):
    def __init__(self, plant: Plant, rng: random.Random) -> None:
        ids = [f"0001#{number}" for number in range(1, plant.hunks + 1)]
        self.hunks = {unit: Hunk(unit, f"file{index // 8}", None, 1, "") for index, unit in enumerate(ids)}
        shuffled = iter(rng.sample(ids, len(ids)))
        self.faults = {frozenset(next(shuffled) for _ in range(size)): percent for percent, size in plant.faults}
        rank = rng.sample(ids, len(ids))  # needs point any way in the patch, but never in a circle
        self.needs = [sorted(rng.sample(ids, 2), key=rank.index) for _ in range(plant.dependencies)]
        seen = self.needs[::2]
        self.relations = Relations(guessed={a: frozenset(b for user, b in seen if user == a) for a, _ in seen})
        self.programs: dict[str, Program] = {}
        self.tree = self._tree

    def edits(self, unit: HunkId) -> list[Edit]:
        return []

    def _tree(self, subset: Subset) -> str:
        tree = f"{sum(1 << int(unit[5:]) for unit in subset):x}"
        factor = 1.0
        for group, percent in self.faults.items():
            factor *= 1 + percent / 100 * (group <= subset)
        broken = any(user in subset and needed not in subset for user, needed in self.needs)
        self.programs[tree] = Program(100 * (factor - 1), error="" if broken else None)
        return tree


def bisected(plant: Plant, seed: int) -> tuple[Bisection, Try]:
    patch = _Patch(plant, random.Random(seed))
    machine = Machine(seed, patch.programs.__getitem__, plant.offsets)
    measured = machine.measured(
        [patch.tree(frozenset()), patch.tree(frozenset(patch.hunks))],
        patch,
        plant.budget,
        find=plant.find,
        command=plant.command,
        until=plant.until,
    )
    bisection = measured.bisection
    blamed = {culprit.blamed for _, culprit in bisection.culprits()}
    slow = {group for group, percent in patch.faults.items() if percent > 0}
    innocent = frozenset().union(*blamed).difference(*slow)
    return bisection, Try(blamed == slow, bool(innocent), len(machine.tried), measured.spent)


def attempt(plant: Plant, seed: int) -> Try:
    return bisected(plant, seed)[1]


# What is planted, the percentage to get exactly right, and the most builds in the median.
ROWS = {
    "one culprit of 4%": (Plant([(4, 1)]), 97, 12),
    "three, of 8%, 5% and 4%": (Plant([(8, 1), (5, 1), (4, 1)]), 92, 30),
    "a pair, 6% only together": (Plant([(6, 2)]), 92, 28),
    "one of 6%, with 16 dependencies": (Plant([(6, 1)], dependencies=16), 92, 30),
    "nothing, offsets of 2%": (Plant(offsets=2), 99, 64),
    "one of 4% among 1,000 hunks": (Plant([(4, 1)], hunks=1000), 90, 18),
    "hidden: +5% beside -5%": (Plant([(5, 1), (-5, 1)], find="hidden"), 90, 40),
    "hidden: +8% beside -20%": (Plant([(8, 1), (-20, 1)], find="hidden"), 90, 40),
    "hidden: nothing": (Plant(find="hidden"), 99, 12),
}
