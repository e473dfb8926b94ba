"""Which states of a recipe's lock files an experiment meets."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from os.path import normpath

from abtest.model import Recipe
from abtest.planning.variants import Variants
from abtest.series.git.private import Private, TreeEntry


def locks_among(files: Mapping[str, TreeEntry], recipe: Recipe) -> dict[str, TreeEntry]:
    patterns = [normpath(pattern) for pattern in recipe.locks]
    return {path: entry for path, entry in files.items() if any(fnmatchcase(path, each) for each in patterns)}


def differ_among(repo: Private, recipe: Recipe, variants: Variants) -> bool:
    """Of a history, only the ends are read."""
    if not (recipe.fetch and recipe.locks):
        return False
    trees = [*(variants.trees[-1:] if variants.is_history else variants.trees), *(tree for _, tree in variants.rivals)]
    at_the_base = locks_among(repo.files(variants.start), recipe)
    return any(locks_among(repo.files(tree), recipe) != at_the_base for tree in trees)
