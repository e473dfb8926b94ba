"""Which hunks need which others: what the text requires, what identifiers suggest, and what failures have taught."""

from collections import defaultdict
from collections.abc import Iterable, Set

from abtest.hunk_ids import HunkId
from abtest.model import Relations, Subset

# A name that more hunks mention than this points at none of them.
_RARE = 8


class Needs:
    def __init__(self, relations: Relations) -> None:
        self._required = relations.required
        self._guessed = defaultdict(set, {unit: set(needs) for unit, needs in relations.guessed.items()})
        self._mentioned_by = defaultdict(set)
        for unit, names in relations.mentions.items():
            for name in names:
                self._mentioned_by[name].add(unit)
        self.lessons = 0  # how often a failure has added to the guesses
        self.missed: dict[Subset, set[HunkId]] = defaultdict(set)  # by failed subset: absent hunks that its error names

    def can_be_spliced(self, subset: Subset) -> bool:
        return all(self._required.get(unit, frozenset()) <= subset for unit in subset)

    def note_success(self, subset: Subset) -> None:
        for unit in subset:
            self._guessed[unit] &= subset

    def note_failure(self, subset: Subset, names: frozenset[str]) -> None:
        """Hunks that speak of a name in the error probably need the absent hunks that do too."""
        for name in sorted(names):
            units = self._mentioned_by.get(name, set())
            if len(units) > _RARE:
                continue
            self.missed[subset] |= units - subset
            for unit in units & subset:
                self.lessons += not units - subset <= self._guessed[unit]
                self._guessed[unit] |= units - subset

    def _needs(self, unit: HunkId, guessing: bool) -> set[HunkId]:
        return {*self._required.get(unit, ()), *(self._guessed[unit] if guessing else ())}

    def plus(self, subset: Subset, added: Iterable[HunkId], within: Subset, guessing: bool = True) -> Subset:
        """With `added` and all that they need."""
        return subset | self.brought(subset, added, within, guessing)

    def brought(self, present: Set[HunkId], added: Iterable[HunkId], within: Subset, guessing: bool = True) -> Subset:
        """What is new of that. Its cost does not grow with what is present."""
        new, waiting = set(), list(added)
        while waiting:
            unit = waiting.pop()
            if unit not in new and unit not in present and unit in within:
                new.add(unit)
                waiting += self._needs(unit, guessing)
        return frozenset(new)

    def minus(self, subset: Subset, removed: Iterable[HunkId], keep: Subset, guessing: bool = True) -> Subset:
        """Without `removed` and all that need them."""
        gone = set(removed)
        while more := {unit for unit in subset - gone - keep if self._needs(unit, guessing) & gone}:
            gone |= more
        return subset - gone
