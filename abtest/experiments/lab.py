"""Builds and trials on a real machine, each written to the store as it ends.

An experiment is a function of its plan and of what the lab answers. To resume, it is run again from the
start, and the lab answers from the store for as long as it can.
"""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from abtest.builds import layouts
from abtest.builds.builder import Builder
from abtest.builds.toolchain import digest
from abtest.errors import AbtestError, TimedOut, Untestable
from abtest.model import Build, Progress, Trial
from abtest.store.database import Store
from abtest.trials.running import CannotMove, Design, Trials


class Lab(Protocol):
    def progress(self, message: str) -> None: ...

    def build(self, tree: str, label: str, clean: bool = False) -> Build: ...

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
        self.tried: set[str] = set()
        self.labels: dict[str, str] = {}  # by digest
        self.done: list[Trial] = []
        self.recent: list[str] = []  # the failures since the last trial
        self.varied: set[str] = set()
        self.fixed: dict[str, str] = self.failures.get("fixed", {})

    def progress(self, message: str) -> None:
        self.say(message)

    def build(self, tree: str, label: str, clean: bool = False) -> Build:
        key = tree, clean and self.builder.recipe.incremental
        if key not in self.builds:
            self.tried.add(tree)
            self._fail_again(digest(key))
            try:
                self.builds[key] = self.builder.build(tree, clean, label, self.say)
            except Untestable as error:
                if key[1] or not self.builder.recipe.incremental or self.builds:
                    self._remember(digest(key), error)
                    raise
                # The first build starts from what another experiment left, perhaps a failure.
                self.builds[key] = self.build(tree, label, clean=True)
            self.labels.setdefault(self.builds[key].digest, label)
        return self.builds[key]

    def varying(self, builds: Sequence[Build]) -> list[str]:
        if not self.builder.recipe.layouts:
            self.fixed.update(dict.fromkeys(layouts.differing(builds), "--no-layouts was given"))
        self.fixed.update(layouts.fixed(builds, self.fixed))
        return [path for path in layouts.differing(builds) if path not in self.fixed]

    def trial(self, design: Design, rounds: Callable[[float, float], int], seconds: float) -> Trial:
        builds = [arm.build for arm in design.arms]
        key = digest(design.scenario.name, design.seed, [(arm.build.digest, arm.layout) for arm in design.arms])
        self._fail_again(key)
        start = time.monotonic()
        while True:
            paths = self.varying(builds)
            design = replace(design, padded=tuple(paths), widest=layouts.widest_gap(builds, paths))
            try:
                if key not in self.stored:
                    self.stored[key] = self.trials.run(design, self.cpus[design.scenario.name], rounds, seconds)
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

    def _remember(self, key: str, error: Untestable) -> None:
        if re.search("No space left on device|Disk quota exceeded", error.output):  # not the variant's fault
            raise AbtestError(
                f"The disk is full: {error.cause}", "Make room, perhaps with `abtest gc`; then `abtest resume`."
            )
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
