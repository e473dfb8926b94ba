"""Find the hunks of one step that carry its effect. Guesses are cheap; only confirmation blames."""

import math
from contextlib import suppress
from dataclasses import dataclass, field

from abtest.model import Effect, Subset
from abtest.search.oracle import Broke, Oracle
from abtest.search.subsets import Subsets

_ATTEMPTS = 3
# A hunk that carries less than this share of what is left is one of many, not a culprit.
_LEAST_SHARE = 0.1
# More hunks than this that will not come apart are suspects: too few of their splits were tried.
_MOST_INSEPARABLE = 12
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


@dataclass
class Outcome:
    """Kept up to date, so that it can be reported whenever the search is cut short."""

    rest: Subset  # the step's end, less the culprits
    culprits: list[Culprit] = field(default_factory=list)
    remainder: Effect | None = None
    suspects: Subset = _NOTHING
    thin: bool = False  # the remainder is real, and fades as it is halved


class _Faded(Exception):
    pass


class Hunt:
    def __init__(
        self,
        oracle: Oracle,
        subsets: Subsets,
        low: Subset,
        high: Subset,
        threshold: float,
        least_share: float = _LEAST_SHARE,
    ) -> None:
        self.least_share = least_share
        self.oracle = oracle
        self.subsets = subsets
        self.low = low
        self.threshold = 100 * math.log1p(threshold / 100)
        self.outcome = Outcome(rest=high, suspects=high - low)
        self.offset: list[tuple[Subset, Subset]] = []  # groups, each with the hunks that its code came from
        subsets.known.update({low: True, high: True})

    def run(self, size: float, inert: Subset = _NOTHING, floor: Subset = _NOTHING, narrowing: bool = False) -> None:
        """`size` is the step's. Partners are sought down to `floor`, which must work.

        When `narrowing`, the whole is confirmed already, and one attempt is made to find a part of it.
        """
        outcome = self.outcome
        failures = faded = 0
        while size and failures < (1 if narrowing else _ATTEMPTS):
            # Documentation and tests come under suspicion only when the code has been searched in vain.
            code = outcome.rest - (inert - self.low)
            high = code if not failures and code != self.low and self.subsets.works(code) else outcome.rest
            try:
                progress = self._attempt(high, size, floor, narrowing)
                if progress and narrowing:
                    return
                if progress:
                    size = self._remainder()
                    failures = faded = 0
                    continue
            except _Faded:
                faded += 1
            except Broke as broke:
                self.subsets.known[broke.subset] = False
            failures += 1
            self.oracle.start_over()
        outcome.thin = bool(size) and faded >= 2
        if outcome.thin or not size:
            outcome.suspects = _NOTHING
        if not size:
            with suppress(Broke):
                self._reconsider()

    def _remainder(self) -> float:
        self.outcome.suspects = self.outcome.rest - self.low
        self.outcome.remainder = None
        self.outcome.remainder, size = self.oracle.settle((self.low, self.outcome.rest))
        return size

    def _attempt(self, high: Subset, total: float, floor: Subset, narrowing: bool) -> bool:
        """Returns whether some hunks were taken out."""
        outcome, subsets = self.outcome, self.subsets
        least = max(self.threshold, self.least_share * total)
        context, group, size = self._halve(high, total, least)
        if size < least and group != high - self.low:
            raise _Faded
        if len(group) > _MOST_INSEPARABLE or (narrowing and group == high - self.low):
            return False
        groups, whole = self._company(group, context, size, floor)
        own = _NOTHING.union(*groups) - self.low
        # Slow by itself is not enough: another hunk may undo it, as when work moves from there to here.
        sources = _NOTHING.union(*(subsets.moved_from.get(unit, ()) for unit in group)) - self.low
        rest = subsets.largest(outcome.rest - group - sources, context if sources.isdisjoint(context) else self.low)
        expected = min(size, total)
        if rest != self.low and self.oracle.estimate((rest, outcome.rest), expected) < expected / 4:
            self.offset.append((group, sources))
            outcome.rest = rest
            return True
        culprit = self._confirmed(groups, whole, size, least)
        if culprit is None:
            outcome.suspects = own
            return False
        outcome.culprits.append(culprit)
        outcome.rest = rest
        return True

    def _halve(self, high: Subset, size: float, least: float) -> tuple[Subset, Subset, float]:
        """Invariant: both ends work, and the step from `low` to `high` has about `size`."""
        low = self.low
        while len(high - low) > 1:
            self.outcome.suspects = high - low
            middle = self.subsets.between(low, high)
            if middle is None:
                break
            first, second = self.oracle.split(low, middle, high, size)
            low, high, size = (low, middle, first) if first >= second else (middle, high, second)
            if size < 0.7 * least:
                raise _Faded
        self.outcome.suspects = high - low
        return low, high - low, size

    def _company(self, group: Subset, context: Subset, size: float, floor: Subset) -> tuple[list[Subset], Subset]:
        """The group and its partners, and the smallest working subset that shows their effect."""
        groups = [group]
        while True:
            chosen = floor.union(*groups)
            whole = self.subsets.smallest(chosen, context | chosen)
            if whole >= context or self._shows(group, whole, size) or len(groups) == 4:
                return groups, whole
            # Invariant: the group has its effect on top of `high`, and not on top of `low`.
            low, high = whole, context | chosen
            while len(high - low) > 1 and (middle := self.subsets.between(low, high)):
                low, high = (low, middle) if self._shows(group, middle, size) else (middle, high)
            groups.append(high - low)
            context = high - group

    def _shows(self, group: Subset, whole: Subset, size: float) -> bool:
        without = whole - group
        return self.subsets.works(without) and self.oracle.estimate((without, whole), size) > size / 2

    def _confirmed(self, groups: list[Subset], whole: Subset, size: float, least: float) -> Culprit | None:
        """Each group is held against the same subset without just that group."""
        if not self.subsets.works(whole - groups[0]):
            return None
        partners = [
            group for group in groups[1:] if len(group) <= _MOST_INSEPARABLE and self._shows(group, whole, size)
        ]
        accused = [groups[0], *partners]
        effects = self.oracle.confirm([(whole - group, whole) for group in accused], least)
        if effects[0] is None:
            return None
        guilty = tuple(group for group, effect in zip(accused, effects, strict=True) if effect)
        named = _NOTHING.union(*groups)
        return Culprit(guilty, whole - named, named.difference(*guilty), effects[0])

    def _reconsider(self) -> None:
        """Of two hunks that each suffice, taking out the first changes nothing while the second is there."""
        outcome = self.outcome
        for group, sources in self.offset if outcome.culprits else []:
            whole = outcome.rest | group | sources
            least = max(self.threshold, 100 * math.log1p(abs(outcome.culprits[-1].effect.percent) / 100) / 4)
            if self.subsets.works(whole) and self.oracle.estimate((outcome.rest, whole), 2 * least) > least:
                culprit = self._confirmed([group], self.subsets.smallest(group, whole), 2 * least, least)
                outcome.culprits += [culprit] if culprit else []
