"""Split a series into hunks, when a step is to be searched."""

from functools import cached_property

from abtest.model import Patch, Span
from abtest.planning.variants import Variants
from abtest.series.git import merges
from abtest.series.git.private import Private
from abtest.series.hunks.series_hunks import Portion, SeriesHunks

# A step of more commits than this, none of which builds, is read as one patch.
_MOST_READ = 200


class Splitter:
    """A `Split`. Hunks of a short series are tried on its base; those of a history or a merge, where they stand."""

    def __init__(self, repo: Private, variants: Variants) -> None:
        self._repo = repo
        self._variants = variants
        self._of_steps: dict[Span, SeriesHunks] = {}

    def __call__(self, span: Span) -> SeriesHunks:
        patches = self._variants.patches[span[0] : span[1]]
        if not (self._variants.is_history or any(patch.is_merge for patch in patches)):
            return self._whole
        if span not in self._of_steps:
            portions = [(Portion(span[1], f"{len(patches)} commits"), patches[-1].tree)]
            if len(patches) <= _MOST_READ:
                portions = [portion for patch in patches for portion in self._portions(patch)]
            trees = [self._variants.trees[span[0]], *(tree for _, tree in portions)]
            self._of_steps[span] = SeriesHunks(self._repo, trees, [portion for portion, _ in portions], is_whole=False)
        return self._of_steps[span]

    @cached_property
    def _whole(self) -> SeriesHunks:
        portions = [Portion(patch.number, patch.title, patch.commit) for patch in self._variants.patches]
        return SeriesHunks(self._repo, self._variants.trees, portions, as_given=self._variants.as_given)

    def _portions(self, patch: Patch) -> list[tuple[Portion, str]]:
        """Each with the tree after it."""
        own = merges.Replayed(None, patch.title, patch.tree)
        is_at_hand = patch.is_merge and self._repo.git.attempt("rev-parse", "--verify", f"{patch.commit}^2^{{commit}}")
        brought = merges.replayed(self._repo, patch.commit or "") if is_at_hand else []
        if not brought or brought[-1].tree != patch.tree:
            brought.append(own)
        portions = []
        for place, each in enumerate(brought, 1):
            within = place if len(brought) > 1 else 0
            portion = Portion(patch.number, patch.title, patch.commit, None, within)
            portions.append(
                (
                    Portion(patch.number, each.title, each.commit, patch.commit, within) if each.commit else portion,
                    each.tree,
                )
            )
        return portions
