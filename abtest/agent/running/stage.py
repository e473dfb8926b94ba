"""Set arms up, run them in the order given, and tear them down."""

from __future__ import annotations

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Callable, Sequence

from ..building import environment
from ..cache import disk
from ..cache.area import Area
from ..cache.folders import Folder, listing_of, remove
from ..layout.toolchain import Linked
from ..protocol import (
    ArmSpec,
    CommandFailed,
    CommandResult,
    Observation,
    OpenTrial,
    Phase,
    RoundsDone,
    RunRounds,
    ScenarioSpec,
    TrialClosed,
    UntimedPhase,
    WarmedUp,
)
from ..shell import pipelines
from ..shell.keeper import Keeper, Question, Tracing
from ..system import host, inotify, processes
from . import address_space, own_code, servers, traps, turns
from .arms import PlacedArm, Placer
from .artifacts import Artifacts
from .instructions import InstructionCounter
from .resident import Resident, as_lines
from .templates import Templates

_IN_WARM_UP: tuple[Observation, ...] = ("stdout", "threads", "digests", "leftovers")
_PROGRAMS = os.path.abspath(os.path.join(__file__, "../../programs"))


class Stage:
    def __init__(self, area: Area) -> None:
        self.area = area
        self.placer = Placer(area)
        self.files = Folder(area.files, area.blobs, area.stored_build)
        self.known: dict[str, Artifacts] = {}
        self.templates: dict[str, Templates] = {}  # by scenario
        self.import_folders: dict[str, list[str]] = {}  # by build
        # Of the trial that is open:
        self.arms: list[PlacedArm] = []
        self.scenario: ScenarioSpec
        self.cpus: list[int] = []
        self.differing: set[str] = set()  # the paths at which its builds differ
        self.watch: inotify.Watch | None = None  # on the files of the first arm that the trial asks about
        self.pipes_break = False
        self.lost_reader: set[int] = set()  # arms whose warm-up had a broken pipe that the line does not explain
        self.confinement = ExitStack()

    def open(self, request: OpenTrial, instrument: Callable[[PlacedArm], None] | None = None) -> None:
        """`instrument` may change an arm's files and variables, before any of its commands runs."""
        self.abort()
        self.confinement.enter_context(turns.on_cores(request.cpus if request.confined else ()))
        self.scenario, self.cpus, self.pipes_break = request.scenario, request.cpus, False
        self.lost_reader = set()
        self.templates.setdefault(self.scenario["name"], Templates(self.area.run, self.scenario))
        self.files.become(listing_of(request.files))
        os.mkdir(self.area.scratch, 0o700)
        builds = [self.artifacts(arm["build"]) for arm in request.arms]
        self.differing = {path for build in builds for path in builds[0].other_content(build)}
        padded = [index for index, arm in enumerate(request.arms) if arm["padded"]]
        laid_out = dict(zip(padded, self.placer.lay_out([builds[index] for index in padded], request.layout)))
        binaries = [laid_out.get(index, {}) for index in range(len(builds))]
        with ThreadPoolExecutor(len(host.cores())) as pool:
            placed = list(pool.map(self._place, request.arms, builds, binaries))
        self.placer.relinker.discard()
        if request.trap_unlike:
            traps.set_in(placed[0].folder, builds[0], self.artifacts(request.trap_unlike), self.area.blobs)
        if watched := [path for path in request.watched if os.path.isfile(os.path.join(placed[0].folder, path))]:
            self.watch = inotify.Watch(inotify.OPENED_ONCE, placed[0].folder)
            for path in watched:
                self.watch.add(path)
        # Unless the layout draws the program's address, it would be the same in every trial.
        have_addresses = all(any(linked.has_address for linked in own.values()) for own in laid_out.values())
        ports = servers.free_ports(len(placed))
        for index, (arm, spec) in enumerate(zip(placed, request.arms)):
            given = {**request.env, **spec["params"], "ABTEST_PORT": str(ports[index])}
            arm.env = self._environment(arm, given, spec["settings"])
            environment.forget_byte_code(arm.folder, arm.env)
            drawn = index in laid_out and have_addresses and processes.may_fix_addresses()
            if drawn:
                arm.env = address_space.with_spacers(arm.env, self.area.scratch, request.layout["seed"])
            if instrument:
                instrument(arm)
            tracing: Tracing | None = "with probes" if request.traced else None
            writable = arm.folder, os.path.dirname(arm.state), *environment.dependencies(self.area, arm.artifacts.fetch)
            with self.area.fence(*writable) as fence:
                arm.keeper = Keeper(arm.env["PWD"], arm.env, self.cpus, self.area.run, fence, tracing, arm.breakpoints)
            if drawn:
                arm.keeper.ask("fix_addresses")
            if "instructions" in self.scenario["wanted"]:
                arm.counter = InstructionCounter(
                    arm.state + ".counts", arm.keeper, arm.env, "work" in self.scenario["wanted"]
                )
            self.arms.append(arm)
        # Whoever is set up first gets other memory; the slots are in random order.
        order = sorted(range(len(placed)), key=lambda index: request.arms[index]["slot"])
        if self.scenario["commands"]["template"]:
            self._run_templates([index for index in order if not self.arms[index].from_template])
        if self.scenario["commands"]["teardown"]:
            for arm in self.arms:
                arm.keeper.ask("last_words", self.scenario["commands"]["teardown"])
        self._set_up(order)

    def _set_up(self, order: list[int]) -> None:
        """A server keeps the cores that it is started on, and all later commands get the client's."""
        with_servers = order if self.scenario["has_a_server"] else []
        self._pin(with_servers, "ABTEST_SERVER_CPUS")
        for result in self._untimed("setup", order):
            self.arms[result["arm"]].start_up = result["wall"]
        self._pin(with_servers, "ABTEST_CLIENT_CPUS")
        for index in with_servers:
            timeout = self.scenario["timeout"] * len(order)
            servers.wait_until_ready(self.arms[index], index, self.scenario["commands"]["ready"], timeout)

    def _pin(self, indexes: list[int], variable: str) -> None:
        for arm in (self.arms[index] for index in indexes):
            arm.keeper.ask("pin", [int(core) for core in arm.env[variable].split(",") if core])

    def start_resident(self, arm: PlacedArm) -> None:
        arm.resident = Resident(arm.state + ".turns", arm.keeper)
        line = arm.resident.starting(pipelines.strict(arm.run))
        arm.keeper.run(arm.counter.around(line) if arm.counter else line, self.scenario["timeout"])
        if arm.counter:  # it cannot be asked for its counts while it is still starting
            arm.keeper.run(arm.resident.one_turn(), self.scenario["timeout"])

    def switch(self, variables: dict[str, str]) -> None:
        """To another workload, on the same servers."""
        for arm in self.arms:
            if arm.resident:
                arm.resident.stop()
                arm.resident = None
            arm.keeper.ask("set_variables", variables)

    def artifacts(self, key: str) -> Artifacts:
        if key not in self.known:
            self.known[key] = Artifacts(self.area.manifest(key))
        return self.known[key]

    def _place(self, spec: ArmSpec, artifacts: Artifacts, binaries: dict[str, Linked]) -> PlacedArm:
        folder = self.placer.place(spec["slot"], artifacts, binaries, self.differing, self.scenario["name"])
        # Beside its state are the other files that its commands write for the agent, such as a server's log.
        state = os.path.join(self.area.scratch, f"{spec['slot']:04}", "s")
        os.mkdir(os.path.dirname(state))
        arm = PlacedArm(spec, artifacts, folder, state)
        arm.from_template = self.templates[self.scenario["name"]].copy_to(arm.variant, state)
        if not arm.from_template:
            os.mkdir(state)
        return arm

    def _environment(self, arm: PlacedArm, given: dict[str, str], settings: dict[str, str]) -> dict[str, str]:
        env = dict(os.environ)
        env.update(
            given,
            PWD=self.scenario["folder"] or arm.folder,
            ABTEST_STATE=arm.state,
            ABTEST_FILES=self.area.files,
            ABTEST_PROGRAMS=_PROGRAMS,
        )
        env.update(environment.of_dependencies(self.area, arm.artifacts.fetch))
        inherited = env.get("PYTHONPATH")
        env = environment.with_settings(env, settings)
        if arm.artifacts.digest not in self.import_folders:
            self.import_folders[arm.artifacts.digest] = own_code.import_folders(arm.artifacts.files)
        own = [os.path.join(arm.folder, folder) for folder in self.import_folders[arm.artifacts.digest]]
        if own:
            chosen = env["PYTHONPATH"] if "PYTHONPATH" in settings else None
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [chosen, *own, inherited]))
        return env

    def _run_templates(self, indexes: list[int]) -> None:
        start = time.monotonic()
        self._untimed("template", indexes)
        seconds = time.monotonic() - start
        for arm in (self.arms[index] for index in indexes):
            binaries = [os.path.join(arm.folder, path) for path in arm.artifacts.links]
            self.templates[self.scenario["name"]].learn(arm.variant, arm.state, seconds, binaries)

    def _untimed(self, phase: UntimedPhase, indexes: Sequence[int]) -> list[CommandResult]:
        """Run a command on these arms at once."""
        line = self.scenario["commands"][phase]
        if not line:
            return []
        is_logged = phase == "setup" and self.scenario["has_a_server"]
        for arm in (self.arms[index] for index in indexes):
            own = servers.with_a_log(arm, line) if is_logged else line
            counted = arm.counter.around(own) if arm.counter and phase == "setup" else own
            # The arms share cores here, and filling a database takes longer than a run.
            patience = 10 * len(indexes) if phase == "template" else len(indexes)
            arm.keeper.start(counted, self.scenario["timeout"] * patience, ("stdout", "merged"))
        results = self._finish(phase, indexes)
        for result in results:
            if result["status"]:
                result["stdout"] += servers.log_of(self.arms[result["arm"]]) if is_logged else ""
                raise CommandFailed(result)
        return results

    def _finish(self, phase: Phase, indexes: Sequence[int]) -> list[CommandResult]:
        results = [self.arms[index].keeper.finish() for index in indexes]
        for index, result in zip(indexes, results):
            result["arm"], result["phase"] = index, phase
        disk.require_room(self.area.run, self.area.scratch)
        return results

    def warm_up(self, index: int) -> WarmedUp:
        """An unmeasured run, watched closely."""
        arm, start = self.arms[index], time.perf_counter()
        if self.scenario["resident"] and not arm.resident:
            self.start_resident(arm)
        starting = time.perf_counter() - start
        (run,) = self._runs([index], [*_IN_WARM_UP, *self.scenario["wanted"]], pipes_may_break=False)
        start_up = arm.start_up + starting + run["wall"]
        try:
            if not run["status"]:
                self.check(index)
        except CommandFailed as failed:
            run = failed.result
        return {
            "run": run,
            "start_up": start_up,
            "lost_reader": index in self.lost_reader,
            "servers": bool(arm.keeper.ask("servers")),
            "own_words": [arm.folder, arm.state, arm.env["ABTEST_PORT"]],
        }

    def check(self, index: int) -> None:
        self._untimed("check", [index])

    def rounds(self, request: RunRounds) -> RoundsDone:
        for arm, line in zip(self.arms, request.lines or ()):
            arm.run = line
        everyone, resident = range(len(self.arms)), self.scenario["resident"]
        for arm in self.arms:
            if arm.resident:
                arm.resident.find_processes()
            else:
                arm.keeper.ask("count_idle_cpu")
        self._tell("pause", everyone if request.pause else ())
        start, others, cpu_before = time.monotonic(), self.others_cpu(), self._cpu_with_servers()
        done: list[list[CommandResult]] = []
        with turns.on_cores(self.cpus if resident else ()):
            for indexes in request.order:
                done.append(self._round_of_turns(indexes, request) if resident else self._round(indexes, request))
                if any(run["timed_out"] for run in done[-1]):
                    break
        self._tell("resume", everyone if request.pause else ())
        seconds, cpu = time.monotonic() - start, self._cpu_with_servers() - cpu_before
        return {"rounds": done, "seconds": seconds, "others": self.others_cpu() - others, "cpu": cpu}

    def _cpu_with_servers(self) -> float:
        return float(sum(arm.keeper.ask("arm_cpu") for arm in self.arms if self.scenario["has_a_server"]))

    def _round(self, indexes: list[int], request: RunRounds) -> list[CommandResult]:
        runs = []
        for group in [indexes] if request.together else [[index] for index in indexes]:
            self._tell("resume", group if request.pause else ())
            runs += self._runs(group, self.scenario["wanted"], self.pipes_break)
            self._tell("pause", group if request.pause else ())
        return runs

    def _round_of_turns(self, indexes: list[int], request: RunRounds) -> list[CommandResult]:
        if self.scenario["commands"]["prepare"]:
            self._tell("resume", indexes if request.pause else ())
            self._untimed("prepare", indexes)
            self._tell("pause", indexes if request.pause else ())
        return turns.take({index: self.arms[index] for index in indexes}, request, self.scenario)

    def _tell(self, question: Question, indexes: Sequence[int]) -> None:
        for index in indexes:
            self.arms[index].keeper.ask(question)

    def others_cpu(self, with_the_agent: bool = False) -> float:
        """A running count. `with_the_agent` says that it works on the trial's cores, as it does for resident arms."""
        busy = host.busy_seconds()
        ours = sum(arm.keeper.ask("cpu") for arm in self.arms)
        if with_the_agent or self.scenario["resident"]:
            ours += time.process_time()
        return float(sum(busy.get(core, 0) for core in self.cpus) - ours)

    def _runs(self, indexes: list[int], wanted: list[Observation], pipes_may_break: bool) -> list[CommandResult]:
        try:
            self._untimed("prepare", indexes)
        except CommandFailed as failed:
            return [failed.result]
        for arm in (self.arms[index] for index in indexes):
            line = arm.run_line() if self.scenario["resident"] else pipelines.strict(arm.run, pipes_may_break)
            counted = arm.counter.begin(line) if arm.counter else line
            arm.keeper.start(counted, self.scenario["timeout"] * len(indexes), wanted)
        runs = self._finish("run", indexes)
        for run in runs:
            if self.scenario["resident"]:
                run["stdout"] = as_lines(run["stdout"])
            counter = self.arms[run["arm"]].counter
            if counter:
                run["instructions"] = counter.end()
        lines = {index: self.arms[index].run_line() for index in indexes}
        lost = [run["arm"] for run in runs if pipelines.may_have_lost_its_reader(lines[run["arm"]], run)]
        unexplained = [index for index in lost if not pipelines.stops_reading(lines[index])]
        if lost and not pipes_may_break and (not unexplained or "leftovers" in wanted):  # the second is a warm-up
            self.pipes_break = True  # so the rest of this trial's pipelines go by their last command
            self.lost_reader.update(unexplained)
            return self._runs(indexes, wanted, pipes_may_break=True)
        return runs

    def prepared(self, index: int) -> PlacedArm:
        """For a run that is observed, or that takes turns."""
        self._untimed("prepare", [index])
        return self.arms[index]

    def close(self) -> TrialClosed:
        templates = self.templates[self.scenario["name"]]
        closed: TrialClosed = {
            "affinity": sorted({core for arm in self.arms for core in arm.keeper.ask("affinity")}),
            "idle_cpu": [arm.resident.idle_cpu if arm.resident else arm.keeper.ask("idle_cpu") for arm in self.arms],
            "template_redrawn": templates.costly and templates.varies and not templates.reusable,
            "memory": [sum(map(processes.peak_memory, arm.keeper.ask("servers"))) for arm in self.arms],
            "opened_watched": self.watch is not None and self.watch.seen() != set(),
        }
        try:
            self.tear_down()
        finally:
            self.abort()
        return closed

    def tear_down(self) -> None:
        self._tell("last_words", range(len(self.arms)))
        self._untimed("teardown", range(len(self.arms)))

    def abort(self) -> None:
        if self.watch:
            self.watch.end()
            self.watch = None
        while self.arms:
            arm = self.arms.pop()
            arm.keeper.end()
            if arm.resident:
                arm.resident.close()
        self.placer.relinker.discard()
        remove(self.area.scratch)
        self.confinement.close()
