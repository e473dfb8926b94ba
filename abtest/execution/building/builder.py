"""Build a tree, or find it built."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from os.path import normpath
from pathlib import Path

from abtest.agent import protocol
from abtest.errors import AbtestError, Untestable
from abtest.execution.building.sources import EPOCH, Files, Sources
from abtest.execution.building.toolchain import Toolchain, digest
from abtest.execution.executor import Project
from abtest.execution.jobs import BuildJob, Built
from abtest.model import Binary, Build
from abtest.progress import BuildFailed, Building, Listener, Preparing
from abtest.runners.session import Runner, Session

_COMPILED = (".c", ".cc", ".cpp", ".cxx")
_FETCHING = threading.Lock()  # lanes share what is fetched


class Builder:
    def __init__(
        self,
        runner: Runner,
        session: Session,
        sources: Sources,
        toolchain: Toolchain,
        project: Project,
        listener: Listener,
        lane: int,
    ) -> None:
        self.runner = runner
        self.session = session
        self.lane = lane
        self.sources = sources
        self.toolchain = toolchain
        self.recipe = recipe = project.recipe
        self.logs = Path(project.logs)
        self.listener = listener
        self.base_tree = project.base
        self.base = sources.files(project.base)
        # A build sees the scenario's files only if it names them: editing a scenario should cost no build.
        uses_files = "ABTEST_FILES" in f"{recipe.build} {recipe.fetch} {recipe.env}"
        self.files = sources.files(project.files) if uses_files else {}
        self.key = digest(
            toolchain.key, (recipe.build, recipe.artifacts, recipe.fetch, recipe.env, recipe.layouts, self.files)
        )
        self.has_built = False
        self.last_seconds: dict[str, float] = {}  # of a clean build, and of an incremental one

    def build(self, job: BuildJob) -> Built:
        try:
            built = self._build(job)
        except Untestable:
            if self.has_built or job.clean or not self.recipe.incremental:
                raise
            # The first build starts from what another experiment left, perhaps a failure.
            built = self._build(replace(job, clean=True))
        self.has_built = True
        return built

    def _build(self, job: BuildJob) -> Built:
        files = self.sources.files(job.tree)
        newer = self._newer(files)
        keys = self._keys(job, files, newer)
        on_the_base = digest(keys["clean"], "on the base") if self._may_stand_for_clean(job, files, newer) else None
        # In this order, so that a resumed experiment gets the build that it had, though a clean one was made since.
        for key in (keys["incremental"], on_the_base, keys["clean"]):
            if key and (found := self.session.call(protocol.FindBuild(key))):
                return Built(_from_record(found))
        start, inputs, fetch = time.monotonic(), self._inputs(files, newer), keys["fetch"]
        self.fetch(fetch, job.tree, job.label)
        log, kind = self._log("build", job.tree), "incremental" if keys["incremental"] and self.has_built else "clean"
        self.listener(Building(job.label, job.copy == 1, str(log), self.last_seconds.get(kind)))
        if on_the_base and self._has_returned_to_the_base():
            keys["incremental"] = on_the_base
        try:
            with self._failures_of("build", job.tree):
                record = self.session.call(protocol.MakeBuild(keys, inputs), log)
        except Untestable as error:
            self.listener(BuildFailed(job.label, error.problem, error.log))
            raise
        log.unlink(missing_ok=True)  # only those of failures are kept
        self.last_seconds[kind] = time.monotonic() - start
        return Built(_from_record(record), compiled=True, seconds=self.last_seconds[kind])

    def fetch(self, key: str | None, tree: str, label: str) -> None:
        """Unless that has been done."""
        with _FETCHING:
            if key and not self.session.call(protocol.IsFetched(key)):
                log, files = self._log("fetch", tree), self.sources.files(tree)
                self.listener(Preparing(f"fetching the dependencies of {label}; log: {log}"))
                with self.runner.start("fetch", self.lane) as online, self._failures_of("fetch", tree):
                    online.call(protocol.Fetch(key, self._inputs(files, self._newer(files))), log)

    def _log(self, phase: str, tree: str) -> Path:
        self.logs.mkdir(parents=True, exist_ok=True)
        return self.logs / f"{phase}-{tree[:12]}.log"

    def _keys(self, job: BuildJob, files: Files, newer: frozenset[str]) -> protocol.BuildKeys:
        fetch = self._fetch_key(files)
        # By its files, since one tree has more of them once a submodule or Git LFS has been fetched.
        clean_key = digest(self.key, files, sorted(newer), fetch, job.copy)
        return protocol.BuildKeys(
            toolchain=self.toolchain.key,
            recipe=digest(self.key, self.lane) if self.lane else self.key,  # each lane builds in a tree of its own
            fetch=fetch,
            clean=clean_key,
            is_copy=bool(job.copy),
            incremental=digest(clean_key, "incremental") if self.recipe.incremental and not job.clean else None,
        )

    def _may_stand_for_clean(self, job: BuildJob, files: Files, newer: frozenset[str]) -> bool:
        """A build on top of the base's may. Build rules can forget a header, but hardly an object's own source."""
        only_units = files.keys() == self.base.keys() and all(path.endswith(_COMPILED) for path in newer)
        is_first_try = job.clean and not (job.copy or job.attempt)
        return self.recipe.incremental and is_first_try and bool(newer) and only_units

    def _has_returned_to_the_base(self) -> bool:
        """Build the base on top of the last variant. If that equals its clean build, no variant has left a trace."""
        clean = self._keys(BuildJob(self.base_tree, "the base"), self.base, frozenset())["clean"]
        if not self.session.call(protocol.FindBuild(clean)):
            return False
        try:
            returned = self._aside(self.base_tree, digest(clean, "returned"), incremental=True)
        except Untestable:
            return False
        return not self.session.call(protocol.ListDifferences(clean, returned.key))

    def with_debug_information(self, trees: tuple[str, str], label: str) -> list[Build]:
        """Of an incremental recipe, only for what is compiled anew between the two. All else is the same in both."""
        keys = [digest(self.key, "debug", list(map(self.sources.files, trees)), tree) for tree in trees]
        found = [record for key in keys if (record := self.session.call(protocol.FindBuild(key)))]
        if len(found) == len(trees):
            return list(map(_from_record, found))
        self.listener(Building(f"{label} with debug information"))
        partly = self.recipe.incremental and self.sources.files(trees[0]).keys() == self.sources.files(trees[1]).keys()
        passing = digest(self.key, "in passing")
        if partly:
            self._aside(trees[1], passing, incremental=True)
        try:
            return [self._aside(tree, key, partly, debug=True) for tree, key in zip(trees, keys, strict=True)]
        finally:
            if self.recipe.incremental:  # later builds must not inherit it
                self._aside(trees[0], passing, partly)

    def _aside(self, tree: str, key: str, incremental: bool, debug: bool = False) -> Build:
        """Always made anew, and kept under a key that no variant's build has."""
        files = self.sources.files(tree)
        newer = self._newer(files)
        keys, inputs = self._keys(BuildJob(tree, ""), files, newer), self._inputs(files, newer, debug)
        keys.update({"clean": key, "incremental": key if incremental else None, "is_copy": True})
        with self._failures_of("build", tree):
            return _from_record(self.session.call(protocol.MakeBuild(keys, inputs)))

    def _newer(self, files: Files) -> frozenset[str]:
        return frozenset(path for path, entry in files.items() if self.base.get(path) != entry)

    def _inputs(self, files: Files, newer: frozenset[str], debug: bool = False) -> protocol.BuildInputs:
        recipe = self.recipe
        return protocol.BuildInputs(
            build=recipe.build,
            fetch=recipe.fetch,
            artifacts=list(recipe.artifacts),
            incremental=recipe.incremental,
            layouts=recipe.layouts,
            debug=debug,
            env=recipe.env,
            inherit=self.toolchain.inherit,
            epoch=EPOCH,
            sources=self.sources.send(files, newer),
            files=self.sources.send(self.files),
        )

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

    @contextmanager
    def _failures_of(self, phase: str, tree: str) -> Iterator[None]:
        try:
            yield
        except protocol.ArtifactAbsent as absent:
            raise Untestable(phase, f"made no {absent.pattern!r}, which `artifacts` lists", "") from None
        except protocol.CommandFailed as failed:
            status, output = failed.result["status"], failed.result["stdout"]
            log = self._log(phase, tree)
            log.write_text(output, encoding="utf-8")
            raise Untestable(phase, f"failed with status {status}", output, log=str(log)) from None


def _from_record(record: protocol.BuildRecord) -> Build:
    return Build(record["key"], record["digest"], {path: Binary(**about) for path, about in record["binaries"].items()})
