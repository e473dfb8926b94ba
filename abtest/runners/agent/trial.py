"""Set arms up, run them in the order given, and tear them down."""

from __future__ import annotations

import os
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Sequence

from . import disk, host, own_code, pipelines, profiling
from .area import Area
from .arms import Artifacts, Placer
from .build import dependency_variables, with_settings
from .folders import Folder, listing_of, remove
from .instructions import Counter
from .keeper import Keeper
from .opened import OpenWatch
from .relink import CannotMove
from .templates import Templates

_UNTIMED = ("stdout", "merged")


class _Arm:
    def __init__(self, artifacts: Artifacts, folder: str, state: str, from_template: bool) -> None:
        self.artifacts = artifacts
        self.folder = folder
        self.state = state
        self.from_template = from_template  # its state is a copy of one that is kept
        self.modules = own_code.python_modules(artifacts.files)
        self.env: dict[str, str] = {}
        self.keeper: Keeper
        self.counter: Counter | None = None


class Stage:
    def __init__(self, area: Area) -> None:
        self.area = area
        self.placer = Placer(area)
        self.files = Folder(area.files, area.blobs, area.build)
        self.known: dict[str, Artifacts] = {}
        self.arms: list[_Arm] = []
        self.scenario: dict[str, Any] = {}
        self.cpus: list[int] = []
        self.differing: set[str] = set()
        self.templates: dict[str, Templates] = {}  # by scenario
        self.watch = OpenWatch(())
        self.uses_own_code: set[tuple[str, str]] = set()  # a scenario and a build
        self.pipes_break = False

    def open(
        self,
        arms: list[dict[str, Any]],
        scenario: dict[str, Any],
        cpus: list[int],
        env: dict[str, str],
        settings: dict[str, str],
        files: dict[str, Any],
        watched: list[str],
    ) -> dict[str, Any]:
        """Returns nothing, or what failed."""
        self.abort()
        self.scenario, self.cpus, self.pipes_break = scenario, cpus, False
        templates = self.templates.setdefault(scenario["name"], Templates(self.area.run, scenario))
        self.files.become(listing_of(files))
        os.mkdir(self.area.scratch, 0o711)
        builds = [self._artifacts(arm["build"]) for arm in arms]
        self.differing = {
            path
            for build in builds
            for path, entry in build.files.items()
            if any(path not in other.files or other.files[path].blob != entry.blob for other in builds)
        }
        try:
            with ThreadPoolExecutor(len(host.cores())) as pool:
                placed = list(pool.map(self._place, arms, builds))
        except CannotMove as error:
            return {"cannot_move": error.args}
        self.watch = OpenWatch(os.path.join(placed[0].folder, path) for path in watched)
        for arm in placed:
            arm.env = self._environment(arm, env, settings)
            arm.keeper = Keeper(arm.folder, arm.env, cpus, self.area.run)
            if "instructions" in scenario["wanted"]:
                arm.counter = Counter(arm.state + ".counts", arm.keeper)
            self.arms.append(arm)
        # Whoever is set up first gets other memory; the slots are in random order.
        order = sorted(range(len(arms)), key=lambda index: arms[index]["slot"])
        new = [index for index in order if scenario["template"] and not self.arms[index].from_template]
        start = time.monotonic()
        failed = self._all("template", new)
        if failed:
            return failed
        seconds = time.monotonic() - start
        for index in new:
            templates.learn(self.arms[index].artifacts.digest, self.arms[index].state, seconds)
        if scenario["teardown"]:
            for arm in self.arms:
                arm.keeper.ask("last_words", scenario["teardown"])
        return self._all("setup", order)

    def _artifacts(self, key: str) -> Artifacts:
        if key not in self.known:
            self.known[key] = Artifacts(self.area.read("builds", key))
        return self.known[key]

    def _place(self, request: dict[str, Any], artifacts: Artifacts) -> _Arm:
        slot = request["slot"]
        folder = self.placer.place(slot, artifacts, request["layout"], self.differing)
        state = os.path.join(self.area.scratch, f"{slot:04}")
        from_template = self.templates[self.scenario["name"]].copy_to(artifacts.digest, state)
        if not from_template:
            os.mkdir(state)
        return _Arm(artifacts, folder, state, from_template)

    def _environment(self, arm: _Arm, given: dict[str, str], settings: dict[str, str]) -> dict[str, str]:
        # A cache of byte code outside the arm would outlive the code that it was made from.
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPYCACHEPREFIX"}
        env.update(given, PWD=arm.folder, ABTEST_STATE=arm.state, ABTEST_FILES=self.area.files)
        env.update(dependency_variables(self.area, arm.artifacts.fetch))
        inherited = env.get("PYTHONPATH")
        env = with_settings(env, settings)
        own = own_code.python_path(arm.folder, arm.artifacts.files, arm.modules)
        if own:
            chosen = env["PYTHONPATH"] if "PYTHONPATH" in settings else None
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [chosen, *own, inherited]))
        return env

    def _all(self, phase: str, indexes: Sequence[int]) -> dict[str, Any]:
        """Run an untimed command on these arms at once. Returns the first failure."""
        line = self.scenario[phase]
        if not line:
            return {}
        for index in indexes:
            arm = self.arms[index]
            counted = arm.counter.around(line) if arm.counter and phase == "setup" else line
            # The arms share cores here, and filling a database takes longer than a run.
            patience = 10 * len(indexes) if phase == "template" else len(indexes)
            arm.keeper.start(counted, self.scenario["timeout"] * patience, _UNTIMED)
        outcomes = [{**self.arms[i].keeper.finish(), "arm": i, "phase": phase} for i in indexes]
        disk.require_room(self.area.run, self.area.scratch)
        return next(({"failed": outcome} for outcome in outcomes if outcome["status"]), {})

    def warm_up(self, index: int) -> dict[str, Any]:
        """An unmeasured run, watched closely."""
        arm, witness = self.arms[index], self.arms[index].state + ".loaded"
        remove(witness)
        changed = self.differing.intersection(arm.artifacts.links)
        libraries = {own_code.library_name(path) for path in changed if ".so" in path}
        checkout, line = self.scenario["checkout"], self.scenario["run"]
        originals = {f"{checkout}/{path}" for path in self.differing if path.endswith(".py")}
        extra = own_code.witnesses(witness, arm.env, arm.modules, libraries, originals)
        wanted = ["stdout", "threads", "digests", "leftovers", *self.scenario["wanted"]]
        outcome, opened = self._watched_run(index, wanted, extra)
        if not outcome["status"]:
            outcome = self._all("check", [index]).get("failed", outcome)
        servers = arm.keeper.ask("servers")
        homes = (arm.folder + "/", arm.state + "/", self.area.files + "/")
        programs = {os.path.basename(path) for path in changed}
        stranger = own_code.stranger(witness, homes, libraries, servers) or own_code.stranger_on_path(
            line, arm.env, arm.folder, programs
        )
        stranger = stranger or own_code.stranger_in_checkout(
            f"{self.scenario['setup']} {line}", checkout, self.differing
        )
        folders = [arm.folder, arm.state]
        return {**outcome, "stranger": stranger or opened, "servers": bool(servers), "folders": folders}

    def _watched_run(self, index: int, wanted: list[str], env: dict[str, str]) -> tuple[dict[str, Any], str | None]:
        """A warm-up, and a copy of the project outside the arm that it opened. Each build is checked once."""
        arm, scenario = self.arms[index], self.scenario
        copies: set[str] = set()
        if self.differing and (scenario["name"], arm.artifacts.digest) not in self.uses_own_code:
            originals = {f"{scenario['checkout']}/{path}" for path in self.differing}
            copies = own_code.outside_copies(scenario["run"], arm.env, arm.folder, arm.modules, originals)
            self.uses_own_code.add((scenario["name"], arm.artifacts.digest))
        for _ in range(3):  # the user's editor may open one too, but hardly during every run
            watch = OpenWatch(copies)
            (outcome,) = self._runs([index], wanted, env, strict=True)
            copies = set(watch.end())
            if not copies:
                break
        return outcome, min(copies, default=None)

    def rounds(self, order: list[list[int]], together: bool, pause: bool) -> dict[str, Any]:
        """Stops early at a timeout. With `pause`, only the processes of the arm whose turn it is may run."""
        everyone = range(len(self.arms))
        self._tell("count_idle_cpu", everyone)
        self._tell("pause", everyone if pause else ())
        start, others = time.monotonic(), self._others_cpu()
        done: list[list[dict[str, Any]]] = []
        for indexes in order:
            groups = [indexes] if together else [[index] for index in indexes]
            done.append([])
            for group in groups:
                self._tell("resume", group if pause else ())
                done[-1] += self._runs(group, self.scenario["wanted"], {}, strict=not self.pipes_break)
                self._tell("pause", group if pause else ())
            if any(run["timed_out"] for run in done[-1]):
                break
        self._tell("resume", everyone if pause else ())
        return {"rounds": done, "seconds": time.monotonic() - start, "others": self._others_cpu() - others}

    def _tell(self, order: str, indexes: Sequence[int]) -> None:
        for index in indexes:
            self.arms[index].keeper.ask(order)

    def _others_cpu(self) -> float:
        busy = host.busy_seconds()
        ours = sum(arm.keeper.ask("cpu") for arm in self.arms)
        return float(sum(busy.get(core, 0) for core in self.cpus) - ours)

    def _runs(self, indexes: list[int], wanted: list[str], env: dict[str, str], strict: bool) -> list[dict[str, Any]]:
        failed = self._all("prepare", indexes)
        if failed:
            return [failed["failed"]]
        line = pipelines.strict(self.scenario["run"]) if strict else self.scenario["run"]
        for arm in (self.arms[index] for index in indexes):
            counted = arm.counter.begin(line) if arm.counter else line
            arm.keeper.start(counted, self.scenario["timeout"] * len(indexes), wanted, **env)
        runs = [{**self.arms[index].keeper.finish(), "arm": index, "phase": "run"} for index in indexes]
        for run in runs:
            counter = self.arms[run["arm"]].counter
            if counter:
                run["instructions"] = counter.end()
        disk.require_room(self.area.run, self.area.scratch)
        if line != self.scenario["run"] and any(map(pipelines.only_lost_its_reader, runs)):
            self.pipes_break = True  # so the rest of this trial's rounds have sh's own rule
            return self._runs(indexes, wanted, env, strict=False)
        return runs

    def profile(self, index: int, tool: str, repeats: int) -> dict[str, Any]:
        arm = self.arms[index]
        line = f"for _ in {'1 ' * repeats}; do (\n{self.scenario['run']}\n) || exit; done"
        return self._all("prepare", [index]) or profiling.observe(
            arm.keeper, tool, line, self.scenario["timeout"], arm.state + ".perf"
        )

    def close(self) -> dict[str, Any]:
        affinity = sorted({core for arm in self.arms for core in arm.keeper.ask("affinity")})
        templates = self.templates[self.scenario["name"]]
        about = {
            "affinity": affinity,
            "idle_cpu": [arm.keeper.ask("idle_cpu") for arm in self.arms],
            "template_redrawn": templates.costly and templates.varies and not templates.reusable,
            "opened_watched": bool(self.watch.end()) or not self.watch.complete,
        }
        self._tell("last_words", range(len(self.arms)))
        failed = self._all("teardown", range(len(self.arms)))
        self.abort()
        return {**about, **failed}

    def abort(self) -> None:
        self.watch.end()
        while self.arms:
            self.arms.pop().keeper.end()
        remove(self.area.scratch)
