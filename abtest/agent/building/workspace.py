"""Turn a source listing into stored artifacts."""

from __future__ import annotations

import contextlib
import glob
import hashlib
import json
import os
import re
import stat
import time
from functools import partial
from typing import Any

from ..cache import disk, pieces
from ..cache.area import Area
from ..cache.folders import FileEntry, FileList, Folder, listing_of, remove, sizes_and_times
from ..layout import elf
from ..protocol import ArtifactAbsent, BuildInputs, BuildKeys, BuildRecord, CommandFailed, Refusal
from ..shell.keeper import Keeper
from ..system.processes import LINUX
from . import cargo, environment, shims
from .includes import Includes

_TIMEOUT = 6 * 3600
_SIZES = ".abtest-sizes"  # a record of the files in a folder of the cache, as they were left
# A time of day, and an ELF file's build id, which is a hash of all else in it.
_TIMES = re.compile(rb"\d\d:\d\d:\d\d([.,]\d+)?|\x04\0\0\0\x14\0\0\0\x03\0\0\0GNU\0.{20}", re.DOTALL)
_BUILD_RULES = re.compile(r"(^|/)((GNU)?[Mm]akefile|configure)[^/]*$|\.(mk|m4)$")


class Workspace:
    """Builds happen at one fixed path, which exists only while they do."""

    def __init__(self, area: Area) -> None:
        self.area = area
        self.folders: dict[str, Folder] = {}
        self.includes = Includes(area.blobs)

    def find(self, key: str) -> BuildRecord | None:
        manifest = self.area.read("builds", key)
        if manifest is None or (manifest["fetch"] and not self.fetched(manifest["fetch"])):
            return None
        inputs = [blob for link in manifest["links"].values() for blob in link.get("inputs", {}).values()]
        if missing := self.area.blobs.missing([*_blobs(manifest["files"]), *inputs]):
            self.area.damaged += map(self.area.blobs.path, missing)
            return None
        os.utime(os.path.join(self.area.root, "builds", key + ".json"))  # `abtest gc` drops the longest unused
        return _record(key, manifest)

    def adopt(self, key: str, manifest: dict[str, Any]) -> None:
        """One that another host has made. Its blobs are here already."""
        self.area.write("builds", key, manifest)

    def differing(self, first: str, second: str) -> list[str]:
        """The paths at which two builds' artifacts differ in more than a time of day."""
        one, other = (self.area.manifest(key)["files"] for key in (first, second))
        paths = [path for path in {**one, **other} if one.get(path, [])[:2] != other.get(path, [])[:2]]
        return [path for path in paths if self._timeless(one.get(path)) != self._timeless(other.get(path))]

    def _timeless(self, entry: list[Any] | None) -> bytes | None:
        """A time that lies across two pieces is missed, and then the two builds are measured against each other."""
        if not (entry and entry[1]):
            return None
        digest = hashlib.sha256()
        for piece in self.area.blobs.in_pieces(entry[1]):
            digest.update(_TIMES.sub(b"", piece))
        return digest.digest()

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
        self._run(inputs["fetch"] or "", folder.path, environment.of_build(self.area, inputs, key))
        added = {path: entry for path, entry in folder.read(["."]).items() if path not in inputs["sources"]}
        deps = self.area.folder("deps", key)
        self.area.write(deps, _SIZES, sizes_and_times(deps))
        self.area.write("fetches", key, added)

    def build(self, keys: BuildKeys, inputs: BuildInputs) -> BuildRecord:
        area = self.area
        home = area.folder("workspaces", keys["recipe"])
        parked, links = os.path.join(home, "tree"), os.path.join(home, "links")
        fetched = listing_of(area.read("fetches", keys["fetch"])) if keys["fetch"] else {}
        listing = {**fetched, **listing_of(inputs["sources"])}
        folder = self.folders.setdefault(keys["recipe"], Folder(area.build, area.blobs, area.stored_build))
        os.makedirs(area.run, exist_ok=True)
        # A build that is cut short never parks its tree, so its half-made files are never built upon.
        left = area.read(home, _SIZES)
        intact = left is not None and os.path.isdir(parked) and left == sizes_and_times(parked)
        intact = intact and all(map(area.load, glob.glob(glob.escape(links) + "/*.json")))
        previous = area.read("workspaces", keys["recipe"]) if intact and keys["incremental"] else None
        remove(area.build)
        if os.path.isdir(parked):
            os.rename(parked, area.build)
        clean = previous is None or _beyond_make(listing_of(previous), listing)
        if clean:
            remove(links)
            folder.become(listing, spared=cargo.built_dependencies(area.build, left if intact else ()))
            changed = [path for path in inputs["sources"] if listing[path].mtime > inputs["epoch"] * 10**9]
        else:
            changed = _changed(listing_of(previous or {}), listing)
            self._update(folder, listing, changed)
        os.makedirs(links, exist_ok=True)
        area.write("workspaces", keys["recipe"], listing)
        key = keys["clean"] if clean else keys["incremental"] or ""
        try:
            record = self._make(key, keys, inputs, folder, links)
        except Refusal:
            # The next build writes these again, since what is generated from them may not have been made.
            unmade = {path: listing[path]._replace(blob="") for path in changed}
            area.write("workspaces", keys["recipe"], {**listing, **unmade})
            self._park(home, inputs)
            raise
        self._park(home, inputs)
        return record

    def _update(self, folder: Folder, listing: FileList, changed: list[str]) -> None:
        # These come first: a committed C file that is generated from a changed one must stay the older of the two.
        for path in self.includes.compiled_with(changed, listing):
            with contextlib.suppress(FileNotFoundError):  # the build has removed it
                os.utime(os.path.join(folder.path, path), ns=(time.time_ns(),) * 2)
        for path in changed:
            folder.write(path, FileEntry(listing[path].mode, listing[path].blob, time.time_ns()))
        time.sleep(0.02)  # file times lag the clock by up to a tick, and products must come out newer

    def _park(self, home: str, inputs: BuildInputs) -> None:
        if not inputs["build"]:
            remove(self.area.build)
            return
        is_built_upon = inputs["incremental"] or cargo.has_crates(inputs["sources"])
        self.area.write(home, _SIZES, sizes_and_times(self.area.build) if is_built_upon else None)
        os.rename(self.area.build, os.path.join(home, "tree"))

    def _make(self, key: str, keys: BuildKeys, inputs: BuildInputs, folder: Folder, links: str) -> BuildRecord:
        area = self.area
        if inputs["build"]:
            env = environment.of_build(area, inputs, keys["fetch"])
            env["ABTEST_CACHE"] = area.folder("workspaces", keys["recipe"], "cache")
            env["CCACHE_NAMESPACE"] = keys["toolchain"]  # ccache itself sees only a wrapper, not what is behind it
            record_to = (area.blobs.folder, links, area.build) if inputs["layouts"] and LINUX else None
            env.update(
                shims.install(os.path.join(area.run, "shims"), env, keys["toolchain"], record_to, inputs["debug"])
            )
            self._run(inputs["build"], area.build, env)
        tops = []
        for pattern in inputs["artifacts"] or ["."]:
            literal = os.path.join(area.build, pattern)
            matches = glob.glob(os.path.join(glob.escape(area.build), pattern), recursive=True)
            if not matches and not os.path.lexists(literal):
                raise ArtifactAbsent(pattern)
            tops += [os.path.relpath(match, area.build) for match in matches or [literal]]
        artifacts = folder.read(tops)
        contents = [(path, entry.mode, entry.blob) for path, entry in artifacts.items()]
        manifest = {
            "files": artifacts,
            "digest": hashlib.sha256(json.dumps([contents, keys["fetch"]]).encode()).hexdigest(),
            "fetch": keys["fetch"],
            "is_copy": keys["is_copy"],
            **self._binaries(artifacts, links),
        }
        area.write("builds", key, manifest)
        return _record(key, manifest)

    def _binaries(self, artifacts: FileList, links: str) -> dict[str, Any]:
        """Match each native file with the link that made it."""
        binaries, records = {}, {}
        as_linked = partial(pieces.replaced, old=os.fsencode(self.area.stored_build), new=os.fsencode(self.area.build))
        for path, entry in artifacts.items():
            if not stat.S_ISREG(entry.mode) or not (entry.mode & 0o111 or ".so" in path):
                continue
            data = self.area.blobs.get(entry.blob)
            if not elf.is_native(data):
                continue
            record = self.area.read(links, elf.identity(data, as_linked))
            if record is None:
                record = {"fixed": "it was not linked through a gcc or clang on PATH", "functions": 0}
            elif len(data) > record["size"] + 4096:
                record["fixed"] = "something was added to it after linking"
            elif not record["functions"]:
                record["fixed"] = record["fixed"] or "its functions have no sections of their own"
            records[path] = {**record, "tree": self.area.build, "search_path": os.fsdecode(elf.search_path(data)[1])}
            binaries[path] = {
                "content": entry.blob,
                "size": len(data),
                "functions": record["functions"],
                "fixed": record["fixed"],
            }
        return {"binaries": binaries, "links": records}

    def _run(self, line: str, folder: str, env: dict[str, str]) -> None:
        keeper = Keeper(folder, env, (), env["TMPDIR"])
        try:
            outcome = keeper.run(line, _TIMEOUT, ("stdout", "merged", "log"))
        finally:
            keeper.end()
        disk.require_room(self.area.run)
        if outcome["status"]:
            raise CommandFailed(outcome)


def _record(key: str, manifest: dict[str, Any]) -> BuildRecord:
    return {"key": key, "digest": manifest["digest"], "binaries": manifest["binaries"]}


def _blobs(listing: dict[str, Any]) -> list[str]:
    return [entry.blob for entry in listing_of(listing).values() if entry.blob]


def _beyond_make(previous: FileList, listing: FileList) -> bool:
    """A deleted source leaves its products behind, and make does not notice that its flags have changed."""
    changed = (path for path in _changed(previous, listing) if path in previous)
    return not previous.keys() <= listing.keys() or any(map(_BUILD_RULES.search, changed))


def _changed(previous: FileList, listing: FileList) -> list[str]:
    return [path for path, entry in listing.items() if path not in previous or previous[path][:2] != entry[:2]]
