"""Find the hunks of one step that carry its effect, until the findings and the remainder account for it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import TypeVar

from abtest.model import Effect, Subset
from abtest.search.confirming import Culprit, confirm
from abtest.search.halving import Accusation, Faded, Halving, Suspect
from abtest.search.ledger import Entry, Ledger, hunks_of
from abtest.search.oracle import Broke, Oracle, Pair
from abtest.search.subsets import Subsets

_ATTEMPTS = 3
# A hunk that carries less than this share of what is left is one of many, not a culprit.
_LEAST_SHARE = 0.1
# A remainder is settled only if its interval rules out this many times the threshold.
_SETTLED = 3
# Of so many culprits, and so many savings, every combination is checked for cancelling.
_MOST_COMBINED = 4
_HALVINGS = 3
_NOTHING: Subset = frozenset()
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Outcome:
    culprits: list[Culprit]
    remainder: Effect | None  # the step without the culprits; None if that was not measured
    suspects: Subset
    cancelling: Subset  # some of these take back what the others cost
    thin: Pair | None  # a part of the step whose effect is real, and fades as it is halved


def points(percent: float) -> float:
    return 100 * math.log(max(1e-9, 1 + percent / 100))


class Hunt:
    def __init__(self, oracle: Oracle, subsets: Subsets, step: Pair, effect: Effect, threshold: float) -> None:
        self.oracle = oracle
        self.subsets = subsets
        self.strategy = Halving(oracle, subsets)
        self.step = step
        self.effect = effect
        self.threshold = points(threshold)
        self.ledger = Ledger(step)
        self.sizes = {step: abs(points(effect.percent))}  # of the open links; 0 for one that is not worth a search
        self.effects = {step: effect}  # of each link that has been measured
        self.given_up: dict[Pair, Subset] = {}  # open links, with their suspects: none if the effect is spread thinly
        self.current: Pair | None = None  # the link that is being searched
        self.unconfirmed = _NOTHING  # the latest suspect, if it cost in the step and still failed
        self.doubtful = _NOTHING  # masked hunks that may cost once the culprits are gone
        self.cancelling = _NOTHING
        self.cancelling_ruled_out = False
        self.whole_remainder = False  # the step without its culprits builds, and was measured as one
        self.remainder: Effect | None = None

    def run(self) -> None:
        with suppress(Broke):
            while link := self._next_link():
                self.current = link
                self._search(link)
                self.current = None
            # A saving that was not found may be of any size.
            if not any(suspects and self.sizes[link] < 0 for link, suspects in self.given_up.items()):
                self._retract_what_is_taken_back()
                self.cancelling_ruled_out = True
                self._reconsider_the_masked()
            self._measure_remainder()

    def _next_link(self) -> Pair | None:
        """Each open link is measured by itself, since a cost in one could hide a saving in another."""
        culprits = [entry.size for entry in self.ledger.having("culprit")]
        for link in self.ledger.open:
            if link not in self.sizes:
                self.effects[link], self.sizes[link] = self.oracle.settle([link], min(culprits, default=math.inf))
        # A saving matters only because it may take back what a culprit costs.
        worth = {link: abs(self.sizes[link]) if culprits else self.sizes[link] for link in self.ledger.open}
        waiting = [link for link in worth if worth[link] > 0 and link not in self.given_up]
        return max(waiting, key=worth.__getitem__, default=None)

    def _search(self, link: Pair) -> None:
        """Until one group of hunks has left the link, or the attempts are used up."""
        size, hunks, faded = self.sizes[link], hunks_of([link]), 0
        for attempt in range(_ATTEMPTS):
            self.unconfirmed = self.strategy.window = _NOTHING
            try:
                if entry := self._attempt(link, size, first=not attempt):
                    self.ledger.enter(link, entry)
                    self._look_closer(link, entry)
                    return
            except Faded:
                faded += 1
            except Broke as broke:
                self.subsets.broke(broke.subset)
            self.oracle.start_over()
        # Too few hunks, each below the least that is sought, could not add up to so much.
        thin = faded >= 2 and len(hunks) * self._least(size) > abs(size)
        self.given_up[link] = _NOTHING if thin else self.unconfirmed or hunks

    def _look_closer(self, searched: Pair, entry: Entry) -> None:
        """A link that adds up to nothing can hide a cost and a saving. Divide those where that is likeliest."""
        below, above = (searched[0], entry.link[0]), (entry.link[1], searched[1])
        if entry.role == "culprit":  # the hunks that need it may well take its cost back
            self._divide(above, _HALVINGS)
        elif entry.role == "saving" and len(self.ledger.having("saving")) == 1:  # where one saves, another may
            self._divide(below, _HALVINGS - 1)

    def _divide(self, link: Pair, times: int) -> None:
        middle = self.subsets.between(*link) if times and len(hunks_of([link])) > 1 else None
        if middle is not None:
            self.ledger.divide(link, middle)
            self._divide((link[0], middle), times - 1)
            self._divide((middle, link[1]), times - 1)

    def _least(self, size: float) -> float:
        return max(self.threshold, _LEAST_SHARE * abs(size))

    def _attempt(self, link: Pair, size: float, first: bool) -> Entry | None:
        low, high = link
        # Documentation and tests come under suspicion only when the code has been searched in vain.
        code = high - (self.subsets.inert - low)
        searched = (low, code) if first and code != low and self.subsets.works(code) else link
        least = self._least(size)
        suspect = self.strategy.suspect(searched, size, least)
        if size < 0:
            return Entry(self._own_link(link, suspect), "saving", suspect.size)
        expected = min(suspect.size, size)
        if moved := self._as_moved_work(link, suspect):
            return moved
        # Slow by itself is not enough: with the other hunks there, it may cost nothing.
        own = self._own_link(link, suspect)
        cost = self.oracle.weigh(own, max(self.threshold, expected / 4))
        if not cost:
            return Entry(own, "masked", 0)
        self.unconfirmed = suspect.group
        if not self.subsets.can_try_every_split(suspect.group):
            return None if first else Entry(own, "unsplit", cost)
        accusation = self.strategy.accusation(suspect, floor=_NOTHING)
        self.strategy.window = self.unconfirmed = _NOTHING.union(*accusation.groups) - self.step[0]
        culprit = confirm(self.oracle, self.subsets, accusation, least)
        if culprit is None:  # perhaps it seemed inseparable only because a build failed by chance
            for split in self.subsets.splits(suspect.context, suspect.context | suspect.group):
                self.subsets.works_when_retried(split)
            return None
        return Entry(own, "culprit", cost, culprit)

    def _own_link(self, link: Pair, suspect: Suspect) -> Pair:
        """The suspect on top of as much of the link as works without it."""
        rest = self.subsets.largest(link[1] - suspect.group, suspect.context)
        if not self.subsets.works(rest | suspect.group):
            rest = suspect.context
        return rest, rest | suspect.group

    def _as_moved_work(self, link: Pair, suspect: Suspect) -> Entry | None:
        """The text may show where the suspect's code came from. If the two cancel, neither needs a search."""
        low, high = link
        sources = self._sources(suspect.group) & (high - low)
        if not sources:
            return None
        both = suspect.group | sources
        rest = self.subsets.largest(high - both, suspect.context if sources.isdisjoint(suspect.context) else low)
        own = rest, self.subsets.smallest(rest | both, high)
        small = self.oracle.estimate(own, suspect.size) < suspect.size / 2
        return Entry(own, "masked", 0) if small and self.oracle.may_cancel([own], math.inf, 0) else None

    def _sources(self, group: Subset) -> Subset:
        return _NOTHING.union(*(self.subsets.moved_from.get(unit, ()) for unit in group)) - group

    def _retract_what_is_taken_back(self) -> None:
        """A hunk can cost, alone and in the step, and yet only do work that another hunk no longer does."""
        savings = [(entry.link, entry.size) for entry in self.ledger.having("saving")]
        savings += [(link, self.sizes[link]) for link in self.given_up if self.sizes[link] < 0]
        culprits = self.ledger.having("culprit")
        everything = sum(abs(self.sizes[link]) for link in self.given_up)
        everything += sum(abs(entry.size) for entry in self.ledger.entries)
        for costly in _combinations(culprits):
            for saving in _combinations(savings):
                cost, gain = sum(entry.size for entry in costly), -sum(size for _, size in saving)
                # The same seconds are another percentage on top of other hunks.
                slack = cost * math.expm1(max(0, everything - cost - gain) / 100)
                links = [*(entry.link for entry in costly), *(link for link, _ in saving)]
                similar = abs(cost - gain) < slack + 2 * self.threshold + 0.6 * min(cost, gain)
                moved = self._sources(hunks_of(links[: len(costly)])) & hunks_of(links[len(costly) :])
                if (similar or moved) and self.oracle.may_cancel(links, math.inf if moved else slack, slack):
                    self.cancelling |= hunks_of(link for link in links if link not in self.ledger.open)
                    for entry in costly:
                        entry.role = "cancelled"

    def _reconsider_the_masked(self) -> None:
        """Of two hunks that each suffice, taking out the first changes nothing while the second is there."""
        for entry in self.ledger.having("masked") if self.ledger.having("culprit") else ():
            rest = self.step[1] - self.ledger.hunks("culprit")
            with_it = self.subsets.smallest(self.subsets.largest(rest, self.step[0]) | entry.hunks, self.step[1])
            without = with_it - entry.hunks
            cost = self.subsets.works(without) and self.oracle.weigh((without, with_it), 2 * self.threshold)
            if cost and with_it == rest:  # else the hunk that masks it may be among those that had to go
                whole = self.subsets.without_false_needs(entry.hunks, self.subsets.smallest(entry.hunks, with_it))
                entry.culprit = confirm(self.oracle, self.subsets, Accusation((entry.hunks,), whole, cost), cost / 4)
            if entry.culprit:
                entry.role, entry.size = "culprit", cost
            elif cost:
                self.doubtful |= entry.hunks

    def _measure_remainder(self) -> None:
        if not self.ledger.having("culprit"):
            self.remainder = self.effect
            return
        low, rest = self.step[0], self.step[1] - self.ledger.hunks("culprit")
        links = self.ledger.unblamed()
        if len(links) > 1 and self.subsets.works(rest):
            links = [(low, rest)]
        self.whole_remainder = links == [(low, rest)]
        known = self.effects.get(links[0]) if len(links) == 1 else None
        self.remainder = known or self.oracle.settle(links, math.inf)[0]

    def outcome(self) -> Outcome:
        """As things stand: the search may have been cut short anywhere."""
        culprits = [entry.culprit for entry in self.ledger.having("culprit") if entry.culprit]
        suspects, remainder, links = self._suspects(), self.remainder, self.ledger.unblamed()
        if not self.cancelling_ruled_out and self._may_be_taken_back(culprits):
            suspects |= self.ledger.hunks("culprit")
            culprits = []
        if not culprits:
            remainder = self.effect
        elif remainder is None and len(links) == 1:
            remainder = self.effects.get(links[0])
        blamed = _NOTHING.union(*(culprit.blamed for culprit in culprits))
        thin = next((link for link, hunks in self.given_up.items() if not hunks and self.sizes[link] > 0), None)
        if not (suspects - blamed or thin or (culprits and self._settled(remainder))):
            suspects = self.ledger.hunks("cancelled") if self.remainder else _NOTHING
            suspects = suspects or hunks_of([self.step])
        return Outcome(culprits, remainder, suspects - blamed, self.cancelling, thin)

    def _suspects(self) -> Subset:
        suspects = self.ledger.hunks("unsplit") | self.doubtful
        if not self.whole_remainder:  # then the saving may belong to a culprit, and not to these
            suspects |= self.ledger.hunks("cancelled")
        for link in self.ledger.open:
            if self.sizes.get(link, 1) > 0:
                closed_in = self.strategy.window if link == self.current else _NOTHING
                suspects |= self.given_up.get(link, closed_in or hunks_of([link]))
        return suspects

    def _may_be_taken_back(self, culprits: list[Culprit]) -> bool:
        """There are signs that the culprits cost more than the step does."""
        least = sum(min(abs(points(c.effect.low)), abs(points(c.effect.high))) for c in culprits)
        most = max(abs(points(self.effect.low)), abs(points(self.effect.high)))
        return min(self.sizes.values()) < 0 or least > 1.25 * most + self.threshold

    def _settled(self, remainder: Effect | None) -> bool:
        if remainder is None:
            return False
        slower = self.effect.percent > 0
        far = points(remainder.high) if slower else -points(remainder.low)
        return remainder.verdict != self.effect.verdict and far < _SETTLED * self.threshold


def narrowed(oracle: Oracle, subsets: Subsets, step: Pair, size: float, threshold: float) -> Culprit | None:
    """One attempt to find a part of a confirmed step that carries at least half of its effect."""
    strategy, least = Halving(oracle, subsets), max(points(threshold), size / 2)
    with suppress(Faded, Broke):
        suspect = strategy.suspect(step, size, least)
        if suspect.group != step[1] - step[0]:
            return confirm(oracle, subsets, strategy.accusation(suspect, floor=step[0]), least)
    return None


def _combinations(items: list[_Item]) -> Iterator[tuple[_Item, ...]]:
    for count in range(1, len(items) + 1):
        yield from combinations(items if count == 1 else items[:_MOST_COMBINED], count)
