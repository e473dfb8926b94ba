"""Makefiles, with or without a configure script. They may not track headers, so builds are not incremental."""

import re
from collections.abc import Iterator

from abtest.projects import native
from abtest.projects.checkout import Checkout
from abtest.projects.draft import Draft, Proposal
from abtest.projects.native import Program

_MAKE = "make -j$ABTEST_JOBS"
_MAKEFILES = ("GNUmakefile", "Makefile", "makefile")
# A target with no extension, what it is made from, and its recipe.
_RULE = re.compile(r"(?m)^([\w/-]+) *:(?!=)(.*)((?:\n\t.*)*)")


def with_benchmarks(checkout: Checkout) -> Iterator[Draft]:
    draft, chosen = plain(checkout), native.benchmarks(checkout, _programs(checkout))
    if draft and chosen:
        build = " ".join([draft.build or "", *(program.target for program, _ in chosen)])
        scenarios = tuple(Proposal(program.target, f"./{program.path}", metric) for program, metric in chosen)
        yield Draft("make", "c", build, scenarios)


def _programs(checkout: Checkout) -> list[Program]:
    """The targets that are linked."""
    return [
        Program(target, target, [word for word in needs.split() if word in checkout.paths])
        for target, needs, recipe in _RULE.findall(checkout.text(*_MAKEFILES))
        if re.search(rf"-o *(\$@|{target}(?!\S))", recipe) or (not recipe and re.search(r"\.(o|c|cc|cpp)\b", needs))
    ]


def plain(checkout: Checkout) -> Draft | None:
    for marker, first in (("configure", "./configure"), ("configure.ac", "autoreconf -i && ./configure")):
        if marker in checkout.paths:
            return Draft("make", "c", f"{first} && {_MAKE}")
    if checkout.paths.isdisjoint(_MAKEFILES):
        return None
    has_library = re.search(r"\.(a|so)\b", checkout.text(*_MAKEFILES))
    names = [] if has_library else [program.target for program in _programs(checkout)]
    return Draft("make", "c", _MAKE, native.sole_program(names, "."))
