"""Builds and trials on a real machine, each written to the store as it ends.

An experiment is a function of its plan and of what the lab answers. To resume, it is run again from the
start, and the lab answers from the store for as long as it can.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from abtest.builds import layouts
from abtest.builds.builder import Builder
from abtest.builds.toolchain import digest
from abtest.errors import NO_ROOM, AbtestError, DiskFull, TimedOut, Untestable
from abtest.model import Arm, Build, Progress, Scenario, Trial
from abtest.store.database import Store
from abtest.trials.design import Design
from abtest.trials.running import CannotMove, Trials


class Lab(Protocol):
    def progress(self, message: str) -> None: ...

    def build(self, tree: str, label: str, clean: bool = False, attempt: int = 0) -> Build:
        """An attempt that has failed fails again; another attempt is a new chance."""

    def build_patch(self, tree: str, label: str) -> Build:
        """With two tries, and two more whenever the experiment is resumed."""

    def twins(self, ends: Sequence[Build], scenario: Scenario) -> list[tuple[Build, Build]]:
        """Each end with a second build of its tree, if the two differ in a file that the scenario uses."""

    def unmoved(self, builds: Sequence[Build]) -> list[str]:
        """The binaries that differ among these builds, and whose layout cannot vary."""

    def varying(self, builds: Sequence[Build]) -> list[str]:
        """The binaries that layouts would relink in a trial of these builds."""

    def trial(self, design: Design, rounds: Callable[[float, float], int], seconds: float) -> Trial: ...


class RealLab:
    def __init__(
        self,
        builder: Builder,
        trials: Trials,
        cpus: dict[str, list[int]],
        store: Store,
        name: str,
        say: Progress,
    ) -> None:
        self.builder = builder
        self.trials = trials
        self.cpus = cpus  # by scenario
        self.store = store
        self.name = name
        self.say = say
        self.stored = store.trials(name)
        self.failures = store.failures(name)
        self.builds: dict[tuple[str, bool], Build] = {}
        self.origins: dict[str, tuple[str, str]] = {}  # by digest: a tree that gives it, and its label
        self.broken_patches: dict[str, Untestable] = {}
        self.tried: set[str] = set()
        self.labels: dict[str, str] = {}  # by digest
        self.done: list[Trial] = []
        self.recent: list[str] = []  # the failures since the last trial
        self.varied: set[str] = set()
        self.fixed: dict[str, str] = self.failures.get("fixed", {})

    def progress(self, message: str) -> None:
        self.say(message)

    def build(self, tree: str, label: str, clean: bool = False, attempt: int = 0) -> Build:
        key = tree, clean and self.builder.recipe.incremental
        if key not in self.builds:
            failure = digest(key, attempt) if attempt else digest(key)
            self.tried.add(tree)
            self._fail_again(failure)
            try:
                self._enter(key, label, self.builder.build(tree, clean, label, self.say))
            except Untestable as error:
                if key[1] or not self.builder.recipe.incremental or self.builds:
                    self._remember(failure, error)
                    raise
                # The first build starts from what another experiment left, perhaps a failure.
                self.builds[key] = self.build(tree, label, clean=True)
        return self.builds[key]

    def build_patch(self, tree: str, label: str) -> Build:
        for _ in range(0 if tree in self.broken_patches else 2):
            self.tried.add(tree)
            try:
                if (tree, False) not in self.builds:
                    self._enter((tree, False), label, self.builder.build(tree, False, label, self.say))
                self.broken_patches.pop(tree, None)
                return self.builds[tree, False]
            except Untestable as error:
                _refuse_if_disk_full(error)
                self.broken_patches[tree] = error
        raise self.broken_patches[tree]

    def _enter(self, key: tuple[str, bool], label: str, build: Build) -> None:
        """Samples of one build must not be continued with another."""
        record = "built " + digest(key)
        # An experiment that has no such records still has the base in its first trial.
        unknown_base = (
            not self.builds and self.stored and all(build.digest not in t.builds for t in self.stored.values())
        )
        if self.stored and (self.failures.get(record, build.digest) != build.digest or unknown_base):
            raise AbtestError(
                f"The build of {label} differs from the one that was measured: the cache has lost that one and the "
                "build is not repeatable, or a variable such as CFLAGS has changed.",
                "Set the variables as they were, or start the experiment anew. `abtest report` still shows it.",
            )
        self.store.add_failure(self.name, record, build.digest)
        self.builds[key] = build
        self.labels.setdefault(build.digest, label)
        self.origins.setdefault(build.digest, (key[0], label))

    def twins(self, ends: Sequence[Build], scenario: Scenario) -> list[tuple[Build, Build]]:
        found: list[tuple[Build, Build]] = []
        for build in ends if self.builder.recipe.build else ():
            twin = self._copy(build, 1)
            paths = self.builder.differing(build, twin)
            designs = (Design(scenario, (Arm(each),), seed=0, patient=True) for each in (build, twin))
            if paths and any(self.trials.reads_any(design, self.cpus[scenario.name], paths) for design in designs):
                found.append((build, twin))
            elif self.builder.recipe.incremental and not found:
                break  # a clean build of the other end would cost as much as many of its patches
        return found

    def _copy(self, build: Build, number: int) -> Build:
        """Another build of its tree. It keeps the digest, which stands for the variant."""
        tree, label = self.origins[build.digest]
        try:
            return replace(self.builder.build(tree, True, label, self.say, number), digest=build.digest)
        except Untestable as error:
            _refuse_if_disk_full(error)
        try:
            return replace(self.builder.build(tree, True, label, self.say, number), digest=build.digest)
        except Untestable as error:
            error.build = build.digest
            raise

    def unmoved(self, builds: Sequence[Build]) -> list[str]:
        return [path for path in layouts.differing(builds) if path not in self.varying(builds)]

    def varying(self, builds: Sequence[Build]) -> list[str]:
        if not self.builder.recipe.layouts:
            self.fixed.update(dict.fromkeys(layouts.differing(builds), "--no-layouts was given"))
        self.fixed.update(layouts.fixed(builds, self.fixed))
        return [path for path in layouts.differing(builds) if path not in self.fixed]

    def trial(self, design: Design, rounds: Callable[[float, float], int], seconds: float) -> Trial:
        builds = [arm.build for arm in design.arms]
        key = digest(design.scenario.name, design.seed, [(arm.build.digest, arm.layout) for arm in design.arms])
        if design.fresh_builds or design.pause_idle:
            key = digest(key, design.fresh_builds, design.pause_idle)
        self._fail_again(key)
        start = time.monotonic()
        while True:
            paths = self.varying(builds)
            design = replace(design, padded=tuple(paths), widest=layouts.widest_gap(builds, paths))
            try:
                if key not in self.stored:
                    self.stored[key] = self._run(design, rounds, seconds)
                    self.store.add_trial(self.name, key, self.stored[key])
                break
            except CannotMove as error:
                self.fixed[error.args[0]] = error.args[1]
                self.store.add_failure(self.name, "fixed", self.fixed)
            except Untestable as error:
                error.seconds = time.monotonic() - start
                self._remember(key, error)
                raise
        self.recent.clear()
        self.varied.update(paths)
        self.done.append(self.stored[key])
        return self.stored[key]

    def _run(self, design: Design, rounds: Callable[[float, float], int], seconds: float) -> Trial:
        start = time.monotonic()
        if design.fresh_builds:
            arms = tuple(replace(arm, build=self._copy(arm.build, design.seed)) for arm in design.arms)
            design = replace(design, arms=arms)
        building = time.monotonic() - start
        trial = self.trials.run(design, self.cpus[design.scenario.name], rounds, seconds)
        return replace(trial, seconds=trial.seconds + building, overhead=trial.overhead + building)

    def _remember(self, key: str, error: Untestable) -> None:
        _refuse_if_disk_full(error)
        about = {name: getattr(error, name) for name in ("phase", "problem", "build", "log", "seconds")}
        self.failures[key] = {
            **about,
            "output": error.output[-20_000:],
            "timed_out": isinstance(error, TimedOut),
        }
        self.store.add_failure(self.name, key, self.failures[key])
        self.recent.append(key)

    def forgive(self) -> None:
        """What ended the experiment may have been the network or the memory, so resuming tries it again."""
        for key in self.recent:
            self.store.drop_failure(self.name, key)

    def _fail_again(self, key: str) -> None:
        if key in self.failures:
            about = dict(self.failures[key])
            raise (TimedOut if about.pop("timed_out") else Untestable)(**about)


def _refuse_if_disk_full(error: Untestable) -> None:
    if NO_ROOM.search(error.output):
        raise DiskFull(error.cause)
