"""Random patches whose true cost is known for every subset of their hunks. Nothing here uses abtest's search."""

import random
from dataclasses import dataclass, field

from benchmarks.simulation.machine import Quirks

Hunks = frozenset[str]


@dataclass(frozen=True)
class Term:
    """A cost in percent, paid when all of `present` are applied and none of `absent`."""

    percent: float
    present: Hunks
    absent: Hunks = frozenset()


@dataclass
class World:
    hunks: list[str]
    adds: bool  # its costs add; otherwise they multiply
    offsets: float
    quirks: Quirks
    terms: list[Term] = field(default_factory=list)
    needs: list[tuple[str, str]] = field(default_factory=list)  # the first does not build without the second
    visible_needs: list[tuple[str, str]] = field(default_factory=list)  # those that identifiers give away
    named_needs: list[tuple[str, str]] = field(default_factory=list)  # those that the build's error names
    moves: list[tuple[str, str]] = field(default_factory=list)  # the first costs what the second saves
    visible_moves: list[tuple[str, str]] = field(default_factory=list)
    doubles: list[Hunks] = field(default_factory=list)  # pairs of which either is enough for the whole cost

    def cost(self, subset: Hunks) -> float:
        """The base's is 100."""
        cost = 100.0
        for term in self.terms:
            if term.present <= subset and term.absent.isdisjoint(subset):
                cost += term.percent * (1 if self.adds else cost / 100)
        return cost

    def unmet(self, subset: Hunks) -> list[tuple[str, str]]:
        return [(user, needed) for user, needed in self.needs if user in subset and needed not in subset]


def generate(seed: int) -> World:
    rng = random.Random(f"world {seed}")
    quirks = Quirks(
        two_speeds=rng.choice([0, 0, 0, 3, 5]),
        flaky_builds=rng.choice([0, 0, 0, 0.03, 0.1]),
        build_accidents=rng.choice([0] * 6 + [0.01, 3, 10]),
        noise=rng.choice([0, 0.3, 1, 1]),
    )
    hunks = [f"0001#{number}" for number in range(1, rng.choice([6, 8, 12, 16, 24, 40]) + 1)]
    world = World(hunks, rng.random() < 0.5, rng.choice([0, 0.3, 1, 1, 2]), quirks)
    unused = rng.sample(hunks, len(hunks))
    plants = [_culprit, *rng.choices(list(_PLANTS), list(_PLANTS.values()), k=rng.choice([0, 1, 1, 2, 2, 3]))]
    for plant in plants[rng.random() < 0.2 :]:
        if len(unused) >= 2:
            plant(world, unused, rng)
    planted = [hunk for hunk in hunks if hunk not in unused]
    for _ in range(rng.choice([0, 0, 1, 2, 3])):
        _dependencies(world, planted, rng)
    return world


def _size(rng: random.Random) -> float:
    return rng.choice([rng.uniform(3, 8), rng.uniform(3, 8), rng.uniform(8, 25)])


def _culprit(world: World, unused: list[str], rng: random.Random) -> None:
    world.terms.append(Term(_size(rng), frozenset([unused.pop()])))


def _saving(world: World, unused: list[str], rng: random.Random) -> None:
    world.terms.append(Term(-rng.uniform(2, 10), frozenset([unused.pop()])))


def _moved_work(world: World, unused: list[str], rng: random.Random) -> None:
    """One hunk adds work that another removes elsewhere. Either works without the other."""
    size, move = _size(rng), (unused.pop(), unused.pop())
    back = -size if world.adds else 100 * (100 / (100 + size) - 1)
    world.terms += [Term(size, frozenset(move[:1])), Term(back, frozenset(move[1:]))]
    world.moves.append(move)
    world.visible_moves += [move] * (rng.random() < 0.5)


def _masked(world: World, unused: list[str], rng: random.Random) -> None:
    """One hunk adds work, and another switches that same work off."""
    move = unused.pop(), unused.pop()
    world.terms.append(Term(_size(rng), frozenset(move[:1]), absent=frozenset(move[1:])))
    world.moves.append(move)
    world.needs += [move[::-1]] * (rng.random() < 0.3)


def _interaction(world: World, unused: list[str], rng: random.Random) -> None:
    world.terms.append(Term(_size(rng), frozenset([unused.pop(), unused.pop()])))


def _beside_a_culprit(world: World, unused: list[str], rng: random.Random) -> None:
    """One hunk costs by itself, and another only beside it."""
    first, second = unused.pop(), unused.pop()
    world.terms += [Term(_size(rng), frozenset([first])), Term(_size(rng), frozenset([first, second]))]


def _either(world: World, unused: list[str], rng: random.Random) -> None:
    """Two hunks, each of which is enough for the whole cost."""
    size, first, second = _size(rng), frozenset([unused.pop()]), frozenset([unused.pop()])
    world.terms += [Term(size, first), Term(size, second, absent=first)]
    world.doubles.append(first | second)


def _dust(world: World, unused: list[str], rng: random.Random) -> None:
    """Many costs of either sign, each far below the threshold."""
    world.terms += [Term(rng.uniform(-0.1, 0.25), frozenset([hunk])) for hunk in unused]


_PLANTS = {
    _culprit: 3,
    _saving: 2,
    _moved_work: 2,
    _masked: 2,
    _interaction: 1.5,
    _beside_a_culprit: 1,
    _either: 0.7,
    _dust: 0.7,
}


def _dependencies(world: World, planted: list[str], rng: random.Random) -> None:
    """A chain, or a cycle, which more often than not passes through a hunk that costs."""
    chain = rng.sample(world.hunks, rng.choice([2, 2, 3, 3, 4]))
    if planted and rng.random() < 0.7:
        chain[rng.randrange(len(chain))] = rng.choice(planted)
    links = list(zip(chain, chain[1:] + chain[:1] * (rng.random() < 0.35), strict=False))
    world.needs += links
    rng.choice([world.visible_needs, world.named_needs, []]).extend(links)
