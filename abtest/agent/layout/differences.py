"""Which functions have other machine code in one build than in another.

Before it is linked, a function's code holds no addresses, so it differs only if the compiler has made other code.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections import defaultdict
from typing import Any, Dict, Set, Tuple

from ..cache import content
from ..cache.blobs import Blobs
from ..cache.content import Content
from ..protocol import CodeDifference
from . import elf, padding

_SECTION = re.compile(rb"\.text\.(?:(?:unlikely|startup|hot|exit)\.)?(.+)")

_Functions = Dict[Tuple[str, str], Set[bytes]]  # by name and object: a digest of each part and clone


def between(first: dict[str, Any], second: dict[str, Any], blobs: Blobs) -> CodeDifference:
    """Of two builds' manifests."""
    inputs = _inputs(first), _inputs(second)
    before, after = _functions(inputs[0] - inputs[1], blobs), _functions(inputs[1] - inputs[0], blobs)
    keys = sorted({*before, *after})
    changed = {name: stem for name, stem in keys if before.get((name, stem)) != after.get((name, stem))}
    return {
        "changed": changed,
        "unchanged": sorted({name for name, _ in keys} - changed.keys()),
        "python_files": [
            path
            for path, entry in second["files"].items()
            if path.endswith(".py") and first["files"].get(path, [])[:2] != entry[:2]
        ],
    }


def none(first: dict[str, Any], second: dict[str, Any], blobs: Blobs) -> bool:
    """Whether two builds have the same code: byte for byte, or else function by function before they were linked."""
    if first["links"].keys() != second["links"].keys():
        return False
    differing = [path for path in first["links"] if _code(first, path, blobs) != _code(second, path, blobs)]
    links = [each["links"][path] for each in (first, second) for path in differing]
    if any(link["fixed"] or link["toolchain"] != "native" for link in links):
        return False
    changed = set(between(first, second, blobs)["changed"] if differing else ())
    # With debug information, the `main` that starts a Rust program reads one byte, so that the linker keeps it.
    names = {each.name for path in differing for each in elf.sections(blobs.get(second["files"][path][1]))}
    is_rust = b".debug_gdb_scripts" in names
    return changed <= ({"main"} if is_rust else set())


def _code(manifest: dict[str, Any], path: str, blobs: Blobs) -> list[bytes]:
    data = blobs.get(manifest["files"][path][1])
    return [_digest(each.within(data)) for each in elf.sections(data) if each.is_code]


def _digest(code: Content) -> bytes:
    digest = hashlib.sha256()
    for piece in content.in_pieces(code):
        digest.update(piece)
    return digest.digest()


def function_of(symbol: bytes) -> str:
    """Compilers name a function's parts and clones `f.cold`, `f.part.0` and the like."""
    return os.fsdecode(re.sub(rb"(\.(cold|part|isra|constprop|llvm|lto_priv|\d+))+$", b"", symbol))


def _inputs(manifest: dict[str, Any]) -> set[tuple[str, str]]:
    native = [link for link in manifest["links"].values() if link.get("toolchain") == "native"]
    return {each for link in native for each in link["inputs"].items()}


def _functions(inputs: set[tuple[str, str]], blobs: Blobs) -> _Functions:
    found: _Functions = defaultdict(set)
    for path, blob in inputs:
        data = blobs.get(blob)
        for member in padding.members(data, ""):
            name = os.fsdecode(member.header[:16]) if member.header else os.path.basename(path)
            # An object of a one-step build or of rustc has no name to go by, nor has a long one in an archive.
            is_named = not (path.startswith(".abtest/") or ".rcgu." in name or name.startswith("/"))
            for section in member.sections:
                if named := _SECTION.fullmatch(section.name):
                    key = function_of(named[1]), name.partition(".")[0] if is_named else ""
                    found[key].add(_digest(content.part(data, member.offset + section.offset, section.size)))
    return found
