"""Shrink the cache to a size, dropping what was used longest ago."""

from __future__ import annotations

import glob
import os
from typing import Any, Iterator, NamedTuple

from .area import Area
from .folders import listing_of, remove, walk


class _Item(NamedTuple):
    used: float
    paths: set[str]  # all that it needs, its own record among them


def collect(area: Area, limit: int) -> tuple[int, int]:
    """Returns the bytes before and after."""
    # Records come first, should this be cut short.
    kinds = ("builds", "repeating", "workspaces", "fetches", "deps", "maps", "blobs/*")
    paths = [path for kind in kinds for path in _found(area, kind + "/*")] + _found(area, "ccache")
    sizes = {path: _size(path) for path in paths}
    kept: set[str] = set()
    total = 0
    for item in sorted(_items(area), key=lambda item: -item.used):
        more = sum(sizes.get(path, 0) for path in item.paths - kept)
        if total + more <= limit:
            kept |= item.paths
            total += more
    for path in paths:
        if path not in kept:
            remove(path)
    return sum(sizes.values()), total


def _items(area: Area) -> Iterator[_Item]:
    newest = 0.0
    for path in _found(area, "builds/*.json"):
        manifest = area.load(path)
        if manifest is None:
            continue
        needs = {path} | _blobs(area, manifest["files"]) | _inputs(area, manifest["links"].values())
        needs.add(os.path.join(area.root, "repeating", manifest.get("origin", "") + ".json"))
        if manifest["fetch"]:
            record = os.path.join(area.root, "fetches", manifest["fetch"] + ".json")
            needs |= {record, os.path.join(area.root, "deps", manifest["fetch"])}
            needs |= _blobs(area, area.load(record) or {})
        newest = max(newest, os.path.getmtime(path))
        yield _Item(os.path.getmtime(path), needs)
    for path in _found(area, "workspaces/*/state.json"):
        home = os.path.dirname(path)
        links = filter(None, map(area.load, glob.glob(glob.escape(home) + "/links/*.json")))
        sources = _blobs(area, (area.load(path) or {}).get("listing", {}))
        yield _Item(os.path.getmtime(path), {home} | _inputs(area, links) | sources)
    for path in _found(area, "maps/*"):
        yield _Item(os.path.getmtime(path), {path})
    yield _Item(newest, set(_found(area, "ccache")))


def _found(area: Area, pattern: str) -> list[str]:
    return glob.glob(os.path.join(glob.escape(area.root), pattern))


def _blobs(area: Area, listing: dict[str, Any]) -> set[str]:
    return {area.blobs.path(entry.blob) for entry in listing_of(listing).values() if entry.blob}


def _inputs(area: Area, links: Any) -> set[str]:
    return {area.blobs.path(blob) for link in links for blob in link.get("inputs", {}).values()}


def _size(path: str) -> int:
    return sum(status.st_size for _, status in walk(path)) if os.path.isdir(path) else os.lstat(path).st_size
