"""What cargo has built of other people's crates. No patch can change that, so a clean build may keep it."""

from __future__ import annotations

import os
import re
from typing import Collection

from ..system.processes import read

_PACKAGE = re.compile(r'^name = "(.*)"\nversion = .*\n(source = )?', re.MULTILINE)
# Cargo names all that it makes of one crate, with one set of flags, by the same hash.
_FINGERPRINT = re.compile(r"(?:^|/)\.fingerprint/([^/]+)-([0-9a-f]{16})/")
_PRODUCT = re.compile(r"(?:^|/)(?:\.fingerprint|build|deps)/[^/]+-([0-9a-f]{16})(?:[./]|$)")


def has_crates(paths: Collection[str]) -> bool:
    return any(os.path.basename(path) == "Cargo.toml" for path in paths)


def built_dependencies(tree: str, paths: Collection[str]) -> set[str]:
    """Of `paths`, which are all files in the built `tree`."""
    by_name = [(os.path.basename(path), path) for path in paths]
    if any(name == ".cargo-checksum.json" for name, _ in by_name):  # they are kept in the tree, within a patch's reach
        return set()
    packages = [
        each for name, path in by_name if name == "Cargo.lock" for each in _PACKAGE.findall(read(f"{tree}/{path}"))
    ]
    foreign = {name for name, source in packages if source} - {name for name, source in packages if not source}
    hashes = {found[2] for found in map(_FINGERPRINT.search, paths) if found and found[1] in foreign}
    return {path for path in paths if (found := _PRODUCT.search(path)) and found[1] in hashes}
