"""The packages that a Python project's benchmarks need. Only names that the project itself declares are ever taken."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from abtest.projects import manifests
from abtest.projects.checkout import Checkout

_NAME = re.compile(r"[A-Za-z][\w.-]*")


def of(checkout: Checkout, code: Iterable[str]) -> list[str]:
    """Its own, and those of its optional ones that `code` imports."""
    pyproject = manifests.read(checkout, "pyproject.toml")
    poetry = pyproject.get("tool", {}).get("poetry", {})
    needed = list(pyproject.get("project", {}).get("dependencies", []))
    needed += [
        name
        for name, about in poetry.get("dependencies", {}).items()
        if name != "python" and not (isinstance(about, dict) and about.keys() & {"optional", "python", "markers"})
    ]
    for listed in re.findall(r"install_requires\s*=\s*\[(.*?)\]\s*[,)]", checkout.text("setup.py"), re.DOTALL):
        needed += [text for _, text in re.findall(r"""(['"])(.+?)\1""", listed)]
    for listed in re.findall(r"(?m)^install_requires *=((?:.*)(?:\n[ \t]+.*)*)", checkout.text("setup.cfg")):
        needed += filter(_NAME.match, map(str.strip, listed.splitlines()))
    optional = [
        *_texts(pyproject.get("dependency-groups"), is_listing=True),
        *_texts(pyproject.get("project")),
        *_texts(poetry),
    ]
    optional += checkout.text(*checkout.named(r".*requirements.*\.(txt|in)")).splitlines()
    declared = {_normal(found[0]) for found in map(_NAME.match, optional) if found}
    own = {_normal(name) for path in checkout.paths for name in path.removesuffix(".py").split("/")}
    imported = set(map(_normal, re.findall(r"(?m)^\s*(?:from|import) +(\w+)", checkout.text(*code))))
    return needed + sorted((imported & declared) - own)


def for_building(checkout: Checkout) -> list[str]:
    return list(manifests.read(checkout, "pyproject.toml").get("build-system", {}).get("requires", ["setuptools"]))


def _texts(value: Any, is_listing: bool = False) -> Iterator[str]:
    """The entries of all tables and lists of dependencies."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if is_listing and not isinstance(inner, list):  # as poetry writes them
                yield key
            else:
                yield from _texts(inner, is_listing or "dependencies" in key)
    elif isinstance(value, list) and is_listing:
        yield from (entry for entry in value if isinstance(entry, str))


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.lower())
