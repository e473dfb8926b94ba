"""Build a tree, or find it built."""

import time
from dataclasses import asdict
from fnmatch import fnmatchcase
from os.path import normpath
from pathlib import Path
from typing import Any

from abtest.builds.sources import EPOCH, Files, Sources
from abtest.builds.toolchain import Toolchain, digest
from abtest.errors import AbtestError, Untestable
from abtest.model import Binary, Build, Progress, Recipe
from abtest.runners.session import Runner


class Builder:
    def __init__(
        self,
        runner: Runner,
        sources: Sources,
        toolchain: Toolchain,
        recipe: Recipe,
        base: str,
        files: str,
        logs: Path,
    ) -> None:
        self.runner = runner
        self.sources = sources
        self.session = sources.session
        self.toolchain = toolchain
        self.recipe = recipe
        self.logs = logs
        self.base = sources.files(base)
        # A build sees the scenario's files only if it names them: editing a scenario should cost no build.
        uses_files = "ABTEST_FILES" in f"{recipe.build} {recipe.fetch} {recipe.env}"
        self.files = sources.files(files) if uses_files else {}
        inputs = recipe.build, recipe.artifacts, recipe.fetch, recipe.env, recipe.layouts, self.files
        self.key = digest(toolchain.key, inputs)
        self.compiled = 0
        self.repeated = 0
        self.seconds = 0.0

    def build(self, tree: str, clean: bool, label: str, progress: Progress, copy: int = 0) -> Build:
        """A `clean` build is never made on top of another variant's. Each `copy` is built apart from the others."""
        files = self.sources.files(tree)
        newer = frozenset(path for path, entry in files.items() if self.base.get(path) != entry)
        fetch = self._fetch_key(files)
        clean_key = digest(self.key, tree, sorted(newer), fetch, copy)
        keys = {
            "toolchain": self.toolchain.key,
            "recipe": self.key,
            "fetch": fetch,
            "clean": clean_key,
            "incremental": digest(clean_key, "incremental") if self.recipe.incremental and not clean else None,
        }
        # In this order, so that a resumed experiment gets the build that it had, though a clean one was made since.
        for key in filter(None, (keys["incremental"], keys["clean"])):
            if found := self.session.call("cached", key=key):
                return _build(found)
        start = time.monotonic()
        request = {
            "recipe": {**asdict(self.recipe), "inherit": self.toolchain.inherit, "epoch": EPOCH},
            "sources": self.sources.listing(files, newer),
            "files": self.sources.listing(self.files),
        }
        try:
            if fetch and not self.session.call("fetched", key=fetch):
                progress(f"fetching the dependencies of {label}")
                with self.runner.start("fetch") as online:
                    self._check(online.call("fetch", key=fetch, **request), "fetch", tree)
            progress(f"building {label}" + " again, to see how two builds of it differ" * (copy == 1))
            self.compiled += not copy
            self.repeated += bool(copy)
            return _build(self._check(self.session.call("build", keys=keys, **request), "build", tree))
        finally:
            self.seconds += time.monotonic() - start

    def differing(self, first: Build, second: Build) -> list[str]:
        return list(self.session.call("differing", first=first.key, second=second.key))

    def _fetch_key(self, files: Files) -> str | None:
        if not self.recipe.fetch:
            return None
        locks = {
            path: entry
            for path, entry in files.items()
            if any(fnmatchcase(path, normpath(p)) for p in self.recipe.locks)
        }
        if self.recipe.locks and not locks:
            raise AbtestError(f"No committed file matches `locks`: {', '.join(self.recipe.locks)}.", "Check the paths.")
        # With no lock file to go by, only the base is known to be the same from one experiment to the next.
        return digest(self.toolchain.key, self.recipe.fetch, self.recipe.env, self.files, locks or self.base)

    def _check(self, reply: dict[str, Any], phase: str, tree: str) -> dict[str, Any]:
        if "absent" in reply:
            raise Untestable(phase, f"made no {reply['absent']!r}, which `artifacts` lists", "")
        if "failed" in reply:
            output = reply["failed"]["stdout"]
            self.logs.mkdir(parents=True, exist_ok=True)
            log = self.logs / f"{phase}-{tree[:12]}.log"
            log.write_text(output, encoding="utf-8")
            raise Untestable(phase, f"failed with status {reply['failed']['status']}", output, log=str(log))
        return reply


def _build(reply: dict[str, Any]) -> Build:
    return Build(reply["key"], reply["digest"], {path: Binary(**about) for path, about in reply["binaries"].items()})
