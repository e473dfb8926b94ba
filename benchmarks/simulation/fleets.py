"""How often a watch publishes an alarm on a harmless series."""

from collections.abc import Callable

from abtest.watching import queue
from abtest.watching.entries import Entry, Kind, Look
from benchmarks.simulation.machine import Program
from benchmarks.simulation.verdicts import compared


def _measured(seed: int, kind: Kind) -> str:
    return compared(seed, [Program()], offsets=2, budget=600 if kind == "long" else 150)[0].verdict


def alarms(seed: int, experiment: Callable[[int, Kind], str] = _measured) -> tuple[bool, bool]:
    """Whether any look has raised one, and whether one is published."""
    entry = Entry("ref", "commit", "series", "fingerprint", "title")
    while kind := queue.next_look(entry):
        verdict = experiment(10 * seed + len(entry.looks), "long" if queue.is_long(entry, kind) else "quick")
        state = "undecided" if verdict == "inconclusive" else verdict
        entry.looks.append(Look(kind, state, experiment="id", moved=(("main", "wall"),)))
    return any(look.state in queue.MOVED for look in entry.looks), queue.published(entry)[0] in queue.MOVED
