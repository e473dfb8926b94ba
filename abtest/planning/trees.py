"""All trees that a plan names, as a bundle holds them."""

from collections.abc import Iterator
from dataclasses import replace

from abtest.planning.plan import Plan
from abtest.series.git import owning
from abtest.series.git.private import Private
from abtest.series.input.loading import MAX_PATCHES


def is_by_reference(plan: Plan) -> bool:
    """A very long range is too much to carry, and whoever replays it must have its commits."""
    return len(plan.variants.patches) > MAX_PATCHES


def own(repo: Private, plan: Plan) -> None:
    """Of a range that is too long for a bundle, only the end."""
    patches = plan.variants.patches[-1:] if is_by_reference(plan) else plan.variants.patches
    trees = [patches[-1].tree, *(tree for _, _, tree in as_patches(repo, plan))]
    if plan.benchmark_change and plan.benchmark_change.variants:
        trees += [tree for _, _, tree in as_patches(repo, replace(plan, variants=plan.benchmark_change.variants))]
    merges = [patch.commit for patch in patches if patch.is_merge and patch.commit and not is_by_reference(plan)]
    owning.own(repo, plan.variants.base, trees, merges)


def as_patches(repo: Private, plan: Plan) -> Iterator[tuple[str, str, str]]:
    """A name for each tree, an earlier tree to write it against, and the tree."""
    variants, empty = plan.variants, repo.edited(None, {})
    yield "prerequisites.patch", repo.tree_of(variants.base), variants.start
    for before, patch in zip(variants.trees, () if is_by_reference(plan) else variants.patches, strict=False):
        yield f"series/{patch.number:04}.patch", before, patch.tree
    for number, (_, tree) in enumerate(variants.rivals, 1):
        yield f"rivals/{number}.patch", variants.start, tree
    yield from ((f"alone/{n:04}.patch", variants.start, tree) for n, tree in enumerate(variants.alone, 1) if tree)
    for number, (edited, tree) in enumerate(zip(variants.trees, variants.as_given, strict=False)):
        yield f"as-given/{number:04}.patch", edited, tree
    yield "files.patch", empty, plan.files
    if plan.image_files:
        yield "image.patch", empty, plan.image_files
