"""Which of a machine's tools an experiment uses. The report names only those."""

import re
from collections.abc import Collection, Sequence

from abtest.model import Recipe, Scenario

# The sources that each compiles, and the commands that run it. A folder's name is no command.
_SIGNS = {
    "cc": (r"\.(c|cc|cpp|cxx|pyx)$", r"\b(g?cc|[gc]\+\+|make|cmake|meson|ninja|build_ext)(?!\w)"),
    "clang": (r"\.(c|cc|cpp|cxx)$", r"\bclang"),
    "rustc": (r"\.rs$", r"\b(cargo|rustc|maturin)\b"),
    "go": (r"\.go$", r"\bgo "),
    "python3": (r"\.py$", r"(python|pytest)(?![^\s/]*/)|\basv\b|\.py\b"),
}


def used(paths: Collection[str], recipe: Recipe, scenarios: Sequence[Scenario]) -> tuple[str, ...]:
    commands = "\n".join([recipe.build or "", *recipe.env.values(), *(scenario.run for scenario in scenarios)])
    listing = "\n".join(paths)
    present = [tool for tool, (sources, _) in _SIGNS.items() if re.search(sources, listing, re.MULTILINE)]
    named = [tool for tool, (_, words) in _SIGNS.items() if re.search(words, commands)]
    # A script or a Makefile may run any of them, and then the sources tell.
    chosen = [tool for tool in named if tool in present or tool == "python3"]
    chosen = chosen or [tool for tool in present if recipe.build and tool not in ("clang", "python3")]
    return tuple(tool for tool in chosen if not (tool == "cc" and "clang" in chosen))
