"""The one place where hunks are blamed."""

from dataclasses import dataclass

from abtest.model import Effect, Subset
from abtest.search.oracle import Oracle
from abtest.search.strategy import Accusation
from abtest.search.subsets import Subsets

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


def confirm(oracle: Oracle, subsets: Subsets, accusation: Accusation, least: float) -> Culprit | None:
    """Each group is held against the same subset without just that group."""
    (suspect, *others), whole, size = accusation.groups, accusation.whole, accusation.size
    if not _stands_alone(subsets, suspect, whole):
        return None
    accused = [suspect]
    for group in others:
        neither = whole - group - suspect
        if _stands_alone(subsets, group, whole) and subsets.works(neither):
            costs_beside = oracle.estimate((whole - group, whole), size).size > size / 2
            # One that also costs without the suspect is no partner. It is searched for in its own right.
            if costs_beside and oracle.estimate((neither, whole - suspect), size).size < size / 2:
                accused.append(group)
    effects = oracle.confirm([(whole - group, whole) for group in accused], least)
    if effects[0] is None:
        return None
    guilty = tuple(group for group, effect in zip(accused, effects, strict=True) if effect)
    named = _NOTHING.union(*accusation.groups)
    return Culprit(guilty, whole - named, named.difference(*guilty), effects[0])


def _stands_alone(subsets: Subsets, group: Subset, whole: Subset) -> bool:
    """It can be taken out of `whole`, and no part of it can. Otherwise an innocent hunk could be blamed with it."""
    return (
        subsets.can_try_every_split(group)
        and subsets.works_when_retried(whole - group)
        and not any(subsets.works_when_retried(split, thrice=True) for split in subsets.splits(whole - group, whole))
    )
