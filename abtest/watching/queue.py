"""Which series is looked at next, and what may be published of it."""

from collections.abc import Iterable

from abtest.watching.entries import Entry, Kind, Look, State

MOVED: tuple[State, ...] = ("slower", "faster")
_ORDER: tuple[Kind, ...] = ("second", "quick", "long")


def next_look(entry: Entry) -> Kind | None:
    if not entry.looks:
        return "quick"
    if entry.looks[-1].kind != "second" and entry.looks[-1].state in MOVED:
        return "second"
    has_had_a_long_one = any(look.kind == "long" for look in entry.looks)
    return "long" if _outcome(entry)[0] == "undecided" and not has_had_a_long_one else None


def is_long(entry: Entry, kind: Kind) -> bool:
    """Of its next look. A second one needs as much evidence as the look that it checks, and so gets as much time."""
    return (entry.looks[-1].kind if kind == "second" else kind) == "long"


def waiting(entries: Iterable[Entry]) -> list[Entry]:
    """A second look follows the first at once, while its builds are there. Among equals, the newest is first."""
    due = [(_ORDER.index(kind), -entry.arrived, entry.ref, entry) for entry in entries if (kind := next_look(entry))]
    return [entry for *_, entry in sorted(due, key=lambda each: each[:3])]


def published(entry: Entry) -> tuple[State, Look | None]:
    """And the look whose report is shown. There is none for a verdict that a second experiment has not borne out."""
    return ("queued", None) if next_look(entry) else _outcome(entry)


def _outcome(entry: Entry) -> tuple[State, Look | None]:
    *earlier, last = entry.looks
    if last.kind != "second":
        return last.state, last
    first = earlier[-1]
    if last.state != first.state or set(last.moved).isdisjoint(first.moved):
        return "undecided", None
    return first.state, last if last.hunks or first.experiment is None else first
