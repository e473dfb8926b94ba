"""Which subset is tried next. This file finds the hunks that change the cost; it blames none.

A step is kept as a chain of stretches, each from one working subset to a larger one, so their effects add up to the
step's. Any part of a stretch that is likely to cost or to save is cut in two, the largest effect first, until it does
not come apart. That group of hunks then gets a stretch of its own, and the search goes on in the others.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

from abtest.model import Subset
from abtest.search.oracle import Guesser, Pair, hunks_of
from abtest.search.subsets import Subsets, Weights, weight_of
from abtest.stats.comparison import LogRatio
from abtest.stats.cost_model import WARY
from abtest.stats.stopping import SETTLED

# A part that carries less than this share of its stretch's effect is one of many, and is not followed.
_LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Group:
    """Hunks that change the cost, and that no working subset was found to split."""

    stretch: Pair  # its own, in the chain
    seen: Pair  # where its effect was found
    saves: bool

    @property
    def hunks(self) -> Subset:
        return hunks_of([self.stretch])


class Halving:
    def __init__(
        self,
        guesser: Guesser,
        subsets: Subsets,
        step: Pair,
        threshold: LogRatio,
        priors: Weights,
        not_run: Subset = frozenset(),
    ) -> None:
        self._guesser = guesser
        self._subsets = subsets
        self._threshold = threshold
        self._priors = priors
        self.stretches = [step]  # those that belong to no group
        self._parts = [step]  # the pairs within them that have not been cut
        self._hinted: set[Pair] = set()  # parts that there is reason to suspect
        self._idle = subsets.inert | not_run
        self._blocks = [hunks_of([step]) - self._idle]  # hunks that no cut has parted
        self._uncuttable: set[Pair] = set()
        # Where this is finite, savings are sought too, and every part is measured until it would show one so large.
        self.saving_sought: LogRatio = math.inf
        # A stretch is settled by this, which can be larger than the threshold once a culprit is known.
        self.least_that_matters = threshold

    def find(self) -> Group | None:
        """The next group that costs or saves, or None once no part is likely to."""
        while leads := self._leads():
            part, is_sure, sign = leads[0]
            if not is_sure:
                self._guesser.measure([[part] for part, is_sure, _ in leads if not is_sure], "halve")
            elif cuts := self._subsets.cuts(*part, max(2, self._guesser.lanes), self._priors):
                self._parts.remove(part)
                self._add_parts([part[0], *cuts, part[1]])
            else:
                return Group(self._set_aside(part), part, saves=sign < 0)
        return None

    def _leads(self) -> list[tuple[Pair, bool, int]]:
        """The parts that may cost or save, in order of rank. Each comes with whether that is likely, and its sign."""
        leads = []
        for part in dict.fromkeys([*self._parts, *self.stretches]):
            size = self._guesser.estimate(part).size
            signs = (1,) if math.isinf(self.saving_sought) else (1, -1) if size >= 0 else (-1, 1)
            answers = [(answer, sign) for sign in signs if (answer := self._moves(part, sign)) is not False]
            # A stretch that has been cut is still measured while it is in doubt, since its parts are held against it.
            if answers and (part in self._parts or not answers[0][0]):
                leads.append((part, bool(answers[0][0]), answers[0][1]))
        return sorted(leads, key=self._rank)

    def _rank(self, lead: tuple[Pair, bool, int]) -> tuple[bool, bool, LogRatio]:
        """Parts come before whole stretches. Among them the unmeasured come first, and then the largest effects."""
        part, _, sign = lead
        estimate = self._guesser.estimate(part)
        return part in self.stretches, bool(estimate.trials), -sign * estimate.size

    def _moves(self, part: Pair, sign: int) -> bool | None:
        stretch = self._stretch_around(part) or part
        whole = self._guesser.estimate(stretch).times(sign)
        whole_moves = whole.reaches(self._threshold, SETTLED * self.least_that_matters, minor=self.least_that_matters)
        if part == stretch:
            return whole_moves
        least, expected = max(self._threshold, self.saving_sought / 2), self.saving_sought
        if whole_moves:
            least, expected = max(self._threshold, _LEAST_SHARE * whole.size), min(whole.size, expected)
        share = weight_of(hunks_of([part]), self._priors) / weight_of(hunks_of([stretch]), self._priors)
        prior = 1 - WARY if part in self._hinted else min(share, 1 / 2)
        return self._guesser.estimate(part).times(sign).reaches(least, expected, prior)

    def _stretch_around(self, part: Pair) -> Pair | None:
        hunks = hunks_of([part])
        return next(((low, high) for low, high in self.stretches if hunks <= high and hunks.isdisjoint(low)), None)

    def _add_parts(self, chain: list[Subset]) -> None:
        new = [part for part in pairwise(chain) if part[0] != part[1]]
        self._parts = list(dict.fromkeys([*self._parts, *new]))
        for hunks in (high - low for low, high in new):
            self._blocks = [side for block in self._blocks for side in (block & hunks, block - hunks) if len(side) > 1]

    def _set_aside(self, part: Pair) -> Pair:
        """Its hunks go on top of as much of their stretch as works without them. Those that need them come above."""
        low, high = around = self._stretch_around(part) or part
        own = self._on_top(hunks_of([part]), around, part[0] if low <= part[0] <= high else low)
        self.stretches.remove(around)
        self._reopen([(low, own[0]), (own[1], high)])
        return own

    def _on_top(self, hunks: Subset, stretch: Pair, working: Subset) -> Pair:
        self._subsets.prepare([stretch[1] - hunks, hunks])
        rest = self._subsets.largest(stretch[1] - hunks, working)
        return rest, self._subsets.smallest(rest | hunks, stretch[1])

    def _reopen(self, stretches: list[Pair]) -> None:
        self.stretches += [(low, high) for low, high in stretches if low != high]
        self._parts = list(filter(self._stretch_around, self._parts))
        for stretch in stretches:
            self._add_parts(list(stretch))

    def put_back(self, group: Group, part: Pair) -> None:
        """It has come apart after all, within `part`."""
        self._reopen([group.stretch])
        self._add_parts(list(part))

    def start_over_without(self, broken: Subset) -> None:
        self._parts = [part for part in dict.fromkeys([*self._parts, *self.stretches]) if broken not in part]

    def look_at(self, hunks: Subset) -> None:
        """There is reason to think that these change the cost."""
        for low, high in self.stretches:
            if among := hunks & (high - low):
                part = self._on_top(among, (low, high), low)
                self._hinted.add(part)
                self._add_parts(list(part))

    def look_inside(self, risk: float, is_thorough: bool) -> bool:
        """A stretch that adds up to nothing may hold a cost and a saving. Cut one so as to part as many pairs of its
        hunks as possible. False once two such hunks would be left together with no more than this probability.

        Unless it is thorough, it trusts the priors, and gives up on a large stretch whose cut does not build.
        """
        for low, high in self.stretches:
            parted = self.share_parted((low, high))
            # Priors average 1. Both hunks would have to run, which is the less likely the less they weigh.
            weight = 1 if is_thorough else min(1, weight_of(high - low, self._priors) / len(high - low))
            if (1 - parted) * weight**2 > risk and (low, high) not in self._uncuttable:
                blocks = [block & (high - low) for block in self._blocks]
                halves = [unit for block in blocks for unit in self._subsets.half(low, block, self._priors) & block]
                if middle := self._subsets.parting(low, high, halves, is_thorough):
                    self._add_parts([low, middle, high])
                if self.share_parted((low, high)) == parted:
                    self._uncuttable.add((low, high))
                return True
        return False

    def share_parted(self, stretch: Pair) -> float:
        hunks = hunks_of([stretch]) - self._idle
        together = sum(math.comb(len(block & hunks), 2) for block in self._blocks)
        return 1 - together / max(1, math.comb(len(hunks), 2))

    def largest_unseen(self) -> LogRatio:
        """What any part that was not followed may cost or save."""
        estimates = map(self._guesser.estimate, self._parts)
        return max((abs(estimate.size) + estimate.margin() for estimate in estimates), default=0)

    def suspects(self, stretch: Pair) -> Subset:
        """The hunks of its parts that may still cost."""
        inside = [part for part in self._parts if self._stretch_around(part) == stretch]
        return hunks_of(part for part in inside if self._moves(part, 1) is not False)
