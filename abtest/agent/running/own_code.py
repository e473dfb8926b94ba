"""Each arm must run its own code, not a copy of the project that is installed on the machine."""

from __future__ import annotations

import os
import re
import sys
from typing import Collection, Iterable

from ..cache import blobs
from ..cache.folders import FileList
from .artifacts import Artifacts

_NOT_THE_PROJECT = ("setup", "conftest", "test", "tests", "docs", "examples", "benchmarks", "__init__", "__main__")
# Two files that are this short may be equal by chance.
_SHORTEST_TELLING = 16
_LONGEST_COMPARED = 16 << 20


def import_folders(paths: Collection[str]) -> list[str]:
    """The source folders of top-level packages and modules, unless the build installed its own copy of those."""
    module = re.compile(r"(?:(src|lib|python)/)?(\w+)(?:/__init__)?\.py")
    installed = {found[1] for found in map(re.compile(r".*/site-packages/(\w+)").match, paths) if found}
    taken = {*_NOT_THE_PROJECT, *getattr(sys, "stdlib_module_names", ()), *installed}
    return sorted({found[1] or "" for found in map(module.fullmatch, paths) if found and found[2] not in taken})


def copy_among(
    outside: Iterable[str], own: Collection[str], ends: tuple[Artifacts, Artifacts], checkout: str
) -> str | None:
    """One of the files that a run opened outside its arm, if it stands in for a file that differs between the ends.

    `own` are those that it opened inside. A helper such as python may well load the machine's libz beside the arm's.
    """
    files = {**ends[1].files, **ends[0].files}
    changed = ends[0].other_content(ends[1])
    used = {_identity(path, files) for path in own}
    unused = {name: path for path in sorted(changed) if (name := _identity(path, files)) not in used}
    for path in sorted(outside):
        if os.path.relpath(path, checkout) in changed:
            return path
        original = unused.get(_identity(path, _ExistingFiles()))
        if original and _is_a_copy(path, original, ends):
            return path
    return None


class _ExistingFiles:
    def __contains__(self, path: object) -> bool:
        return os.path.exists(str(path))


def _identity(path: str, files: FileList | _ExistingFiles) -> str:
    """What a program calls the file: a module with its packages, a library without its version, or else its name."""
    folder, name = os.path.split(path)
    while path.endswith(".py") and folder.strip("/") and f"{folder}/__init__.py" in files:
        folder, package = os.path.split(folder)
        name = f"{package}/{name}"
    return re.sub(r"(?<=\.so)(\.\d+)+$", "", name)


def _is_a_copy(path: str, original: str, ends: tuple[Artifacts, Artifacts]) -> bool:
    """Code is known by its name. Data of the same name must have the same content too."""
    entries = [end.files[original] for end in ends if original in end.files]
    if path.endswith(".py"):
        return not _is_of_the_standard_library(path)
    if any(original in end.links for end in ends) or (entries[0].mode & 0o111 and os.access(path, os.X_OK)):
        return True
    if not _SHORTEST_TELLING <= os.path.getsize(path) <= _LONGEST_COMPARED or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return blobs.name_of(file.read()) in [entry.blob for entry in entries]


def _is_of_the_standard_library(path: str) -> bool:
    return bool(re.search(r"/python\d[\d.t]*/(?!(site|dist)-packages/)", path))
