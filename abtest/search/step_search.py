"""The search of one step: find the hunks that change its cost, judge them, confirm them, and measure what remains."""

import math
from dataclasses import dataclass
from functools import cached_property

from abtest.model import Effect, Subset
from abtest.search.confirming import ComesApart, Confirmation, Culprit
from abtest.search.culprits import Judge, Ruling
from abtest.search.halving import Group, Halving
from abtest.search.oracle import Broke, Oracle, Pair, hunks_of, nearest_zero
from abtest.search.subsets import Subsets, Weights
from abtest.stats.comparison import LogRatio
from abtest.stats.cost_model import LIKELY, WARY
from abtest.stats.stopping import SETTLED, is_settled

_NOTHING: Subset = frozenset()
# A search that rests on a finding seeks further costs down to this share of it.
_BESIDE_A_FINDING = 1 / 4


@dataclass(frozen=True)
class Brief:
    """What is asked of a search."""

    step: Pair
    effect: Effect | None  # None if the step as a whole has not moved the way sought
    threshold: LogRatio
    priors: Weights
    seeks_hidden: bool = False  # costs count even where savings hide them
    may_have_saved: bool = True  # False if a profile shows that no function has become faster
    blur: LogRatio = 0  # the error of any pair that comes from a rounded metric, or from builds that do not repeat
    rests_on_a_finding: bool = False  # ruling out a far smaller cost beside a culprit is not worth the trials
    not_run: Subset = _NOTHING  # no cost and saving that cancel are sought among these


@dataclass(frozen=True)
class Conclusion:
    """What can be said of a step, wherever its search has stopped."""

    culprits: list[Culprit]
    hidden: list[Culprit]  # they are still in the remainder, with the savings that hide them
    remainder: Effect | None  # the step without the culprits; None if it has not moved
    suspects: Subset
    thin: Pair | None  # a stretch whose effect is real, and fades as it is halved
    cancelling: Subset  # some of these take back what the others cost
    moved: list[tuple[Subset, Subset]]  # hunks that cost, and those that no longer do that work
    redundant: Subset  # culprits of which some cause the slowdown without the others
    balanced: bool  # the culprits and the remainder add up to the step
    would_see: LogRatio | None  # a further cost of this size, beside one saving; None if the search was cut short
    chance: float  # of seeing that


class StepSearch:
    def __init__(self, oracle: Oracle, subsets: Subsets, brief: Brief) -> None:
        self.brief = brief
        self._oracle = oracle
        self._subsets = subsets
        self._halving = Halving(oracle, subsets, brief.step, brief.threshold, brief.priors, brief.not_run)
        self._judge = Judge(oracle, subsets, brief.step, brief.threshold, brief.blur)
        self._groups: list[Group] = []
        self._judged: list[Group] = []
        self._rulings: dict[Group, Ruling] = {}
        self._confirmed: dict[Group, Culprit | None] = {}
        self._came_apart: set[Subset] = set()
        self._is_exhausted = False  # no part is left that may cost or save

    def run(self) -> None:
        while True:
            try:
                if not self._advance():
                    return
            except Broke as broke:
                chain = [*self._halving.stretches, *(group.stretch for group in self._groups)]
                if not self._subsets.works(broke.subset) or any(broke.subset in stretch for stretch in chain):
                    return
                self._subsets.broke(broke.subset, broke.in_trials)
                self._halving.start_over_without(broke.subset)

    def _advance(self) -> bool:
        """All guesses are made anew each time, so later trials put an earlier mistake right."""
        brief, self._is_exhausted = self.brief, False
        costs = [self._cost(group) for group in self._rulings]
        if brief.seeks_hidden:
            costs.append(SETTLED * brief.threshold)
        self._halving.saving_sought = min(costs, default=math.inf)
        self._halving.least_that_matters = self._least_that_matters()
        if group := self._halving.find():
            self._groups.append(group)
            self._halving.look_at(_NOTHING if group.saves else self._subsets.sources_of(group.hunks))
        self._is_exhausted, before = not group, self._rulings.keys()
        self._rulings, self._judged = self._judge.rulings(self._groups), list(self._groups)
        risk = 1 - LIKELY if brief.seeks_hidden else WARY if costs and brief.may_have_saved else 1
        return bool(
            self._confirm_one()
            or group
            or self._rulings.keys() - before
            or self._halving.look_inside(risk, is_thorough=brief.seeks_hidden)
            or self._measure_remainder()
            or self._measure_balance()
        )

    def _cost(self, group: Group) -> LogRatio:
        return self._oracle.estimate(self._rulings[group].costs_in).size

    def _least_that_matters(self) -> LogRatio:
        """The threshold by which the rest of the step is settled."""
        found = map(self._cost, self._blamed()) if self.brief.rests_on_a_finding else ()
        return max([self.brief.threshold, *(_BESIDE_A_FINDING * cost / SETTLED for cost in found)])

    def _is_settled(self, remainder: Effect) -> bool:
        return is_settled(remainder, self._oracle.sign, self._least_that_matters())

    def _is_accused(self, group: Group) -> bool:
        ruling = self._rulings[group]
        return not ruling.moved_from and (self.brief.seeks_hidden or not (ruling.matched_by or ruling.doubted_by))

    def _may_be_taken_back(self, group: Group) -> bool:
        """By a saving that has not been found and judged."""
        if self.brief.seeks_hidden and not self._subsets.sources_of(group.hunks) and self._is_exhausted:
            return False
        gains = [self._oracle.estimate(stretch).times(-1) for stretch in self._halving.stretches]
        is_unjudged = any(other.saves for other in self._groups if other not in self._judged)
        is_unexplored = not self._is_exhausted and any(gain.reaches(self.brief.threshold) for gain in gains)
        return is_unjudged or is_unexplored or any(gain.size >= self._cost(group) / 2 for gain in gains)

    def _confirm_one(self) -> bool:
        for group in filter(self._is_accused, self._rulings):
            if group in self._confirmed or self._may_be_taken_back(group):
                continue
            rest = self.brief.step[0], group.stretch[0]
            may_remain = self.brief.effect and not self._oracle.estimate(rest).reaches(self.brief.threshold)
            confirmation = Confirmation(self._oracle, self._subsets, self._rulings[group].costs_in)
            try:
                self._confirmed[group] = confirmation.culprit(
                    self.brief.threshold, [rest] if may_remain else [], self._judge.costs_in_the_step
                )
            except ComesApart as apart:
                self._confirmed[group] = None
                if group.hunks not in self._came_apart:
                    self._came_apart.add(group.hunks)
                    self._groups.remove(group)
                    del self._rulings[group], self._confirmed[group]
                    self._halving.put_back(group, apart.pair)
            return True
        return False

    def _blamed(self) -> dict[Group, Culprit]:
        accused = [g for g in self._rulings if self._is_accused(g) and not self._may_be_taken_back(g)]
        return {group: culprit for group in accused if (culprit := self._confirmed.get(group))}

    def _is_hidden(self, group: Group) -> bool:
        return self.brief.effect is None or bool(self._rulings[group].matched_by or self._rulings[group].doubted_by)

    def _remainder(self, may_build: bool) -> list[Pair]:
        """The step without its culprits if that works, or else the stretches between them."""
        culprits = [group.stretch for group in self._blamed() if not self._is_hidden(group)]
        low, high = self.brief.step
        rest = high - hunks_of(culprits)
        if self._subsets.works(rest) if may_build else self._subsets.known.get(rest):
            return [(low, rest)]
        ends = [low, *(end for stretch in sorted(culprits, key=lambda pair: len(pair[0])) for end in stretch), high]
        return [(first, last) for first, last in zip(ends[::2], ends[1::2], strict=True) if first != last]

    def _measure_remainder(self) -> bool:
        pairs = self._remainder(may_build=True)
        if pairs == [self.brief.step] or (
            self.brief.rests_on_a_finding and self._is_settled(self._oracle.effect(pairs))
        ):
            return False
        return self._oracle.settle(pairs)

    def _imbalances(self, remainder: list[Pair]) -> dict[tuple[Pair, ...], bool | None]:
        """Whether the step differs from the sum of its remainder and its findings, as each was confirmed.

        The costs of redundant culprits overlap, so there is a further sum for each that may stand for all of them.
        """
        step, threshold, redundant = self.brief.step, self.brief.threshold, self._redundant()
        found = [culprit for group, culprit in self._blamed().items() if not self._is_hidden(group)]
        independent = [culprit for culprit in found if not culprit.blamed <= redundant]
        answers = {}
        for culprits in [found, *([*independent, each] for each in found if each not in independent)] if found else []:
            parts = [*remainder, *(culprit.pair for culprit in culprits)]
            pairs = (step, *((high, low) for low, high in parts))
            gap = nearest_zero(self._oracle, pairs)
            least = threshold + len(pairs) * self.brief.blur
            expected = max(SETTLED * least, self._oracle.estimate(step).size / 2)
            answers[pairs] = gap.unsigned.reaches(least, expected, minor=self._least_that_matters())
        return answers

    def _measure_balance(self) -> bool:
        answers = self._imbalances(self._remainder(may_build=False))
        if False in answers.values() or None not in answers.values():
            return False
        self._oracle.measure([next(pairs for pairs, answer in answers.items() if answer is None)], "weigh")
        return True

    def _redundant(self) -> Subset:
        blamed = {group.hunks: self._rulings[group].same_cause for group in self._blamed()}
        return _NOTHING.union(*(hunks | other for hunks in blamed for other in blamed[hunks] if other in blamed))

    @cached_property
    def conclusion(self) -> Conclusion:
        """It is drawn once, after `run` has ended in any way, so that later trials of the scenario do not alter it."""
        blamed, rulings = self._blamed(), self._rulings
        pairs, remainder = self._remainder(may_build=False), self.brief.effect
        if remainder and pairs != [self.brief.step]:
            remainder = self._oracle.effect(pairs)
        # While the search goes on, a group may seem free only because another culprit is yet to be found.
        cleared = self._judged if self._is_exhausted else rulings
        accused = [group for group in self._groups if not group.saves and group not in cleared]
        suspects = hunks_of(group.stretch for group in (*accused, *filter(self._is_accused, rulings)))
        thin = None
        for stretch in self._halving.stretches:
            suspects |= self._halving.suspects(stretch)
            if self._is_exhausted and self._oracle.estimate(stretch).reaches(self.brief.threshold):
                thin = stretch
        cancelled = [group for group in rulings if not self._is_accused(group)]
        suspects = suspects.union(*(g.hunks | rulings[g].doubted_by for g in cancelled if rulings[g].doubted_by))
        named = _NOTHING.union(*(culprit.blamed for culprit in blamed.values()))
        if not (suspects - named or thin or remainder is None or self._is_settled(remainder)):
            suspects = hunks_of(group.stretch for group in cancelled) or hunks_of([self.brief.step])
        imbalances = self._imbalances(pairs).values()
        if not (balanced := not imbalances or not all(imbalances)):  # some hunks change what others cost, and any may
            suspects = hunks_of([self.brief.step])
        return Conclusion(
            [culprit for group, culprit in blamed.items() if not self._is_hidden(group)],
            [culprit for group, culprit in blamed.items() if self._is_hidden(group)],
            remainder,
            suspects - named or (_NOTHING if balanced else named),
            thin,
            _NOTHING.union(*(g.hunks | rulings[g].moved_from | rulings[g].matched_by for g in cancelled)),
            [(group.hunks, rulings[group].moved_from) for group in rulings if rulings[group].moved_from],
            self._redundant(),
            balanced,
            max(self.brief.threshold, self._halving.largest_unseen()) if self._is_exhausted else None,
            min(map(self._halving.share_parted, self._halving.stretches), default=1) if self._is_exhausted else 0,
        )


def narrowed(oracle: Oracle, subsets: Subsets, step: Pair, least: LogRatio) -> Culprit | None:
    """One attempt to find a part of a confirmed step that carries `least`."""
    try:
        group = Halving(oracle, subsets, step, least, priors={}).find()
        if group is None or group.seen == step:
            return None
        return Confirmation(oracle, subsets, group.seen, floor=step[0]).culprit(least)
    except (Broke, ComesApart):
        return None
