"""The hunks of a whole series, with the means to splice them and what is known of their dependencies."""

from collections import defaultdict
from dataclasses import replace

from abtest.hunk_ids import HunkId, patch_of
from abtest.model import Hunk, Subset
from abtest.series.git.private import Private
from abtest.series.hunks import changes, dependencies
from abtest.series.hunks.splicing import Splicer


class SeriesHunks:
    def __init__(self, repo: Private, trees: list[str]) -> None:
        patches = [changes.between(repo, trees[n - 1], trees[n], n) for n in range(1, len(trees))]
        self.hunks = {hunk.id: hunk for patch in patches for change in patch for hunk in change.hunks}
        self.edits = defaultdict(list)
        for edit in (edit for patch in patches for change in patch for edit in change.edits):
            self.edits[edit.hunk].append(edit)
        splicer = Splicer(repo, trees[0], patches)
        self.tree = splicer.tree
        self.relations = dependencies.relations(list(self.hunks.values()), splicer.required)

    def through(self, patch: int) -> Subset:
        return frozenset(unit for unit in self.hunks if patch_of(unit) <= patch)

    def named(self, subset: Subset) -> list[Hunk]:
        return [hunk for unit, hunk in self.hunks.items() if unit in subset]

    def edits_as_hunks(self, unit: HunkId) -> list[Hunk]:
        hunk = self.hunks[unit]
        rows = hunk.diff.split("\n")
        return [replace(hunk, id=e.id, diff="\n".join(rows[row] for row in e.rows)) for e in self.edits[unit]]
