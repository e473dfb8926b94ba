"""The functions of one build that differ from another's, in their instructions or in data that they refer to."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from typing import Callable, Iterator, NamedTuple, Tuple

from ..cache.blobs import Blobs
from ..layout import elf, padding
from ..running.artifacts import Artifacts
from . import elf_parts, go_parts, instructions
from .parts import ObjectFile, Part, Reference

_Input = Tuple[str, str]  # a toolchain and a blob
_MODULE_NUMBER = re.compile(rb"\.llvm\.\d+")


class ChangedFunction(NamedTuple):
    symbols: list[bytes]
    size: int
    source: str
    calls: set[bytes]
    offsets: list[int] | None  # of the instructions that differ; None if any may
    branches: list[int]  # the offsets of those that decide whether they run


class Changes(NamedTuple):
    functions: list[ChangedFunction]
    unchanged: set[bytes]  # the other functions of the objects that differ
    sources: set[str]  # of those objects
    opaque: set[str]  # binaries that differ in ways that `functions` does not show


class _Side:
    """The objects of one build that the comparison has looked into."""

    def __init__(self) -> None:
        self.files: list[ObjectFile] = []
        self.variables: dict[bytes, Part] = {}  # by exported name
        self._digests: dict[tuple[Part, Part | None], str] = {}

    def add(self, files: list[ObjectFile]) -> None:
        self.files += files
        self.variables.update({name: part for file in files for part in file.parts for name in part.exported})
        self._digests.clear()

    def functions(self) -> Iterator[tuple[ObjectFile, Part]]:
        return ((file, part) for file in self.files for part in file.parts if part.is_code)

    def _variable(self, reference: Reference) -> Part | None:
        target = reference.target
        part = self.variables.get(target) if isinstance(target, bytes) else target
        return part if part and not part.is_code else None

    def identity(self, reference: Reference, function: Part) -> str:
        """A function is known by its name, and a variable by what it holds, but for the labels of this function."""
        variable = self._variable(reference)
        target = self.digest(variable, function) if variable else _name(reference)
        return f"{reference.kind} {reference.addend} {target!r}"

    def digest(self, first: Part, without_labels_of: Part | None = None) -> str:
        """With all variables that can be reached from it. They may form a ring."""
        if (first, without_labels_of) not in self._digests:
            digest, numbers, reached = hashlib.sha256(), {first: 0}, [first]
            for part in reached:
                digest.update(b"%s %d %s" % (part.plain_name, len(part.content), part.content))
                for reference in part.references:
                    variable = self._variable(reference)
                    if variable and variable not in numbers:
                        numbers[variable] = len(reached)
                        reached.append(variable)
                    target = numbers[variable] if variable else _name(reference)
                    addend = 0 if part is first and reference.target is without_labels_of else reference.addend
                    digest.update(ascii((reference.offset, reference.kind, addend, target)).encode())
            self._digests[first, without_labels_of] = digest.hexdigest()
        return self._digests[first, without_labels_of]


def _name(reference: Reference) -> bytes:
    target = reference.target
    return _MODULE_NUMBER.sub(b"", target if isinstance(target, bytes) else target.name)


def between(own: Artifacts, other: Artifacts, blobs: Blobs) -> Changes:
    differing = own.other_content(other) & own.links.keys()
    opaque = {path for path in differing if "inputs" not in own.links[path] or "link-time" in _why_fixed(own, path)}
    try:
        ours, theirs = _sides(own, other, blobs)
    except elf.MALFORMED:
        return Changes([], set(), set(), differing)
    versions: dict[bytes, list[tuple[ObjectFile, Part]]] = defaultdict(list)
    for file, part in theirs.functions():
        versions[_MODULE_NUMBER.sub(b"", part.name)].append((file, part))
    pairs, unchanged = [], set()
    for file, part in ours.functions():
        others = versions[_MODULE_NUMBER.sub(b"", part.name)]
        others = [each for each in others if each[0].source == file.source] or others
        if any(theirs.digest(version) == ours.digest(part) for _, version in others):
            unchanged.update(part.functions)
        elif not part.functions:  # assembly code that does not say where its functions are
            opaque |= differing
        else:
            pairs.append(((file, part), others[0] if len(others) == 1 else None))
    own_listings = _listings([function for function, version in pairs if version], ours)
    other_listings = _listings([version for _, version in pairs if version], theirs)
    functions = []
    for (file, part), version in pairs:
        offsets = None
        if version and part in own_listings and version[1] in other_listings:
            offsets = instructions.differing(own_listings[part], other_listings[version[1]])
        branches = instructions.branches_before(own_listings[part], offsets) if offsets else []
        calls = {_name(reference) for reference in part.references}
        functions.append(ChangedFunction(part.functions, len(part.content), file.source, calls, offsets, branches))
    return Changes(functions, unchanged, {file.source for file in ours.files}, opaque)


def _why_fixed(build: Artifacts, path: str) -> str:
    return build.links[path]["fixed"] or ""


def _listings(functions: list[tuple[ObjectFile, Part]], side: _Side) -> dict[Part, list[instructions.Instruction]]:
    wanted = {part for _, part in functions}
    found = {}
    for file in side.files:
        found.update(instructions.listings(file, [part for part in file.parts if part in wanted], side.identity))
    return found


def _sides(own: Artifacts, other: Artifacts, blobs: Blobs) -> tuple[_Side, _Side]:
    """The objects that differ, and those that mention a variable which does."""
    inputs, sides = (_inputs(own), _inputs(other)), (_Side(), _Side())
    objects = _objects(inputs[0] - inputs[1], blobs), _objects(inputs[1] - inputs[0], blobs)
    for side, ours, theirs in zip(sides, objects, objects[::-1]):
        side.add([read(data) for data, read in ours.items() if data not in theirs])
    common: dict[bytes, Callable[[bytes], ObjectFile]] | None = None
    followed: set[bytes] = set()
    while changed := _changed_variables(*sides) - followed:
        followed |= changed
        if common is None:
            common = _objects(inputs[0] & inputs[1], blobs)
            common.update({data: read for data, read in objects[0].items() if data in objects[1]})
        users = [data for data in common if any(name in data for name in changed)]
        files = [common.pop(data)(data) for data in users]
        for side in sides:
            side.add(files)
    return sides


def _changed_variables(first: _Side, second: _Side) -> set[bytes]:
    both = first.variables.keys() & second.variables.keys() - {b""}
    return {name for name in both if first.digest(first.variables[name]) != second.digest(second.variables[name])}


def _inputs(build: Artifacts) -> set[_Input]:
    """Go's standard library is not among the packages that are padded."""
    return {
        (link["toolchain"], blob)
        for link in build.links.values()
        for name, blob in link.get("inputs", {}).items()
        if name in link.get("padded", [name])
    }


def _objects(inputs: set[_Input], blobs: Blobs) -> dict[bytes, Callable[[bytes], ObjectFile]]:
    """The content of each, with its reader."""
    found: dict[bytes, Callable[[bytes], ObjectFile]] = {}
    for toolchain, blob in sorted(inputs):
        if toolchain == "go":
            found[blobs.get(blob)[:]] = go_parts.read
        else:
            found.update({each[:]: elf_parts.read for each in padding.objects(blobs.get(blob)) if elf.is_object(each)})
    return found
