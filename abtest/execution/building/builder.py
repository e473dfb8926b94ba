"""Build a tree, or find it built."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from abtest.agent import protocol
from abtest.errors import AbtestError, Untestable
from abtest.execution.building.sources import EPOCH, Files, Sources
from abtest.execution.building.toolchain import Toolchain, digest
from abtest.execution.executor import Project
from abtest.execution.jobs import BuildJob, Built
from abtest.model import Binary, Build
from abtest.planning import dependencies
from abtest.progress import BuildFailed, Building, Listener, Preparing
from abtest.runners.session import Runner, Session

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
        self.project = project
        self.base = sources.files(project.base)
        # A build sees the scenario's files only if it names them: editing a scenario should cost no build.
        uses_files = "ABTEST_FILES" in f"{recipe.build} {recipe.fetch} {recipe.env}"
        self.files = sources.files(project.files) if uses_files else {}
        settings = recipe.build, recipe.artifacts, recipe.fetch, recipe.env, recipe.layouts, project.absent
        self.key = digest(toolchain.key, settings, self.files)
        self.has_built = False
        self.last_seconds: dict[bool, float] = {}  # by whether it was incremental

    @cached_property
    def epoch(self) -> str:
        """Where builds cannot be traced, nothing shows that those of another experiment still hold."""
        if self.runner.image or not self.recipe.build:
            return ""
        return self.session.call(protocol.FindEpoch(self.key)) or self.project.experiment

    def build(self, job: BuildJob) -> Built:
        files = self.sources.files(job.tree)
        keys = self._keys(files, job.copy)
        if found := self.session.call(protocol.FindBuild(keys["build"])):
            return Built(_from_record(found))
        start, inputs = time.monotonic(), self._inputs(files)
        self.fetch(keys["fetch"], job.tree, job.label)
        log, is_incremental = self._log("build", job.tree), keys["incremental"] and self.has_built
        self.listener(Building(job.label, job.copy == 1, str(log), self.last_seconds.get(is_incremental)))
        try:
            with self._failures_of("build", job.tree):
                record = self.session.call(protocol.MakeBuild(keys, inputs), log)
        except Untestable as error:
            self.listener(BuildFailed(job.label, error.problem, error.log))
            raise
        log.unlink(missing_ok=True)  # only those of failures are kept
        self.has_built, self.last_seconds[is_incremental] = True, time.monotonic() - start
        return Built(_from_record(record), compiled=True, seconds=self.last_seconds[is_incremental])

    def start_from(self, job: BuildJob) -> Built:
        built, files = self.build(job), self.sources.files(job.tree)
        if self.recipe.build and self.recipe.incremental:
            self.listener(Preparing(f"bringing the build tree back to {job.label}"))
            with self._failures_of("build", job.tree):
                self.session.call(protocol.ReturnTree(self._keys(files), self._inputs(files)))
        return built

    def fetch(self, key: str | None, tree: str, label: str) -> None:
        """Unless that has been done."""
        with _FETCHING:
            if key and not self.session.call(protocol.IsFetched(key)):
                log, files = self._log("fetch", tree), self.sources.files(tree)
                self.listener(Preparing(f"fetching the dependencies of {label}; log: {log}"))
                with self.runner.start("fetch", self.lane) as online, self._failures_of("fetch", tree):
                    online.call(protocol.Fetch(key, self._inputs(files)), log)

    def _log(self, phase: str, tree: str) -> Path:
        self.logs.mkdir(parents=True, exist_ok=True)
        return self.logs / f"{phase}-{tree[:12]}.log"

    def _keys(self, files: Files, copy: int = 0) -> protocol.BuildKeys:
        fetch = self._fetch_key(files)
        # By its files, since one tree has more of them once a submodule or Git LFS has been fetched.
        tree = self.key, self.epoch, files, sorted(self._newer(files)), self._oldest(files), fetch
        return protocol.BuildKeys(
            toolchain=self.toolchain.key,
            recipe=self.key,
            surroundings=self.epoch,
            tree=digest(self.key, self.epoch, self.lane),  # each lane builds in a tree of its own
            fetch=fetch,
            build=digest(*tree, copy),
            is_copy=bool(copy),
            twin_of=digest(*tree, 0) if copy == 1 else None,
            incremental=self.recipe.incremental and not copy,
        )

    def with_debug_information(self, trees: tuple[str, str], label: str) -> list[Build]:
        """Of an incremental recipe, only for what is compiled anew between the two. All else is the same in both."""
        files = [self.sources.files(tree) for tree in trees]
        keys = [digest(self.key, self.epoch, "debug", files, tree) for tree in trees]
        found = [record for key in keys if (record := self.session.call(protocol.FindBuild(key)))]
        if len(found) == len(trees):
            return list(map(_from_record, found))
        self.listener(Building(f"{label} with debug information"))
        if self.recipe.incremental:
            self._aside(trees[1], digest(self.key, "in passing"), debug=False)
        return [self._aside(tree, key, debug=True) for tree, key in zip(trees, keys, strict=True)]

    def _aside(self, tree: str, key: str, debug: bool) -> Build:
        """Always made anew, and kept under a key that no variant's build has."""
        files = self.sources.files(tree)
        keys = self._keys(files)
        keys.update({"build": key, "is_copy": True})
        with self._failures_of("build", tree):
            return _from_record(self.session.call(protocol.MakeBuild(keys, self._inputs(files, debug))))

    def _newer(self, files: Files) -> frozenset[str]:
        return frozenset(path for path, entry in files.items() if self.base.get(path) != entry)

    def _oldest(self, files: Files) -> list[str]:
        return [path for path in self.project.untracked if path in files]

    def _inputs(self, files: Files, debug: bool = False) -> protocol.BuildInputs:
        recipe = self.recipe
        return protocol.BuildInputs(
            build=recipe.build,
            fetch=recipe.fetch,
            artifacts=list(recipe.artifacts),
            layouts=recipe.layouts,
            debug=debug,
            env=recipe.env,
            inherit=self.toolchain.inherit,
            epoch=EPOCH,
            absent=list(self.project.absent),
            sources=self.sources.send(files, self.base, self.project.untracked),
            files=self.sources.send(self.files),
        )

    def _fetch_key(self, files: Files) -> str | None:
        if not self.recipe.fetch:
            return None
        locks = dependencies.locks_among(files, self.recipe)
        if self.recipe.locks and not locks:
            raise AbtestError(f"No committed file matches `locks`: {', '.join(self.recipe.locks)}.", "Check the paths.")
        # Two fetches that were made at different times can differ by whatever was released in between.
        occasion = self.project.experiment if self.recipe.fetches_anew else ""
        about = self.toolchain.key, self.toolchain.versions.get("python3"), self.recipe.fetch, self.recipe.env
        # With no lock file to go by, only the base is known to be the same from one experiment to the next.
        return digest(about, self.files, occasion, locks or self.base)

    @contextmanager
    def _failures_of(self, phase: str, tree: str) -> Iterator[None]:
        try:
            yield
        except protocol.SurroundingsChanged as changed:
            raise AbtestError(
                f"{changed.path}, which the build uses, has changed during the experiment.",
                "Start the experiment anew.",
            ) from None
        except protocol.ArtifactAbsent as absent:
            raise Untestable(phase, f"made no {absent.pattern!r}, which `artifacts` lists", "") from None
        except protocol.CommandFailed as failed:
            status, output = failed.result["status"], failed.result["stdout"]
            log = self._log(phase, tree)
            log.write_text(output, encoding="utf-8")
            raise Untestable(phase, f"failed with status {status}", output, log=str(log)) from None


def _from_record(record: protocol.BuildRecord) -> Build:
    binaries = {path: Binary(**about) for path, about in record["binaries"].items()}
    return Build(record["key"], record["digest"], binaries, repeats=record["repeats"])
