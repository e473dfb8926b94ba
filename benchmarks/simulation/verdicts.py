"""How often comparisons err."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from abtest.model import WALL, Effect
from abtest.stats.stopping import status
from benchmarks.simulation.machine import Machine, Program, Quirks


def compared(
    seed: int,
    programs: Sequence[Program],
    offsets: float,
    rounds: int | None = None,
    quirks: Quirks | None = None,
    **options: object,
) -> list[Effect]:
    """Every effect of the report, where measuring stopped: the overall one first."""
    by_tree = {str(number): program for number, program in enumerate([Program(), *programs])}
    measured = Machine(seed, by_tree.__getitem__, offsets, rounds, quirks).measured(list(by_tree), **options)
    questions = measured.questions
    return [questions.effect(question, WALL) for question in (measured.steps.overall, *questions.all())]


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


def passes(program: Program, quirks: Quirks, seed: int) -> bool:
    return status(compared(seed, [program], 0.3 * quirks.noise, quirks=quirks)[0], 1) == 0


def rounded_errs(noise: float, seed: int) -> bool:
    """With a last digit of 8%: a pass of +3%, or an alarm at +0.3%."""
    quirks = Quirks(noise=noise, last_digit=8)
    slower, harmless = (compared(seed, [Program(p)], 0, quirks=quirks, budget=120)[0] for p in (3, 0.3))
    return status(slower, 1) == 0 or status(harmless, 1) == 1


def exact_is_right(seed: int) -> bool:
    percent = random.Random(seed).uniform(-3, 3)
    overall = compared(seed, [Program(percent)], 0, quirks=Quirks(noise=0))[0]
    return status(overall, 1) == (percent > 1) and abs(overall.percent - percent) < 1e-6


def alarm_despite(quirks: Quirks, seed: int) -> bool:
    return compared(seed, [Program()], 0.3, quirks=quirks)[0].verdict in ("slower", "faster")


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
    *(
        Row(f"{text}, so the mean is {program.mean_percent:+.0f}%: exit 0", partial(passes, program, Quirks()), 0, most)
        for text, program, most in (
            ("-20%, but one run in 10 is 6.25 times that", Program(-20, 1 / 10, 6.25), 0.5),
            ("one run in 5 +25%", Program(0, 1 / 5, 1.25), 0.5),
            ("one run in 20 doubled", Program(0, 1 / 20, 2), 1),
            ("3 runs in 100 doubled", Program(0, 3 / 100, 2), 3),
            ("one run in 50 tripled", Program(0, 1 / 50, 3), 6),
            ("skewed runs with the same median", Program(skew=0.3), 1),
        )
    ),
    Row("no effect: exit 0", partial(passes, Program(), Quirks()), at_least=99),
    *(
        Row(f"last digit 8%, {noise:g} times the noise: a wrong exit 0 or 1", partial(rounded_errs, noise), at_most=1)
        for noise in (0, 0.3, 1, 3)
    ),
    Row("an exact metric, -3 to +3%: the right status and percent", exact_is_right, at_least=100),
    Row("no effect, layouts of two speeds: slower or faster", partial(alarm_despite, Quirks(two_speeds=5)), 0, 6.5),
    *(
        Row(f"no effect, builds that draw 0-{size}%: slower or faster", partial(alarm_despite, quirks), at_most=6.5)
        for size, quirks in ((3, Quirks(build_accidents=3)), (10, Quirks(build_accidents=10)))
    ),
]
