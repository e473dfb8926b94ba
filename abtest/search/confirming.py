"""The one place where hunks are blamed: in the smallest context that shows their cost, and on fresh trials."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from abtest.model import Effect, Subset
from abtest.search.oracle import Oracle, Pair, decide
from abtest.search.subsets import Subsets
from abtest.stats.comparison import LogRatio
from abtest.stats.cost_model import MOST_TRIALS, WARY, Estimate

_NOTHING: Subset = frozenset()


@dataclass(frozen=True)
class Culprit:
    groups: tuple[Subset, ...]  # each confirmed on its own; several make an interaction
    needs: Subset  # to build or run
    given: Subset  # the effect shows only with these, but they are not to blame
    effect: Effect

    @property
    def blamed(self) -> Subset:
        return _NOTHING.union(*self.groups)

    @property
    def whole(self) -> Subset:
        return self.blamed | self.needs | self.given

    @property
    def pair(self) -> Pair:
        """The one whose effect was measured."""
        return self.whole - self.groups[0], self.whole


class ComesApart(Exception):
    """Hunks seemed to work only together, perhaps because a build had failed by chance."""

    def __init__(self, pair: Pair) -> None:
        self.pair = pair


class Confirmation:
    """Of the hunks that `pair` adds, which have been seen to cost there."""

    def __init__(self, oracle: Oracle, subsets: Subsets, pair: Pair, floor: Subset = _NOTHING) -> None:
        """No context is smaller than `floor`."""
        self._oracle = oracle
        self._subsets = subsets
        self._pair = pair
        self._floor = floor
        self._suspect = pair[1] - pair[0]

    def culprit(
        self, least: LogRatio, beside: Sequence[Pair] = (), may_blame: Callable[[Pair], bool] = bool
    ) -> Culprit | None:
        """Each group is held against the same subset without just that group. Raises ComesApart.

        The pairs `beside` may join the trials. A partner is accused only if `may_blame` agrees.
        """
        if not self._subsets.can_try_every_split(self._suspect):
            return None
        whole, partners = self._smallest_context()
        if self._subsets.comes_apart(whole - self._suspect, whole):
            raise ComesApart((whole - self._suspect, whole))
        if not self._subsets.works_when_retried(whole - self._suspect):
            return None
        accused = [self._suspect]
        accused += [
            each for each in partners if self._shares_the_blame(each, whole) and may_blame((whole - each, whole))
        ]
        effects = self._oracle.confirm([(whole - group, whole) for group in accused], least, beside)
        if effects[0] is None:
            return None
        guilty = tuple(group for group, effect in zip(accused, effects, strict=True) if effect)
        named = self._suspect.union(*partners)
        return Culprit(guilty, whole - named, named.difference(*guilty), effects[0])

    def _smallest_context(self) -> tuple[Subset, list[Subset]]:
        """Where the effect goes away as the context shrinks, seek the partner that it has lost."""
        subsets, context = self._subsets, self._pair[1]
        partners: list[Subset] = []
        while True:
            chosen = self._floor.union(self._suspect, *partners)
            whole = subsets.without_false_needs(chosen, subsets.smallest(chosen, context | chosen))
            if whole >= context or not self._has_lost_its_effect(whole):
                return whole, partners
            if not subsets.can_try_every_split(chosen - self._floor):  # too many hunks are to blame for it to help
                return context, [*partners, context - whole]
            # Invariant: the suspect has its effect in `high`, and not in `low`.
            low, high = whole, context | chosen
            while middle := subsets.between(low, high):
                low, high = (low, middle) if self._costs(self._suspect, middle) else (middle, high)
            partners.append(high - low)

    def _costs(self, group: Subset, whole: Subset) -> bool:
        """Whether the group has about the suspect's effect within `whole`."""
        if not self._subsets.works_when_retried(whole - group):
            return False
        # On top of hunks that save or cost, the same seconds were another percentage.
        context = self._oracle.estimate((self._floor, self._pair[0])).size
        expected = self._oracle.estimate(self._pair).size * math.exp(-abs(context))

        def question(found: Estimate) -> bool | None:
            """The search for a partner does not go back on an answer, so it is wary of both."""
            if found.reaches(expected / 2, expected, WARY):
                return True
            is_ruled_out = found.reaches(expected / 2, expected, 1 - WARY) is False
            return False if is_ruled_out or found.trials >= MOST_TRIALS else None

        return decide(self._oracle, [(whole - group, whole)], question)

    def _has_lost_its_effect(self, whole: Subset) -> bool:
        """The suspect's effect may itself have been overrated, so the difference between the two is measured."""
        if self._costs(self._suspect, whole):
            return False
        if not self._subsets.works(whole - self._suspect):
            return True
        expected, difference = self._oracle.estimate(self._pair).size, [self._pair, (whole, whole - self._suspect)]
        return decide(self._oracle, difference, lambda found: found.reaches(expected / 2, expected))

    def _shares_the_blame(self, partner: Subset, whole: Subset) -> bool:
        """One that also costs without the suspect does not. It is searched for in its own right."""
        if not self._subsets.can_try_every_split(partner) or self._subsets.comes_apart(whole - partner, whole):
            return False
        alone = whole - self._suspect
        return self._subsets.works(alone - partner) and self._costs(partner, whole) and not self._costs(partner, alone)
