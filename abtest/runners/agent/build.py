"""Turn a source listing into stored artifacts."""

from __future__ import annotations

import glob
import hashlib
import json
import os
import re
import stat
import time
from string import Template
from typing import Any

from . import disk, elf, host, shims
from .area import Area
from .folders import Entry, Folder, Listing, listing_of, remove, sizes_and_times
from .keeper import Keeper
from .processes import LINUX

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

    def cached(self, key: str) -> dict[str, Any] | None:
        manifest = self.area.read("builds", key)
        if manifest is None or (manifest["fetch"] and not self.fetched(manifest["fetch"])):
            return None
        inputs = [blob for link in manifest["links"].values() for blob in link.get("inputs", {}).values()]
        if self.area.blobs.missing([*_blobs(manifest["files"]), *inputs]):
            return None
        os.utime(os.path.join(self.area.root, "builds", key + ".json"))
        return {"key": key, "digest": manifest["digest"], "binaries": manifest["binaries"]}

    def differing(self, first: str, second: str) -> list[str]:
        """The paths at which two builds' artifacts differ in more than a time of day."""
        one, other = (self.area.read("builds", key)["files"] for key in (first, second))
        paths = [path for path in {**one, **other} if one.get(path, [])[:2] != other.get(path, [])[:2]]
        return [path for path in paths if self._timeless(one.get(path)) != self._timeless(other.get(path))]

    def _timeless(self, entry: list[Any] | None) -> bytes | None:
        return _TIMES.sub(b"", self.area.blobs.get(entry[1])) if entry and entry[1] else None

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

    def fetch(self, key: str, recipe: dict[str, Any], sources: dict[str, Any], files: dict[str, Any]) -> Any:
        """Dependencies go to ABTEST_DEPS, or into the tree, from where they join every build's."""
        folder = Folder(self.area.slot("f", 0), self.area.blobs, self.area.build)
        folder.become(listing_of(sources))
        remove(self.area.folder("deps", key))
        outcome = self._run(recipe["fetch"], folder.path, self._environment(recipe, key, files))
        if outcome["status"]:
            return {"failed": outcome}
        added = {path: entry for path, entry in folder.read(["."]).items() if path not in sources}
        deps = self.area.folder("deps", key)
        self.area.write(deps, _SIZES, sizes_and_times(deps))
        self.area.write("fetches", key, added)
        return {}

    def build(
        self, keys: dict[str, Any], recipe: dict[str, Any], sources: dict[str, Any], files: dict[str, Any]
    ) -> Any:
        area = self.area
        home = area.folder("workspaces", keys["recipe"])
        parked, links = os.path.join(home, "tree"), os.path.join(home, "links")
        fetched = listing_of(area.read("fetches", keys["fetch"])) if keys["fetch"] else {}
        listing = {**fetched, **listing_of(sources)}
        folder = self.folders.setdefault(keys["recipe"], Folder(area.build, area.blobs, area.build))
        os.makedirs(area.run, exist_ok=True)
        # A build that is cut short never parks its tree, so its half-made files are never built upon.
        intact = keys["incremental"] and os.path.isdir(parked) and area.read(home, _SIZES) == sizes_and_times(parked)
        previous = area.read("workspaces", keys["recipe"]) if intact else None
        remove(area.build)
        if os.path.isdir(parked):
            os.rename(parked, area.build)
        clean = previous is None or _beyond_make(listing_of(previous), listing)
        if clean:
            remove(links)
            folder.become(listing)
        else:
            _update(folder, listing_of(previous or {}), listing)
        os.makedirs(links, exist_ok=True)
        area.write("workspaces", keys["recipe"], listing)
        reply = self._make(keys["clean" if clean else "incremental"], keys, recipe, files, folder, links)
        if recipe["build"]:
            area.write(home, _SIZES, sizes_and_times(area.build) if recipe["incremental"] else None)
            os.rename(area.build, parked)
        else:
            remove(area.build)
        return reply

    def _make(
        self, key: str, keys: dict[str, Any], recipe: dict[str, Any], files: Any, folder: Folder, links: str
    ) -> Any:
        area = self.area
        if recipe["build"]:
            env = self._environment(recipe, keys["fetch"], files)
            env["ABTEST_CACHE"] = area.folder("workspaces", keys["recipe"], "cache")
            env["CCACHE_NAMESPACE"] = keys["toolchain"]  # ccache itself sees only a wrapper, not what is behind it
            record_to = (area.blobs.folder, links, area.build) if recipe["layouts"] and LINUX else None
            env.update(shims.install(os.path.join(area.run, "shims"), env, keys["toolchain"], record_to))
            outcome = self._run(recipe["build"], area.build, env)
            if outcome["status"]:
                return {"failed": outcome}
        tops = []
        for pattern in recipe["artifacts"] or ["."]:
            literal = os.path.join(area.build, pattern)
            matches = glob.glob(os.path.join(glob.escape(area.build), pattern), recursive=True)
            if not matches and not os.path.lexists(literal):
                return {"absent": pattern}
            tops += [os.path.relpath(match, area.build) for match in matches or [literal]]
        artifacts = folder.read(tops)
        contents = [(path, entry.mode, entry.blob) for path, entry in artifacts.items()]
        manifest = {
            "files": artifacts,
            "digest": hashlib.sha256(json.dumps([contents, keys["fetch"]]).encode()).hexdigest(),
            "fetch": keys["fetch"],
            **self._binaries(artifacts, links),
        }
        area.write("builds", key, manifest)
        return self.cached(key)

    def _binaries(self, artifacts: Listing, links: str) -> dict[str, Any]:
        """Match each native file with the link that made it."""
        binaries, records = {}, {}
        for path, entry in artifacts.items():
            if not stat.S_ISREG(entry.mode) or not (entry.mode & 0o111 or ".so" in path):
                continue
            data = self.area.blobs.get(entry.blob)
            if not elf.is_native(data):
                continue
            record = self.area.read(links, elf.identity(data))
            if record is None:
                record = {"fixed": "it was not linked through a gcc or clang on PATH", "functions": 0}
            elif len(data) > record["size"] + 4096:
                record["fixed"] = "something was added to it after linking"
            elif not record["functions"]:
                record["fixed"] = record["fixed"] or "its functions have no sections of their own"
            records[path] = {**record, "search_path": os.fsdecode(elf.search_path(data)[1])}
            binaries[path] = {
                "content": entry.blob,
                "size": len(data),
                "functions": record["functions"],
                "fixed": record["fixed"],
            }
        return {"binaries": binaries, "links": records}

    def _environment(self, recipe: dict[str, Any], fetch: str | None, files: dict[str, Any]) -> dict[str, str]:
        area = self.area
        temp = os.path.join(area.run, "tmp")
        os.makedirs(temp, exist_ok=True)
        env = {name: os.environ[name] for name in recipe["inherit"] if name in os.environ}
        env.update(
            ABTEST_JOBS=str(len(host.cores())),
            TMPDIR=temp,
            SOURCE_DATE_EPOCH=str(recipe["epoch"]),
            GIT_CEILING_DIRECTORIES=area.root,
            CCACHE_DIR=area.folder("ccache"),
            CCACHE_TEMPDIR=temp,
            CCACHE_COMPILERCHECK="content",
            # Sources are written just before the build, and never during it.
            CCACHE_SLOPPINESS="include_file_ctime,include_file_mtime",
        )
        env.update(dependency_variables(area, fetch))
        if files:
            Folder(area.files, area.blobs, area.build).become(listing_of(files))
            env["ABTEST_FILES"] = area.files
        return with_settings(env, recipe["env"])

    def _run(self, line: str, folder: str, env: dict[str, str]) -> Any:
        keeper = Keeper(folder, env, (), env["TMPDIR"])
        try:
            outcome = keeper.run(line, _TIMEOUT, ("stdout", "merged"))
        finally:
            keeper.end()
        disk.require_room(self.area.run)
        return outcome


def _blobs(listing: dict[str, Any]) -> list[str]:
    return [entry.blob for entry in listing_of(listing).values() if entry.blob]


def _beyond_make(previous: Listing, listing: Listing) -> bool:
    """A deleted source leaves its products behind, and make does not notice that its flags have changed."""
    changed = (path for path, entry in previous.items() if path in listing and listing[path][:2] != entry[:2])
    return not previous.keys() <= listing.keys() or any(map(_BUILD_RULES.search, changed))


def _update(folder: Folder, previous: Listing, listing: Listing) -> None:
    for path, entry in listing.items():
        if path not in previous or previous[path][:2] != entry[:2]:
            folder.write(path, Entry(entry.mode, entry.blob, time.time_ns()))
    time.sleep(0.02)  # file times lag the clock by up to a tick, and products must come out newer


def dependency_variables(area: Area, fetch: str | None) -> dict[str, str]:
    if fetch is None:
        return {}
    deps = area.folder("deps", fetch)
    return {"ABTEST_DEPS": deps, "CARGO_HOME": deps + "/cargo", "GOMODCACHE": deps + "/go"}


def with_settings(env: dict[str, str], settings: dict[str, str]) -> dict[str, str]:
    """Add the config's `env`, in which `$NAME` stands for a variable that is already set."""
    return {**env, **{name: Template(value).safe_substitute(env) for name, value in settings.items()}}
