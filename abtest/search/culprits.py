"""The definition of a culprit, by which every group that costs is judged. docs/method.md states it in words.

1. The step is faster without the group, by the threshold. Other culprits may have to go first, since they can cause
   the same slowdown. No other hunk may go, except those that do not work without the group or without such a culprit.
2. No saving takes that cost back.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

from abtest.model import Subset
from abtest.search.halving import Group
from abtest.search.oracle import Guesser, Pair, decide, hunks_of, nearest_zero
from abtest.search.subsets import Subsets
from abtest.stats.comparison import LogRatio
from abtest.stats.cost_model import WARY, Estimate
from abtest.stats.stopping import SETTLED

# Hunks that save only together cast doubt on a cost of up to so many times what they save.
_COMPARABLE = 4


@dataclass(frozen=True)
class Ruling:
    """On a group that meets the first condition."""

    costs_in: Pair
    moved_from: Subset  # these take its cost back, and the text or the build shows that they belong to it
    matched_by: Subset  # these save just as much, which may be chance
    doubted_by: Subset  # these save and do not come apart, so it cannot be told whether they take its cost back
    same_cause: list[Subset]  # culprits that cause its slowdown without it too


class Judge:
    def __init__(self, guesser: Guesser, subsets: Subsets, step: Pair, threshold: LogRatio, blur: LogRatio) -> None:
        """`blur` is an error of each pair that no trials remove, such as that of a rounded metric."""
        self._blur = blur
        self._guesser = guesser
        self._subsets = subsets
        self._step = step
        self._threshold = threshold
        self._pair_without = cache(self._find_pair_without)

    def rulings(self, groups: list[Group]) -> dict[Group, Ruling]:
        """Each group may count on the absence of the others, so all are judged again whenever one drops out."""
        standing = [group for group in groups if not group.saves]
        while True:
            pairs = {group: pair for group in standing if (pair := self._where_it_costs(group, standing))}
            if len(pairs) == len(standing):
                break
            standing = list(pairs)
        savings = [group for group in groups if group.saves and pairs and self._moves(group, group.stretch)]
        moved_from = {group: self._moved_from(group, pair, savings) for group, pair in pairs.items()}
        explained = [self._subsets.sources_of(group.hunks) & hunks for group, hunks in moved_from.items()]
        spare = [saving for saving in savings if not any(saving.hunks <= hunks for hunks in explained)]
        matches = self._matches({group: pair for group, pair in pairs.items() if not moved_from[group]}, spare)
        return {
            group: Ruling(
                pair,
                moved_from[group],
                matches.get(group, frozenset()),
                self._doubted_by(pair, [] if moved_from[group] else spare),
                self._same_cause(group, pair, standing),
            )
            for group, pair in pairs.items()
        }

    def costs_in_the_step(self, seen: Pair) -> bool:
        """The first condition, for hunks that have been seen to cost only beside a culprit."""
        partner = Group(seen, seen, saves=False)
        pair = self._pair_without(partner, frozenset())
        return pair is not None and self._moves(partner, pair)

    def _where_it_costs(self, group: Group, standing: list[Group]) -> Pair | None:
        others = hunks_of(other.stretch for other in standing) - group.hunks
        if self._step[1] - group.stretch[1] <= others and self._moves(group, group.stretch):  # this needs no build
            return group.stretch
        pairs = (self._pair_without(group, gone) for gone in (frozenset(), others))
        found = next((pair for pair in pairs if pair and self._moves(group, pair)), None)
        return found or self._behind_a_needed_culprit(group, others)

    def _behind_a_needed_culprit(self, group: Group, others: Subset) -> Pair | None:
        """Hunks may need another culprit, as the removal of a function needs that of its call. They go with it, if it
        hides the group's cost without them too. Else it is they that switch the cost off.
        """
        kept = self._pair_without(group, others)
        if not kept or not (needed := kept[0] & others):
            return None
        without = self._subsets.largest(kept[0] - needed, self._step[0])
        alone, beside = ((context, context | group.hunks) for context in (without, without | needed))
        can_be_built = all(map(self._subsets.works_when_retried, (*alone, *beside)))
        return alone if can_be_built and self._moves(group, alone) and not self._moves(group, beside) else None

    def _find_pair_without(self, group: Group, others: Subset) -> Pair | None:
        """The step without the group, and with it. Each lacks as many of `others` as it can."""
        without = self._subsets.largest(self._step[1] - group.hunks, group.stretch[0])
        fewer = without - others
        without = fewer if self._subsets.works_when_retried(fewer) else self._subsets.smallest(fewer, without)
        return (without, without | group.hunks) if self._subsets.works_when_retried(without | group.hunks) else None

    def _moves(self, group: Group, pair: Pair) -> bool:
        """Whether the pair shows the group's effect, which is to cost or to save."""
        expected = max(abs(self._guesser.estimate(group.seen).size), SETTLED * self._threshold) / 2
        sign, prior = (-1, 1 - WARY) if group.saves else (1, WARY)

        def question(found: Estimate) -> bool | None:
            """One stall of the machine can spoil a trial, so no ruling rests on one alone."""
            return found.times(sign).reaches(self._threshold, expected, prior) if round(found.trials, 1) >= 2 else None

        return decide(self._guesser, [pair], question)

    def _same_cause(self, group: Group, pair: Pair, standing: list[Group]) -> list[Subset]:
        """It costs only once other culprits are gone. Those that undo that, each by itself, cause the same slowdown."""
        in_whole_step = pair != group.stretch and self._pair_without(group, frozenset())
        if not in_whole_step or self._moves(group, in_whole_step):
            return []
        besides = {other.hunks: (pair[0] | other.hunks, pair[1] | other.hunks) for other in standing if other != group}
        return [
            hunks
            for hunks, beside in besides.items()
            if all(map(self._subsets.works, beside)) and not self._moves(group, beside)
        ]

    def _moved_from(self, group: Group, pair: Pair, savings: list[Group]) -> Subset:
        """Savings that belong to the group take its cost back if they are at least as large."""
        sources = self._subsets.sources_of(group.hunks)
        own = [saving for saving in savings if saving.hunks & sources or self._needs(saving, group, pair)]
        stretches = [saving.stretch for saving in own]
        return hunks_of(stretches) if own and not self._is_left_over([pair, *stretches], 1) else frozenset()

    def _matches(self, costs: dict[Group, Pair], savings: list[Group]) -> dict[Group, Subset]:
        """Other savings must be equal to a cost. Work can be split or joined as it moves, so sums count too."""
        matches: dict[Group, Subset] = dict.fromkeys(costs, frozenset())
        for costly, saving in product(_choices(list(costs)), _choices(savings)):
            # Several hunks that cost only together may have a saving of their own among them.
            is_vague = len(costly) == 1 and len(costly[0].hunks) > 1
            pairs = [*(costs[group] for group in costly), *(group.stretch for group in saving)]
            if not any(self._is_left_over(pairs, sign) for sign in ((1,) if is_vague else (1, -1))):
                for group in costly:
                    matches[group] |= hunks_of(each.stretch for each in saving)
        return matches

    def _doubted_by(self, pair: Pair, savings: list[Group]) -> Subset:
        """Several hunks that save only together may take a cost back in full, and have a cost of their own besides."""
        least = self._guesser.estimate(pair).size / _COMPARABLE
        stretches = [each.stretch for each in savings if len(each.hunks) > 1]
        return hunks_of(stretch for stretch in stretches if -self._guesser.estimate(stretch).size > least)

    def _needs(self, saving: Group, group: Group, pair: Pair) -> bool:
        if saving.hunks <= pair[0] or not group.hunks <= saving.stretch[0]:
            return False
        before, after = (subset - group.hunks for subset in saving.stretch)
        return not (self._subsets.works(before) and self._subsets.works_when_retried(after))

    def _is_left_over(self, pairs: list[Pair], sign: int) -> bool:
        """Whether costs and savings add up to more than the threshold, in the direction of `sign`."""
        least = self._threshold + len(pairs) * self._blur
        expected = least + (SETTLED - 1) * self._threshold
        return decide(
            self._guesser,
            pairs,
            lambda _: nearest_zero(self._guesser, pairs).times(sign).reaches(least, expected, WARY),
        )


def _choices(groups: list[Group]) -> list[tuple[Group, ...]]:
    """Each by itself, each two, and all of them."""
    return [chosen for count in sorted({1, 2, max(1, len(groups))}) for chosen in combinations(groups, count)]
