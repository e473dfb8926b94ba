"""How often comparisons err."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from abtest.errors import OutOfBudget
from abtest.model import WALL, Effect
from abtest.stats.stopping import status
from benchmarks.simulation.machine import Machine, Program


def compared(
    seed: int, programs: Sequence[Program], offsets: float, rounds: int | None = None, **options: object
) -> list[Effect]:
    """Every effect of the report, where measuring stopped: the overall one first."""
    by_tree = {str(number): program for number, program in enumerate([Program(), *programs])}
    steps = Machine(seed, by_tree.__getitem__, offsets, rounds).steps(list(by_tree), **options)
    with suppress(OutOfBudget):
        while steps.advance():
            pass
    cumulative = (steps.survey.ask(steps.base, build) for build in steps.points.values())
    return [steps.survey.effect(q, WALL) for q in (steps.overall, *steps.segments().values(), *cumulative)]


def alarm(patches: int, offsets: float, seed: int) -> bool:
    return any(effect.verdict in ("slower", "faster") for effect in compared(seed, [Program()] * patches, offsets))


def covered(percent: float, offsets: float, seed: int) -> bool:
    overall = compared(seed, [Program(percent)], offsets)[0]
    return overall.low <= percent <= overall.high


def found(percent: float, offsets: float, seed: int) -> bool:
    return compared(seed, [Program(percent)], offsets)[0].verdict == "slower"


def fails_gate(percent: float, offsets: float, seed: int) -> bool:
    return status(compared(seed, [Program(percent)], offsets, threshold=3)[0], 3) == 1


def called_same(rounds: int, seed: int) -> bool:
    return compared(seed, [Program(slow_share=0.2)], 0.3, rounds)[0].verdict == "same"


@dataclass(frozen=True)
class Row:
    text: str
    event: Callable[[int], bool]
    at_least: float = 0  # percent of experiments
    at_most: float = 100


ROWS = [
    *(Row(f"no effect, offsets {o}%: slower or faster", partial(alarm, 1, o), at_most=6.5) for o in (0, 1, 2)),
    Row("no effect in 10 patches, offsets 2%: any slower or faster", partial(alarm, 10, 2), at_most=6.5),
    *(
        Row(f"true {p:+}%, offsets {o}%: the interval covers it", partial(covered, p, o), at_least=93)
        for p, o in ((0, 2), (2, 1), (3, 0), (3, 2), (-10, 2))
    ),
    Row("true +3%, offsets 1%: slower", partial(found, 3, 1), at_least=95),
    Row("true +1.5%, offsets 2%, --threshold 3: exit 1", partial(fails_gate, 1.5, 2), at_most=1),
    Row("true +6%, offsets 2%, --threshold 3: exit 1", partial(fails_gate, 6, 2), at_least=95),
    *(Row(f"one run in five +50%, {n} rounds: same", partial(called_same, n), at_most=0.5) for n in (4, 10, 40)),
]
