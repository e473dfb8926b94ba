"""All kinds of project, in the order in which they are asked."""

from collections.abc import Iterator
from typing import Protocol

from abtest.projects import cargo, cmake, go, make, meson, python
from abtest.projects.checkout import Checkout
from abtest.projects.draft import Draft


class _Kind(Protocol):
    def with_benchmarks(self, checkout: Checkout) -> Iterator[Draft]:
        """The likeliest to work first."""

    def plain(self, checkout: Checkout) -> Draft | None:
        """Its usual build, with a scenario only if it has one program and nothing else. None if it is not this kind."""


_KINDS: tuple[_Kind, ...] = (go, cargo, meson, cmake, python, make)


def with_benchmarks(checkout: Checkout) -> Iterator[Draft]:
    return (draft for kind in _KINDS for draft in kind.with_benchmarks(checkout))


def plain(checkout: Checkout) -> Draft:
    drafts = [draft for kind in _KINDS if (draft := kind.plain(checkout))]
    is_a_package = not checkout.paths.isdisjoint(("pyproject.toml", "setup.py"))
    # A loose script makes no Python project of one that has a Makefile.
    return min(drafts, key=lambda draft: draft.kind == "Python" and not is_a_package, default=Draft("", "c"))
