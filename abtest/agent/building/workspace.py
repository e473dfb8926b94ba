"""Turn a source listing into stored artifacts."""

from __future__ import annotations

import os
import stat
from typing import Any

from ..cache.area import Area
from ..cache.folders import FileEntry, FileList, Folder, listing_of, remove, sizes_and_times
from ..protocol import BuildInputs, BuildKeys, BuildRecord, CommandFailed, Refusal
from . import attempts, environment, manifests
from .tree import BuildTree

_SIZES = ".abtest-sizes"  # a record of the files in a folder of the cache, as they were left


class Workspace:
    def __init__(self, area: Area) -> None:
        self.area = area
        self.trees: dict[str, BuildTree] = {}

    def find(self, key: str) -> BuildRecord | None:
        manifest = self.area.read("builds", key)
        if manifest is None or (manifest["fetch"] and not self.fetched(manifest["fetch"])):
            return None
        inputs = [blob for link in manifest["links"].values() for blob in link.get("inputs", {}).values()]
        if missing := self.area.blobs.missing([*_blobs(manifest["files"]), *inputs]):
            self.area.damaged += map(self.area.blobs.path, missing)
            return None
        path = os.path.join(self.area.root, "builds", key + ".json")
        if os.path.getmtime(path):  # `abtest gc` drops the longest unused, and a copy stays the oldest
            os.utime(path)
        return self._record(key, manifest)

    def adopt(self, key: str, manifest: dict[str, Any]) -> None:
        """One that another host has made. Its blobs are here already."""
        self.area.write("builds", key, manifest)

    def differing(self, first: str, second: str) -> list[str]:
        """The paths at which two builds' artifacts differ in more than a time of day."""
        one, other = (self.area.manifest(key)["files"] for key in (first, second))
        return manifests.differing(one, other, self.area.blobs)

    def fetched(self, key: str) -> bool:
        added = self.area.read("fetches", key)
        if added is None or self.area.blobs.missing(_blobs(added)):
            return False
        # Builds may add to the dependencies and update their indexes, but have no reason to empty a file.
        deps = self.area.folder("deps", key)
        for path, (size, _) in (self.area.read(deps, _SIZES) or {}).items():
            if size and os.path.exists(f"{deps}/{path}") and not os.path.getsize(f"{deps}/{path}"):
                return False
        return True

    def fetch(self, key: str, inputs: BuildInputs) -> None:
        """Dependencies go to ABTEST_DEPS, or into the tree, from where they join every build's."""
        folder = Folder(self.area.slot("f", 0), self.area.blobs, self.area.stored_build)
        folder.become(listing_of(inputs["sources"]))
        remove(self.area.folder("deps", key))
        env = environment.of_build(self.area, inputs, key)
        with self.area.fence(folder.path, *environment.writable(self.area, key)) as fence:
            outcome, _ = attempts.run(inputs["fetch"] or "", folder.path, env, fence, None)
        if outcome["status"]:
            raise CommandFailed(outcome)
        added = {path: entry for path, entry in folder.read(["."]).items() if path not in inputs["sources"]}
        deps = self.area.folder("deps", key)
        self.area.write(deps, _SIZES, sizes_and_times(deps))
        self.area.write("fetches", key, added)

    def build(self, keys: BuildKeys, inputs: BuildInputs) -> BuildRecord:
        listing = self._listing(keys, inputs)
        manifest = self._built(keys, inputs, listing) if inputs["build"] else self._as_it_is(keys, inputs, listing)
        self.area.write("builds", keys["build"], manifest)
        if keys["is_copy"]:  # most are made for one trial, so `abtest gc` drops them first
            os.utime(os.path.join(self.area.root, "builds", keys["build"] + ".json"), (0, 0))
        if keys["twin_of"]:
            self._note_if_it_repeats(self.area.read("builds", keys["twin_of"]), manifest)
        return self._record(keys["build"], manifest)

    def _note_if_it_repeats(self, first: dict[str, Any] | None, twin: dict[str, Any]) -> None:
        """That then holds for all that is built on top of either, since only compilers have read what has changed."""
        if first and not manifests.differing(first["files"], twin["files"], self.area.blobs):
            for origin in filter(None, (first.get("origin"), twin.get("origin"))):
                self.area.write("repeating", origin, True)

    def _record(self, key: str, manifest: dict[str, Any]) -> BuildRecord:
        repeats = bool(self.area.read("repeating", manifest.get("origin", "")))
        return {"key": key, "digest": manifest["digest"], "binaries": manifest["binaries"], "repeats": repeats}

    def return_tree(self, keys: BuildKeys, inputs: BuildInputs) -> None:
        listing, tree = self._listing(keys, inputs), self._taken_out(keys["tree"])
        is_there = tree.holds(listing)
        self._park(keys["tree"], tree)
        if not is_there:
            self._built(keys, inputs, listing)

    def _listing(self, keys: BuildKeys, inputs: BuildInputs) -> FileList:
        fetched = listing_of(self.area.read("fetches", keys["fetch"])) if keys["fetch"] else {}
        # git leaves an empty folder for a submodule that is not checked out.
        empty = {path[:-1]: FileEntry(stat.S_IFDIR, "", 0) for path in inputs["absent"] if path.endswith("/")}
        return {**empty, **fetched, **listing_of(inputs["sources"])}

    def _taken_out(self, key: str) -> BuildTree:
        """It is put back only once it is parked, so that what is remembered of it is never ahead of the disk."""
        tree = self.trees.pop(key, None) or BuildTree(self.area, key)
        tree.take_out()
        return tree

    def _built(self, keys: BuildKeys, inputs: BuildInputs, listing: FileList) -> dict[str, Any]:
        tree = self._taken_out(keys["tree"])
        try:
            manifest = attempts.Attempts(tree, keys, inputs, listing).manifest()
        except Refusal:
            self._park(keys["tree"], tree)
            raise
        self._park(keys["tree"], tree)
        return manifest

    def _park(self, key: str, tree: BuildTree) -> None:
        os.makedirs(self.area.build, exist_ok=True)
        tree.park()
        self.trees[key] = tree

    def _as_it_is(self, keys: BuildKeys, inputs: BuildInputs, listing: FileList) -> dict[str, Any]:
        """A recipe with no `build`."""
        folder = Folder(self.area.build, self.area.blobs, self.area.stored_build)
        try:
            folder.become(listing)
            files = manifests.artifacts(folder, inputs["artifacts"])
        finally:
            remove(self.area.build)
        return {
            **manifests.of(self.area, files, "no links", keys["fetch"]),
            "omitted": {path: entry.blob[:16] for path, entry in listing.items() if path not in files},
            "missed": [],
        }


def _blobs(listing: dict[str, Any]) -> list[str]:
    return [entry.blob for entry in listing_of(listing).values() if entry.blob]
