"""Whether a build is for the very processor that makes it, as with `-march=native`."""

import os
import re

from abtest.model import Recipe
from abtest.series.git.private import Private

_FLAG = "(arch|tune|cpu)=native|-xHost"
_RULES = (
    "*akefile*",
    "*.mk",
    "*CMakeLists.txt",
    "*.cmake",
    "*meson.build",
    "*configure*",
    "*.toml",
    "*setup.py",
    "*.sh",
)


def are_used(repo: Private, recipe: Recipe, trees: list[str]) -> bool:
    """Rules that merely can use them count too. That costs only a build on each kind of processor."""
    inherited = [value for name, value in os.environ.items() if name.endswith("FLAGS") and not recipe.image]
    if not recipe.build or re.search(_FLAG, " ".join([recipe.build, *recipe.env.values(), *inherited])):
        return bool(recipe.build)
    return repo.git.attempt("grep", "--quiet", "-E", "-e", _FLAG, *trees, "--", *_RULES) is not None
