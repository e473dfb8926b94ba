"""How often a watch publishes an alarm on a harmless series."""

from collections.abc import Callable
from functools import partial

from abtest.model import Effect
from abtest.watching import queue
from abtest.watching.entries import Entry, Kind, Look
from benchmarks.simulation.machine import Program, Quirks
from benchmarks.simulation.verdicts import compared

Experiment = Callable[[int, Kind], Effect]


def _measured(offsets: float, quirks: Quirks, seed: int, kind: Kind) -> Effect:
    return compared(seed, [Program()], offsets, quirks=quirks, budget=600 if kind == "long" else 150)[0]


ROWS: dict[str, Experiment] = {
    "offsets of 2%": partial(_measured, 2, Quirks()),
    "builds that draw 0-3%": partial(_measured, 0.3, Quirks(build_accidents=3)),
}


def alarms(experiment: Experiment, seed: int) -> tuple[bool, bool]:
    """Whether any look has raised one, and whether one is published."""
    entry = Entry("ref", "commit", "series", "fingerprint", "title")
    while kind := queue.next_look(entry):
        verdict = experiment(10 * seed + len(entry.looks), kind).verdict
        state = "undecided" if verdict == "inconclusive" else verdict
        entry.looks.append(Look(kind, state, experiment="id", moved=(("main", "wall"),)))
    return any(look.state in queue.MOVED for look in entry.looks), queue.published(entry)[0] in queue.MOVED
