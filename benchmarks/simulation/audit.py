"""Bisect a random world with abtest's own search, and let the judge rule on the report."""

from dataclasses import dataclass

from abtest.hunk_ids import HunkId
from abtest.model import WALL, Hunk, Relations, Subset
from abtest.result import Finding, Remainder
from abtest.results import findings as results
from abtest.series.hunks.changes import Edit
from abtest.series.hunks.series_hunks import SeriesHunks
from benchmarks.simulation import judge, worlds
from benchmarks.simulation.machine import Machine, Program
from benchmarks.simulation.worlds import World


@dataclass(frozen=True)
class Audit:
    seed: int
    rulings: set[str]
    findings: list[Finding]
    remainders: list[Remainder]
    builds: int
    trials: int
    seconds: float  # of all trials and try-outs
    culprits: int  # that the world has
    named: int  # of those


class _Patch(SeriesHunks):
    """What the search may know of a world."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.hunks = {unit: Hunk(unit, f"file{index // 8}", None, 1, "") for index, unit in enumerate(world.hunks)}
        mentions = [(unit, _symbol(needed)) for user, needed in world.named_needs for unit in (user, needed)]
        self.relations = Relations(
            guessed=_by_first(world.visible_needs),
            mentions=_by_first(mentions),
            moved_from=_by_first(world.visible_moves),
        )
        self.programs: dict[str, Program] = {}
        self.tree = self._tree

    def edits(self, unit: HunkId) -> list[Edit]:
        return []

    def _tree(self, subset: Subset) -> str:
        tree = f"{sum(1 << int(unit[5:]) for unit in subset):x}"
        unmet = self.world.unmet(subset)
        named = [f"error: '{_symbol(need[1])}' undeclared" for need in unmet if need in self.world.named_needs]
        self.programs[tree] = Program(self.world.cost(subset) - 100, error="\n".join(named) if unmet else None)
        return tree


def _symbol(unit: str) -> str:
    return "symbol" + unit[5:]


def _by_first(pairs: list[tuple[str, str]]) -> dict[str, frozenset[str]]:
    return {key: frozenset(value for other, value in pairs if other == key) for key, _ in pairs}


def of_world(world: World, seed: int, find: str = "slower", lanes: int = 1) -> Audit:
    patch = _Patch(world)
    machine = Machine(seed, patch.programs.__getitem__, world.offsets, quirks=world.quirks)
    machine.lanes = lanes
    ends = [patch.tree(frozenset()), patch.tree(frozenset(world.hunks))]
    bisection = machine.measured(ends, patch, budget=1800, find=find).bisection
    findings = results.findings(bisection, WALL, write=lambda name, before, after: name)
    remainders = results.remainders(bisection, WALL)
    culprits = judge.culprits(world)
    return Audit(
        seed,
        judge.judge(world, findings, remainders),
        findings,
        remainders,
        builds=len(machine.tried),
        trials=sum(any(trial.values["wall"]) for trial in machine.trials),
        seconds=sum(trial.seconds for trial in machine.trials),
        culprits=len(culprits),
        named=len(culprits & {hunk.id for finding in findings for hunk in finding.hunks}),
    )


def of_seed(seed: int, find: str = "slower", lanes: int = 1) -> Audit:
    return of_world(worlds.generate(seed), seed, find, lanes)
