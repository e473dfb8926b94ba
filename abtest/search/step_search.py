"""Find the hunks of one step that carry its effect, until the findings and the remainder account for it."""

import math
from contextlib import suppress
from dataclasses import replace

from abtest.model import Effect, Subset
from abtest.search import cancelling
from abtest.search.conclusion import Closing, Conclusion, conclude
from abtest.search.confirming import Culprit, confirm
from abtest.search.ledger import Entry, Ledger, hunks_of
from abtest.search.oracle import Broke, Oracle, Pair
from abtest.search.strategy import Accusation, Faded, Strategy, Suspect
from abtest.search.subsets import Subsets
from abtest.stats.comparison import points

_ATTEMPTS = 3
# A hunk that carries less than this share of what is left is one of many, not a culprit.
LEAST_SHARE = 0.1
# A suspect that keeps less than this share of its cost among the other hunks is masked by them.
SHARE_IN_STEP = 0.25
# How often a link is halved when it may hide a cost and a saving.
_HALVINGS = 3
_NOTHING: Subset = frozenset()


class StepSearch:
    def __init__(
        self,
        oracle: Oracle,
        subsets: Subsets,
        strategy: Strategy,
        step: Pair,
        effect: Effect,
        threshold: float,
        may_have_saved: bool = True,
    ) -> None:
        """`may_have_saved` is False if a profile shows that no function of the step has become faster."""
        self.may_have_saved = may_have_saved
        self.redundant: list[Pair] = []  # two culprits, of which either causes a slowdown without the other
        self.oracle = oracle
        self.subsets = subsets
        self.strategy = strategy
        self.step = step
        self.threshold = points(threshold)
        self.ledger = Ledger(step, effect)
        self.closing = Closing()
        self.current: Pair | None = None  # the link that is being searched
        self.unconfirmed = _NOTHING  # its latest suspect, once that is known to cost in the step

    def run(self) -> None:
        ledger = self.ledger
        with suppress(Broke):
            self._search_links()
            if self.may_have_saved and self._has_parted_a_saving():
                self._search_links()
            # A saving that was not found may be of any size.
            if not any(suspects and ledger.sizes[link] < 0 for link, suspects in ledger.given_up.items()):
                cancelling.retract_what_is_taken_back(self.oracle, self.subsets, ledger, self.threshold)
                self.closing = Closing(cancelling_checked=True)
                masked = ledger.hunks("masked")
                self._reconsider_the_masked()
                self._weigh_beside_the_unblamed(reconsidered=masked)
            self._measure_remainder()

    def conclusion(self) -> Conclusion:
        closed_in_on = {}
        if self.current:
            closed_in_on[self.current] = self.unconfirmed or self.strategy.closed_in_on() & hunks_of([self.current])
        found = conclude(self.ledger, self.closing, closed_in_on, self.threshold)
        blamed = {culprit.blamed for culprit in found.culprits}
        return replace(found, redundant=_NOTHING.union(*(a | b for a, b in self.redundant if {a, b} <= blamed)))

    def _search_links(self) -> None:
        """Each open link is measured by itself, since a cost in one could hide a saving in another."""
        ledger = self.ledger
        while True:
            culprits = [entry.size for entry in ledger.having("culprit")]
            for link in ledger.open:
                if link not in ledger.sizes:
                    ledger.note(link, *self.oracle.settle([link], min(culprits, default=math.inf)))
            # A saving matters only because it may take back what a culprit costs.
            worth = {link: abs(ledger.sizes[link]) if culprits else ledger.sizes[link] for link in ledger.open}
            waiting = [link for link in worth if worth[link] > 0 and link not in ledger.given_up]
            if not waiting:
                return
            self.current = max(waiting, key=lambda link: worth[link])
            self._search(self.current)
            self.current = None

    def _has_parted_a_saving(self) -> bool:
        """A culprit may only do what another hunk no longer does, while a third costs as much and hides that saving."""
        culprits = [entry.size for entry in self.ledger.having("culprit")]
        for link in [link for link in self.ledger.open if culprits and self.ledger.sizes[link] == 0]:
            if middle := cancelling.cut_that_parts_a_saving(self.oracle, self.subsets, link, min(culprits)):
                self.ledger.divide(link, middle)
                return True
        return False

    def _search(self, link: Pair) -> None:
        """Until one group of hunks has left the link, or the attempts are used up."""
        size, hunks, faded = self.ledger.sizes[link], hunks_of([link]), 0
        for attempt in range(_ATTEMPTS):
            self.unconfirmed = _NOTHING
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
        self.ledger.give_up(link, _NOTHING if thin else self.unconfirmed or hunks)

    def _least(self, size: float) -> float:
        return max(self.threshold, LEAST_SHARE * abs(size))

    def _attempt(self, link: Pair, size: float, first: bool) -> Entry | None:
        low, high = link
        # Documentation and tests come under suspicion only when the code has been searched in vain.
        code = high - (self.subsets.inert - low)
        searched = (low, code) if first and code != low and self.subsets.works(code) else link
        suspect = self.strategy.suspect(searched, size, self._least(size))
        if size < 0:
            return Entry(self._own_link(link, suspect), "saving", suspect.size)
        if moved := cancelling.as_moved_work(self.oracle, self.subsets, link, suspect):
            return moved
        own = self._own_link(link, suspect)
        if cancelling.is_moved_within_step(self.oracle, self.subsets, self.step, link, suspect):
            return Entry(own, "cancelled", suspect.size)
        # Slow by itself is not enough: with the other hunks there, it may cost nothing.
        cost = self.oracle.weigh(own, max(self.threshold, SHARE_IN_STEP * min(suspect.size, size)))
        if not cost:
            return Entry(own, "masked", 0)
        self.unconfirmed = suspect.group
        if not self.subsets.can_try_every_split(suspect.group):
            return None if first else Entry(own, "unsplit", cost)
        accusation = self.strategy.accusation(suspect, floor=_NOTHING)
        self.unconfirmed = _NOTHING.union(*accusation.groups) - self.step[0]
        if culprit := confirm(self.oracle, self.subsets, accusation, self._least(size)):
            return Entry(own, "culprit", cost, culprit)
        # Perhaps it seemed inseparable only because a build failed by chance.
        for split in self.subsets.splits(suspect.context, suspect.context | suspect.group):
            self.subsets.works_when_retried(split)
        return None

    def _own_link(self, link: Pair, suspect: Suspect) -> Pair:
        """The suspect on top of as much of the link as works without it."""
        rest = self.subsets.largest(link[1] - suspect.group, suspect.context)
        if not self.subsets.works(rest | suspect.group):
            rest = suspect.context
        return rest, rest | suspect.group

    def _look_closer(self, searched: Pair, entry: Entry) -> None:
        """A link that adds up to nothing can hide a cost and a saving. Divide those where that is likeliest."""
        if entry.role == "culprit":  # the hunks that need it may well take its cost back
            self._divide((entry.link[1], searched[1]), _HALVINGS)
        elif entry.role == "saving" and len(self.ledger.having("saving")) == 1:  # where one saves, another may
            for link in list(self.ledger.open):
                if not self.ledger.sizes.get(link):
                    self._divide(link, _HALVINGS)

    def _divide(self, link: Pair, times: int) -> None:
        middle = self.subsets.between(*link) if times and len(hunks_of([link])) > 1 else None
        if middle is not None:
            self.ledger.divide(link, middle)
            self._divide((link[0], middle), times - 1)
            self._divide((middle, link[1]), times - 1)

    def _reconsider_the_masked(self) -> None:
        """Of two hunks that each suffice, taking out the first changes nothing while the second is there."""
        subsets, (low, high) = self.subsets, self.step
        for entry in self.ledger.having("masked") if self.ledger.having("culprit") else ():
            rest = high - self.ledger.hunks("culprit")
            with_it = subsets.smallest(subsets.largest(rest, low) | entry.hunks, high)
            without = with_it - entry.hunks
            cost = self.oracle.weigh((without, with_it), 2 * self.threshold) if subsets.works(without) else 0
            if not cost:
                continue
            culprit = None
            if with_it == rest:  # else the hunk that masks it may be among those that had to go
                whole = subsets.without_false_needs(entry.hunks, subsets.smallest(entry.hunks, with_it))
                culprit = confirm(self.oracle, subsets, Accusation((entry.hunks,), whole, cost), SHARE_IN_STEP * cost)
            if culprit:
                self.redundant += [(other, entry.hunks) for other in self._culprits_that_mask((without, with_it), cost)]
            self.ledger.recast(entry, role="culprit" if culprit else "doubtful", size=cost, culprit=culprit)

    def _culprits_that_mask(self, link: Pair, cost: float) -> list[Subset]:
        """The link costs nothing in the whole step, and `cost` once all culprits are gone."""
        culprits = [entry.hunks for entry in self.ledger.having("culprit")]

        def masks(hunks: Subset) -> bool:
            beside = link[0] | hunks, link[1] | hunks
            return all(map(self.subsets.works, beside)) and self.oracle.estimate(beside, cost).size < cost / 2

        return culprits if len(culprits) == 1 else list(filter(masks, culprits))

    def _weigh_beside_the_unblamed(self, reconsidered: Subset) -> None:
        """A culprit was weighed without the hunks that had left the search before it. One of those may mask it."""
        unblamed, blamed = self.ledger.hunks("masked", "doubtful", "unsplit"), self.ledger.hunks("culprit")
        for entry in self.ledger.having("culprit"):
            context = entry.link[0]
            fuller = self.subsets.largest(context | unblamed, context)
            if fuller != context and self.subsets.works(fuller | entry.hunks):
                least = max(self.threshold, SHARE_IN_STEP * entry.size)
                if not self.oracle.weigh((fuller, fuller | entry.hunks), least):
                    self.ledger.recast(entry, role="doubtful")
        if self.ledger.hunks("culprit") != blamed:  # these were blamed for what they cost once all culprits are gone
            for entry in self.ledger.having("culprit"):
                if entry.hunks <= reconsidered:
                    self.ledger.recast(entry, role="doubtful")

    def _measure_remainder(self) -> None:
        if not self.ledger.having("culprit"):
            return
        whole = self.step[0], self.step[1] - self.ledger.hunks("culprit")
        links = self.ledger.unblamed()
        if len(links) > 1 and self.subsets.works(whole[1]):
            links = [whole]
        known = self.ledger.effects.get(links[0]) if len(links) == 1 else None
        remainder = known or self.oracle.settle(links, math.inf)[0]
        self.closing = Closing(self.closing.cancelling_checked, remainder, remainder_is_whole=links == [whole])


def narrowed(oracle: Oracle, subsets: Subsets, strategy: Strategy, step: Pair, least: float) -> Culprit | None:
    """One attempt to find a part of a confirmed step that carries `least`, half of its effect."""
    with suppress(Faded, Broke):
        suspect = strategy.suspect(step, 2 * least, least)
        if suspect.group != hunks_of([step]):
            return confirm(oracle, subsets, strategy.accusation(suspect, floor=step[0]), least)
    return None
