"""What is published of each entry: a row of the index, in JSON and in the feed."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from abtest.report.words import printable
from abtest.watching import queue
from abtest.watching.entries import Case, Entry, State

_WORST_FIRST: tuple[State, ...] = ("slower", "error", "undecided", "faster", "not-exercised", "same", "queued")
_IN_THE_FEED = 100
_NOT_BORNE_OUT = "One experiment saw a change in speed, and a second, independent one did not bear that out."
_NOT_CHECKED = "One experiment saw a change in speed, but a second, independent one has ended without a verdict."


@dataclass(frozen=True)
class Row:
    ref: str
    commit: str
    state: State
    id: str | None  # of the experiment that is shown
    page: str | None  # from the top of the site
    title: str
    version: int
    place: int | None = None  # in the queue
    base: str | None = None  # that it was measured on
    ended: str | None = None
    seconds: float = 0  # of all looks at it
    worst: Case | None = None
    best: Case | None = None
    hunks: Sequence[str] = ()
    ran: int = 0  # of the `changed` hunks of code
    changed: int = 0
    error: str | None = None

    @property
    def rank(self) -> int:
        return _WORST_FIRST.index(self.state)


def of(entries: Iterable[Entry]) -> list[Row]:
    """Worst first."""
    entries = list(entries)
    places = {id(entry): place for place, entry in enumerate(queue.waiting(entries), 1)}
    rows = [one(entry, places.get(id(entry))) for entry in entries]
    return sorted(rows, key=lambda row: (row.rank, row.place or 0, -row.worst.percent if row.worst else 0, row.ref))


def one(entry: Entry, place: int | None = None) -> Row:
    state, shown = queue.published(entry)
    if state == "queued":
        return Row(entry.ref, entry.commit, state, None, None, entry.title, entry.version, place)
    last, seconds = entry.looks[-1], sum(look.seconds for look in entry.looks)
    folder = hashlib.sha256(ascii((entry.ref, entry.fingerprint, last.ended)).encode()).hexdigest()[:16]
    why = _NOT_CHECKED if last.state in ("undecided", "error") else _NOT_BORNE_OUT
    about: dict[str, Any] = {"base": last.base, "error": why}
    if shown:
        about = {name: getattr(shown, name) for name in ("base", "worst", "best", "hunks", "ran", "changed", "error")}
    page, experiment = f"pages/{folder}/index.html", shown.experiment if shown else None
    return Row(
        entry.ref,
        entry.commit,
        state,
        experiment,
        page,
        entry.title,
        entry.version,
        ended=last.ended,
        seconds=seconds,
        **about,
    )


def as_json(rows: Sequence[Row]) -> list[dict[str, Any]]:
    return [asdict(row) for row in rows]


def feed(rows: Sequence[Row], name: str) -> bytes:
    """In Atom, newest first. `name` tells this watch from others."""
    newest = sorted((row for row in rows if row.ended), key=lambda row: row.ended or "", reverse=True)[:_IN_THE_FEED]
    top = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    updated = newest[0].ended if newest else "1970-01-01T00:00:00Z"
    _fill(top, "index.html", id=f"urn:abtest:{name}", title="abtest watch", updated=updated)
    SubElement(SubElement(top, "author"), "name").text = "abtest"
    for row in newest:
        summary = row.error or ", ".join(
            [*([f"{row.worst.workload}: {row.worst.change}"] if row.worst else []), *row.hunks]
        )
        title = f"{row.state}: {row.ref}, {row.title}"
        _fill(
            SubElement(top, "entry"),
            row.page,
            id=f"urn:abtest:{row.page}",
            title=title,
            updated=row.ended,
            summary=summary,
        )
    return bytes(tostring(top, encoding="utf-8", xml_declaration=True))


def _fill(parent: Element, link: str | None, **texts: str | None) -> None:
    SubElement(parent, "link", href=link or "")
    for tag, text in texts.items():
        SubElement(parent, tag).text = printable(text or "")
