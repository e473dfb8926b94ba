"""The accounts of one step.

The step is kept as a chain of working subsets from its start to its end, so the effects of the chain's links
add up to the step's. A hunk leaves the search only in a link of its own, which is measured.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from abtest.model import Subset
from abtest.search.confirming import Culprit
from abtest.search.oracle import Pair

# culprit: confirmed. saving: it gains what a culprit may have lost. masked: it costs only while another hunk is
# absent. unsplit: it costs, but could not be narrowed down. cancelled: confirmed, but a saving takes its cost back.
Role = Literal["culprit", "saving", "masked", "unsplit", "cancelled"]


@dataclass
class Entry:
    link: Pair
    role: Role
    size: float
    culprit: Culprit | None = None

    @property
    def hunks(self) -> Subset:
        return hunks_of([self.link])


class Ledger:
    def __init__(self, step: Pair) -> None:
        self.open: list[Pair] = [step]  # the links that are still searched
        self.entries: list[Entry] = []

    def enter(self, within: Pair, entry: Entry) -> None:
        """What lies below and above the entry's link stays open. Above it are the hunks that need it."""
        self.open.remove(within)
        for low, high in ((within[0], entry.link[0]), (entry.link[1], within[1])):
            if low != high:
                self.open.append((low, high))
        self.entries.append(entry)

    def divide(self, link: Pair, middle: Subset) -> None:
        self.open.remove(link)
        self.open += [(link[0], middle), (middle, link[1])]

    def having(self, *roles: Role) -> list[Entry]:
        return [entry for entry in self.entries if entry.role in roles]

    def hunks(self, *roles: Role) -> Subset:
        return hunks_of(entry.link for entry in self.having(*roles))

    def unblamed(self) -> list[Pair]:
        """Neighbours are joined, since each link costs two arms."""
        links = [*self.open, *(entry.link for entry in self.entries if entry.role != "culprit")]
        joined: list[Pair] = []
        for low, high in sorted(links, key=lambda link: len(link[0])):
            if joined and joined[-1][1] == low:
                low = joined.pop()[0]
            joined.append((low, high))
        return joined


def hunks_of(links: Iterable[Pair]) -> Subset:
    return frozenset(unit for low, high in links for unit in high - low)
