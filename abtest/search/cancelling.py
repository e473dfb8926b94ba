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
# Rough sums of several costs and savings that differ by more than this share are not worth measuring together.
_SIMILAR = 0.6
# A group that saves casts doubt on culprits of up to this many times its size.
_COMPARABLE = 4
# A remainder of more hunks than this is not cut, since each doubling of their number costs another build.
_MOST_PARTED = 16

_Part = tuple[Pair, float]  # a link and its size


def is_moved_within_step(oracle: Oracle, subsets: Subsets, step: Pair, link: Pair, suspect: Suspect) -> bool:
    """The text may show that the suspect's code came from a hunk in another link. Then try the step without both."""
    sources = sources_of(subsets, suspect.group) & (hunks_of([step]) - hunks_of([link]))
    if not sources:
        return False
    both = sources | suspect.group
    without = subsets.largest(step[1] - both, step[0])
    return _adds_nothing(oracle, (without, subsets.smallest(without | both, step[1])), suspect)


def as_moved_work(oracle: Oracle, subsets: Subsets, link: Pair, suspect: Suspect) -> Entry | None:
    """Or from one in the same link. If the two cancel, neither needs a search."""
    low, high = link
    sources = sources_of(subsets, suspect.group) & (high - low)
    if not sources:
        return None
    both = suspect.group | sources
    rest = subsets.largest(high - both, suspect.context if sources.isdisjoint(suspect.context) else low)
    own = rest, subsets.smallest(rest | both, high)
    return Entry(own, "masked", 0) if _adds_nothing(oracle, own, suspect) else None


def _adds_nothing(oracle: Oracle, pair: Pair, suspect: Suspect) -> bool:
    return oracle.estimate(pair, suspect.size).size < suspect.size / 2 and oracle.may_cancel([pair], math.inf, 0)


def cut_that_parts_a_saving(oracle: Oracle, subsets: Subsets, link: Pair, size: float) -> Subset | None:
    """Of a link that adds up to nothing: a subset within it that costs or saves about `size`.

    The hunks are numbered, and each cut takes those with one binary digit set. So some cut parts any two.
    """
    low, high = link
    hunks = subsets.ordered(high - low - subsets.inert)
    for digit in range(max(0, len(hunks) - 1).bit_length() if len(hunks) <= _MOST_PARTED else 0):
        middle = subsets.plus(low, (unit for number, unit in enumerate(hunks) if number >> digit & 1), high)
        if middle != high and subsets.works(middle) and abs(oracle.estimate((low, middle), size).size) > size / 2:
            return middle
    return None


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
            similar = len(costly) == len(saving) == 1
            similar = similar or abs(cost - gain) < slack + 2 * threshold + _SIMILAR * min(cost, gain)
            related = _are_related(subsets, costly, saving)
            if (similar or related) and oracle.may_cancel([*costly, *saving], math.inf if related else slack, slack):
                ledger.cancel(costly, saving)
    _doubt_beside_groups(ledger)


def _are_related(subsets: Subsets, costly: list[Pair], saving: list[Pair]) -> bool:
    """Then the saving takes the cost back even if it is larger: its code was moved, or it needs the costly hunks."""
    if sources_of(subsets, hunks_of(costly)) & hunks_of(saving):
        return True
    if len(costly) > 1 or len(saving) > 1:
        return False
    (before, after), cause = saving[0], hunks_of(costly)
    return subsets.works(before - cause) and not subsets.works_when_retried(after - cause)


def _doubt_beside_groups(ledger: Ledger) -> None:
    """A saving that does not come apart may take a cost back exactly, and have a cost or a gain of its own besides."""
    for saving in ledger.having("saving"):
        if len(saving.hunks) > 1 and not saving.hunks <= ledger.cancelling:
            comparable = [entry for entry in ledger.having("culprit") if entry.size < -_COMPARABLE * saving.size]
            for entry in [*comparable, saving] if comparable else ():
                ledger.recast(entry, role="doubtful")


def sources_of(subsets: Subsets, group: Subset) -> Subset:
    return frozenset(source for unit in group for source in subsets.moved_from.get(unit, ())) - group


def _combined(parts: list[_Part]) -> Iterator[tuple[list[Pair], float]]:
    """Each choice of these links, and how large they are together."""
    for count in range(1, len(parts) + 1):
        for chosen in combinations(parts if count == 1 else parts[:_MOST_COMBINED], count):
            yield [link for link, _ in chosen], abs(sum(size for _, size in chosen))
