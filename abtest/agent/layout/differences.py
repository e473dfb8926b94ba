"""Which functions have other machine code in one build than in another.

Before it is linked, a function's code holds no addresses, so it differs only if the compiler has made other code.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from typing import Any, Dict, Set, Tuple

from ..cache.blobs import Blobs
from ..protocol import CodeDifference
from . import padding

_SECTION = re.compile(rb"\.text\.(?:(?:unlikely|startup|hot|exit)\.)?(.+)")

_Functions = Dict[Tuple[str, str], Set[bytes]]  # by name and object: the code of each part and clone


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


def function_of(symbol: bytes) -> str:
    """Compilers name a function's parts and clones `f.cold`, `f.part.0` and the like."""
    return os.fsdecode(re.sub(rb"(\.(cold|part|isra|constprop|llvm|lto_priv|\d+))+$", b"", symbol))


def _inputs(manifest: dict[str, Any]) -> set[tuple[str, str]]:
    return {each for link in manifest["links"].values() for each in link.get("inputs", {}).items()}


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
                    start = member.offset + section.offset
                    key = function_of(named[1]), name.partition(".")[0] if is_named else ""
                    found[key].add(data[start : start + section.size])
    return found
