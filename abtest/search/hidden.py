"""Find slowdowns inside a step whose total does not show them.

Savings that show in the total are found and set aside. What then adds up to nothing is cut in two, again and again:
each random cut parts a cost from its saving every second time.
"""

import math
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from abtest.model import Effect, Subset
from abtest.search import cancelling
from abtest.search.conclusion import Conclusion
from abtest.search.confirming import Culprit, confirm
from abtest.search.oracle import Broke, Oracle, Pair
from abtest.search.step_search import LEAST_SHARE, SHARE_IN_STEP
from abtest.search.strategy import Faded, Strategy, Suspect
from abtest.search.subsets import Subsets, Weights
from abtest.stats.comparison import points

_CUTS = 6
_MOST_SET_ASIDE = 12
_MOST_FAILURES = 3
_NOTHING: Subset = frozenset()


class HiddenSearch:
    def __init__(
        self,
        oracle: Oracle,
        subsets: Subsets,
        strategy: Strategy,
        step: Pair,
        threshold: float,
        likely: Weights,
        seed: int,
    ) -> None:
        """`likely` weighs the hunks of functions that were seen to slow down."""
        self.oracle = oracle
        self.subsets = subsets
        self.strategy = strategy
        self.step = step
        self.threshold = points(threshold)
        self.likely = likely
        self.rng = random.Random(seed)
        self.low = step[0]  # with all that has been set aside
        self.culprits: list[Culprit] = []
        self.moved: list[Pair] = []  # hunks that cost, and those that save it
        self.suspects = _NOTHING  # of searches that have failed since the last one that did not
        self.doubtful = _NOTHING
        self.would_see: float | None = None  # in points
        self.chance = 0.0

    def conclusion(self) -> Conclusion:
        blamed = _NOTHING.union(*(culprit.blamed for culprit in self.culprits))
        return Conclusion(self.culprits, None, (self.suspects | self.doubtful) - blamed, _NOTHING, None)

    def run(self, known: Subset = _NOTHING) -> None:
        """`known` are culprits already."""
        with suppress(Broke):
            self._set_aside(known)
            for _ in range(_MOST_SET_ASIDE):
                if not self._find_one():
                    return

    def _find_one(self) -> bool:
        """False once nothing more shows."""
        low, high = self.low, self.step[1]
        if low == high:
            self.would_see, self.chance = self.threshold, 1.0
            return False
        whole, size = self.oracle.settle([(low, high)], math.inf)
        if size and self._search((low, high), size):
            return True
        largest, cuts, failures = 0.0, 0, 0
        for middle, is_random in self._cuts(low, high):
            effect, part = self.oracle.settle([(low, middle)], math.inf)
            link = (low, middle)
            if part < size:  # this side saves more than the whole does
                link = (middle, high)
                effect, part = self.oracle.settle([link], math.inf)
            if part > 0 and self._search(link, part):
                return True
            failures += part > 0
            if failures == _MOST_FAILURES:
                return False
            largest = max(largest, _farthest(effect))
            cuts += is_random and part <= 0  # a cut whose search has failed rules nothing out
        if cuts or len(high - low) == 1:
            self.would_see = max(self.threshold, largest + max(0, points(whole.high)) if cuts else points(whole.high))
            self.chance = 1.0 if len(high - low) <= 2 else 1 - 0.5**cuts
        return False

    def _cuts(self, low: Subset, high: Subset) -> Iterator[tuple[Subset, bool]]:
        """Each with whether it was drawn at random."""
        hunks = self.subsets.ordered(high - low)
        seen: set[Subset] = set()
        if self.likely and len(hunks) > 1 and (middle := self.subsets.between(low, high, self.likely)):
            seen.add(middle)
            yield middle, len(hunks) == 2  # two hunks have only one cut
        for _ in range(_CUTS if len(hunks) > 1 else 0):
            # The heaviest half is taken, so weights that are all but equal draw one at random.
            middle = self.subsets.between(low, high, {unit: 1 + self.rng.random() / 1000 for unit in hunks})
            if middle is None:
                return
            if seen.isdisjoint([middle, low | (high - middle)]):
                seen.add(middle)
                yield middle, True

    def _search(self, link: Pair, size: float) -> bool:
        """Whether a group of its hunks, which costs or saves, has been set aside."""
        least = max(self.threshold, LEAST_SHARE * abs(size))
        try:
            suspect = self.strategy.suspect(link, size, least)
        except Faded:
            self.oracle.start_over()
            self.suspects |= link[1] - link[0] if size > 0 else _NOTHING
            return False
        settled = suspect.group if size < 0 else self._judge(suspect, least)
        if settled:
            self.suspects = _NOTHING
            self._set_aside(settled)
        else:
            self.oracle.start_over()
            self.suspects |= suspect.group
        return bool(settled)

    def _judge(self, suspect: Suspect, least: float) -> Subset:
        """Returns the hunks that need no more search."""
        subsets, group, (low, high) = self.subsets, suspect.group, self.step
        enough = max(self.threshold, SHARE_IN_STEP * suspect.size)
        if sources := cancelling.sources_of(subsets, group) & (high - low):  # the text shows that its code has moved
            rest = subsets.largest(high - group - sources, low)
            if not subsets.works(rest | group | sources):
                return self._doubt(group)
            if not self.oracle.weigh((rest, rest | group | sources), enough):
                self.moved.append((group, sources))
                return group | sources
        # What the step would gain without it. Hunks that need it have to go too, and may take its cost with them.
        without = subsets.largest(high - group, low)
        needing = high - without - group
        if not self.oracle.weigh((without, high), enough):
            if not needing:
                return _NOTHING if group.isdisjoint(self.suspects) else group  # twice now, it cost only out of the step
            self.moved.append((group, needing))
            return group | needing
        if needing and (
            not subsets.works(high - needing) or self.oracle.settle([(high - needing, high)], enough)[1] < 0
        ):
            return self._doubt(group)
        if needing and not self.oracle.weigh((without, high - needing), enough):
            return group  # the cost was theirs, and they are searched next
        if not subsets.can_try_every_split(group):
            return _NOTHING
        # On top of savings the same seconds were a larger share. That makes no saving its partner.
        modest = replace(suspect, size=min(suspect.size, max(2 * self.threshold, enough)))
        culprit = confirm(self.oracle, subsets, self.strategy.accusation(modest, floor=_NOTHING), least)
        self.culprits += [culprit] if culprit else []
        return group if culprit else _NOTHING

    def _doubt(self, group: Subset) -> Subset:
        """It costs, but other hunks may only have handed that work over, and they cannot be measured apart."""
        self.doubtful |= group
        return group

    def _set_aside(self, hunks: Subset) -> None:
        """All that follows is measured on top of them."""
        if hunks:
            self.low = self.subsets.smallest(self.low | hunks, self.step[1])


def _farthest(effect: Effect) -> float:
    return max(abs(points(effect.low)), abs(points(effect.high)))
