"""The accounts of one step.

The step is kept as a chain of working subsets from its start to its end, so the effects of the chain's links
add up to the step's. A hunk leaves the search only in a link of its own, which is measured.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from abtest.model import Effect, Subset
from abtest.search.confirming import Culprit
from abtest.search.oracle import Pair
from abtest.stats.comparison import points

Role = Literal[
    "culprit",  # confirmed
    "saving",  # it gains what a culprit may have lost
    "masked",  # it costs only while another hunk is absent
    "cancelled",  # it costs, but another hunk takes that back
    "unsplit",  # it costs, but could not be narrowed down
    "doubtful",  # it may be part of the explanation, and that cannot be told
]


@dataclass(frozen=True)
class Entry:
    link: Pair
    role: Role
    size: float
    culprit: Culprit | None = None

    @property
    def hunks(self) -> Subset:
        return hunks_of([self.link])


class Ledger:
    def __init__(self, step: Pair, effect: Effect) -> None:
        self.step = step
        self.open: list[Pair] = [step]  # the links that have no entry
        self.entries: list[Entry] = []
        self.effects = {step: effect}  # of each link that has been measured
        self.sizes = {step: abs(points(effect.percent))}  # likewise; 0 for one that is not worth a search
        self.given_up: dict[Pair, Subset] = {}  # open links, with their suspects: none if the effect is spread thinly
        self.cancelling: Subset = frozenset()  # some of these take back what the others cost

    def note(self, link: Pair, effect: Effect, size: float) -> None:
        self.effects[link], self.sizes[link] = effect, size

    def give_up(self, link: Pair, suspects: Subset) -> None:
        self.given_up[link] = suspects

    def recast(self, entry: Entry, **changes: Any) -> None:
        self.entries[self.entries.index(entry)] = replace(entry, **changes)

    def cancel(self, culprits: list[Pair], savings: list[Pair]) -> None:
        for entry in list(self.entries):
            if entry.link in culprits:
                self.recast(entry, role="cancelled")
        self.cancelling |= hunks_of([*culprits, *(link for link in savings if link not in self.open)])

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
