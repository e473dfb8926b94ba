"""A hunk can cost, alone and in its step, and yet only do work that another hunk no longer does."""

import math
from collections.abc import Iterator
from itertools import combinations

from abtest.model import Subset
from abtest.search.ledger import Entry, Ledger, hunks_of
from abtest.search.oracle import Oracle, Pair
from abtest.search.strategy import Suspect
from abtest.search.subsets import Subsets

# Of so many culprits, and so many savings, every combination is checked.
_MOST_COMBINED = 4
# Rough estimates of a cost and a saving that differ by more than this share are not worth measuring together.
_SIMILAR = 0.6

_Part = tuple[Pair, float]  # a link and its size


def as_moved_work(oracle: Oracle, subsets: Subsets, link: Pair, suspect: Suspect) -> Entry | None:
    """The text may show where the suspect's code came from. If the two cancel, neither needs a search."""
    low, high = link
    sources = _sources(subsets, suspect.group) & (high - low)
    if not sources:
        return None
    both = suspect.group | sources
    rest = subsets.largest(high - both, suspect.context if sources.isdisjoint(suspect.context) else low)
    own = rest, subsets.smallest(rest | both, high)
    small = oracle.estimate(own, suspect.size).size < suspect.size / 2
    return Entry(own, "masked", 0) if small and oracle.may_cancel([own], math.inf, 0) else None


def retract_what_is_taken_back(oracle: Oracle, subsets: Subsets, ledger: Ledger, threshold: float) -> None:
    culprits = [(entry.link, entry.size) for entry in ledger.having("culprit")]
    savings = [(entry.link, entry.size) for entry in ledger.having("saving")]
    savings += [(link, ledger.sizes[link]) for link in ledger.given_up if ledger.sizes[link] < 0]
    everything = sum(abs(ledger.sizes[link]) for link in ledger.given_up)
    everything += sum(abs(entry.size) for entry in ledger.entries)
    for costly, cost in _combined(culprits):
        for saving, gain in _combined(savings):
            # The same seconds are another percentage on top of other hunks.
            slack = cost * math.expm1(max(0, everything - cost - gain) / 100)
            similar = abs(cost - gain) < slack + 2 * threshold + _SIMILAR * min(cost, gain)
            moved = _sources(subsets, hunks_of(costly)) & hunks_of(saving)
            if (similar or moved) and oracle.may_cancel([*costly, *saving], math.inf if moved else slack, slack):
                ledger.cancel(costly, saving)


def _sources(subsets: Subsets, group: Subset) -> Subset:
    return frozenset(source for unit in group for source in subsets.moved_from.get(unit, ())) - group


def _combined(parts: list[_Part]) -> Iterator[tuple[list[Pair], float]]:
    """Each choice of these links, and how large they are together."""
    for count in range(1, len(parts) + 1):
        for chosen in combinations(parts if count == 1 else parts[:_MOST_COMBINED], count):
            yield [link for link, _ in chosen], abs(sum(size for _, size in chosen))
