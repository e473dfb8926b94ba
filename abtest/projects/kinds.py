"""All kinds of project, in the order in which they are asked."""

from collections.abc import Iterator
from typing import Protocol

from abtest.projects import cargo, cmake, go, make, meson, python
from abtest.projects.draft import Draft
from abtest.projects.sources import Sources


class _Kind(Protocol):
    def with_benchmarks(self, sources: Sources) -> Iterator[Draft]:
        """The likeliest to work first."""

    def plain(self, sources: Sources) -> Draft | None:
        """Its usual build, with a scenario only if it has one program and nothing else. None if it is not this kind."""


_KINDS: tuple[_Kind, ...] = (go, cargo, meson, cmake, python, make)


def with_benchmarks(sources: Sources) -> Iterator[Draft]:
    return (draft for kind in _KINDS for draft in kind.with_benchmarks(sources))


def plain(sources: Sources) -> Draft:
    drafts = [draft for kind in _KINDS if (draft := kind.plain(sources))]
    is_a_package = not sources.paths.isdisjoint(("pyproject.toml", "setup.py"))
    # A loose script makes no Python project of one that has a Makefile.
    return min(drafts, key=lambda draft: draft.kind == "Python" and not is_a_package, default=Draft("", "c"))
