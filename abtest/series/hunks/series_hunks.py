"""The hunks of a whole series, with the means to splice them and what is known of their dependencies."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from types import MappingProxyType

from abtest.hunk_ids import HunkId, patch_of
from abtest.model import Hunk, Span, Subset
from abtest.series.git.private import Private
from abtest.series.hunks import changes, dependencies
from abtest.series.hunks.splicing import Splicer


@dataclass(frozen=True)
class Portion:
    """A patch, or one of the commits that a merge brings."""

    patch: int
    title: str = ""
    commit: str | None = None
    merge: str | None = None  # the commit that brings it
    within_merge: int = 0  # its place there, if there are several


class SeriesHunks:
    is_whole = True  # else they are those of one step, on top of all that comes before it
    portions: Mapping[HunkId, Portion] = MappingProxyType({})

    def __init__(
        self,
        repo: Private,
        trees: list[str],
        portions: Sequence[Portion] = (),
        is_whole: bool = True,
        as_given: Sequence[str] = (),
    ) -> None:
        """`portions` lie between `trees`. If those are edited, the hunks keep their ids of the trees `as_given`."""
        portions = portions or [Portion(number) for number in range(1, len(trees))]
        patches = [
            changes.between(repo, before, after, portion.patch, portion.within_merge)
            for (before, after), portion in zip(pairwise(trees), portions, strict=True)
        ]
        for (before, after), portion, patch in zip(pairwise(as_given), portions, patches, strict=False):
            changes.number_like(patch, changes.between(repo, before, after, portion.patch), portion.patch)
        self.is_whole = is_whole
        self.portions = {
            hunk.id: portion
            for portion, patch in zip(portions, patches, strict=True)
            for c in patch
            for hunk in c.hunks
        }
        self.hunks = {hunk.id: hunk for patch in patches for change in patch for hunk in change.hunks}
        self._changes = {hunk.id: change for patch in patches for change in patch for hunk in change.hunks}
        splicer = Splicer(repo, trees[0], patches)
        self.tree = splicer.tree
        self.relations = dependencies.relations(list(self.hunks.values()), splicer.required)

    def through(self, patch: int) -> Subset:
        return frozenset(unit for unit in self.hunks if patch_of(unit) <= patch)

    def commits_in_merges(self) -> list[Subset]:
        by_portion = defaultdict(set)
        for unit, portion in self.portions.items():
            by_portion[portion].add(unit)
        return list(map(frozenset, by_portion.values())) if any(portion.within_merge for portion in by_portion) else []

    def named(self, subset: Subset) -> list[Hunk]:
        return [hunk for unit, hunk in self.hunks.items() if unit in subset]

    def change_of(self, unit: HunkId) -> changes.Change:
        return self._changes[unit]

    def edits(self, unit: HunkId) -> list[changes.Edit]:
        return self._changes[unit].edits_of(unit)

    def edits_as_hunks(self, unit: HunkId) -> list[Hunk]:
        hunk = self.hunks[unit]
        rows = hunk.diff.split("\n")
        return [replace(hunk, id=e.id, diff="\n".join(rows[row] for row in e.rows)) for e in self.edits(unit)]


# Gives the hunks among which a step is searched.
Split = Callable[[Span], SeriesHunks]
