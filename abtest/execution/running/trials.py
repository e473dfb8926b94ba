"""Drive the agent through one trial."""

import math
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from statistics import fmean

from abtest.agent import protocol
from abtest.agent.protocol import CommandResult, Observation, WarmedUp
from abtest.errors import AbtestError, Untestable
from abtest.execution.executor import Project
from abtest.execution.jobs import Benchmarks, DiscoveryJob, TrialJob
from abtest.execution.running import cores, metrics, order, parts
from abtest.execution.running.runs import WARM_UP_TRIES, Runs, failure
from abtest.harnesses import formats
from abtest.harnesses.reading import Unreadable
from abtest.model import QUEUED, WALL, Arm, Metric, Scenario, Trial
from abtest.runners.session import Session

# The agent runs rounds in batches of at most so many seconds, and so many bytes of output.
_BATCH_SECONDS = 3.0
_BATCH_BYTES = 32 << 20
_RUNS_TO_TIME_A_TURN = 3
# A resident scenario's turns are gathered into runs of about these seconds. A hiccup of the machine spoils one run, so
# longer ones would lose more to each; shorter ones would only fill the store.
_RESIDENT_RUN, _MOST_TURNS = 0.004, 200
# Only the later half of a long trial counts, so that is as long as the longest period that it is sure to see.
_LONG_TURNS, _LONG_RUNS = 6000, 120
# In it, an arm takes at least so many turns in a row. A wait that has moved behind an answer then delays the next one.
_TURNS_IN_A_ROW = 8
# All gaps between the functions of one binary together stay near this, so that padding changes the level little.
_ROOM_FOR_GAPS = 64 << 10
_NARROWEST_GAP, _WIDEST_GAP = 64, 4096
_ALL_OUTPUT = Metric("printed", "", regex=".*")  # the agent keeps the output only for such a metric
_LEFT_RUNNING = (
    "left its work running in the background, where it is not measured. End it with `wait`, and start servers in "
    "`setup`. To sh, `&>` means `&` and then `>`: write `>FILE 2>&1`"
)
_LOST_READER = "had a command killed by a broken pipe, which did not happen in every arm"


@dataclass(frozen=True)
class _Pattern:
    """What a trial's rounds will be like, as its warm-up shows."""

    run_seconds: float  # the mean of all arms, since one may take far longer than the others
    printed: int  # characters in a round
    together: bool = False
    turns: int = 1
    lines: tuple[list[str] | None, ...] = (None,)  # for each part of a run, those of the arms


class Trials:
    def __init__(self, session: Session, project: Project, files: protocol.PlainFiles, host: str) -> None:
        self.session = session
        self.project = project
        self.files = files
        self.host = host

    def run(self, job: TrialJob) -> Trial:
        start = time.monotonic()
        rng = random.Random(f"order {job.seed}")
        scenarios = parts.of(job.scenario)
        first_part = replace(job, scenario=scenarios[0])  # it is enough to warm up with
        runs = Runs(first_part)
        with self.opened(first_part):
            warm_ups = self._warm_up_all(first_part, runs, rng)
            threads = max(warm_up["run"]["threads"] for warm_up in warm_ups)
            servers = any(warm_up["servers"] for warm_up in warm_ups)
            together = job.together and threads == 1 and not servers and len(job.cpus) == 1
            first_runs = [warm_up["run"] for warm_up in warm_ups]
            pattern = self._pattern(job, runs, first_runs, together)
            if len(scenarios) > 1:
                runs.widen(job)
                pattern = replace(
                    pattern,
                    run_seconds=pattern.run_seconds * len(scenarios),
                    printed=pattern.printed * len(scenarios),
                    lines=tuple(parts.lines_of(scenario, job.arms) for scenario in scenarios),
                )
            spent, others = self._rounds(job, runs, pattern, rng, start)
            closed = self.session.call(protocol.CloseTrial())
        total = time.monotonic() - start
        percentiles, steps = runs.requests.percentiles(runs.alive)
        values = {name: runs.table(name) for name in runs.metrics} | percentiles
        if WALL in job.scenario.metrics and threads == 1 and not servers and runs.kept_waiting():
            values.update({WALL.name: runs.table("own wall"), QUEUED: runs.table(QUEUED)})
        return replace(
            self.record(job, closed, values, total, total - spent),
            starts=runs.table("start"),
            together=together,
            timed_out=tuple(index for index in range(len(job.arms)) if index not in runs.alive),
            # Of a whole run, whose other parts have taken their usual time.
            timeout=parts.as_run(first_part.scenario).timeout + pattern.run_seconds * (1 - 1 / len(scenarios)),
            failures=tuple(runs.failures),
            threads=threads,
            servers=servers,
            foreign_load=others / spent / len(job.cpus) if spent else 0,
            units=runs.units,
            resolutions=runs.resolutions | steps,
            outputs=[metrics.output_digests(job.scenario.metrics, warm_up) for warm_up in warm_ups],
            turns=pattern.turns if job.scenario.resident else 0,
            start_up=tuple(runs.start_up),
            failed_work=runs.requests.failed_work(first_runs),
            requests=tuple(runs.requests.counts),
            latencies=tuple(histogram.encoded() for histogram in runs.requests.histograms),
            busy=runs.busy(),
            first_values=runs.first_values(first_runs),
        )

    def record(
        self,
        job: TrialJob,
        closed: protocol.TrialClosed,
        values: dict[str, list[list[float]]],
        seconds: float,
        overhead: float,
    ) -> Trial:
        """With all that does not depend on how its rounds were run."""
        return Trial(
            job.scenario.name,
            job.seed,
            builds=tuple(arm.build.digest for arm in job.arms),
            layouts=tuple(arm.layout for arm in job.arms),
            values=values,
            seconds=seconds,
            overhead=overhead,
            affinity=tuple(closed["affinity"]),
            idle_cpu=tuple(closed["idle_cpu"]),
            paused=job.pause_idle,
            template_redrawn=closed["template_redrawn"],
            rebuilt=bool(job.rebuilds),
            host=self.host,
            machine=self.project.machine,
            cpus=job.cpus,
            is_long=bool(job.long_seconds),
            memory=tuple(closed["memory"]),
        )

    def discover(self, job: DiscoveryJob) -> Benchmarks:
        scenario = job.scenario if job.harness else replace(job.scenario, metrics=(_ALL_OUTPUT,))
        trial = TrialJob(scenario, (Arm(job.build),), job.cpus, seed=0)
        with self.opened(trial):
            run = self.session.call(protocol.WarmUp(0))["run"]
            if run["status"]:
                raise failure(trial, run)
            self.session.call(protocol.CloseTrial())
        try:
            stdout, stderr = metrics.whole_output(run)
            if job.harness is None:
                return Benchmarks(seconds=run["wall"], printed=stdout)
            return Benchmarks(formats.offered(job.harness, stdout, stderr), run["wall"])
        except Unreadable as error:
            raise Untestable("run", str(error), "") from None

    def opens_any(self, job: TrialJob, paths: list[str]) -> bool:
        """Whether the first arm opens one of these artifacts, from its template to the end of one run."""
        with self.opened(job, watched=paths):
            self.session.call(protocol.WarmUp(0))
            return self.session.call(protocol.CloseTrial())["opened_watched"]

    @contextmanager
    def opened(
        self,
        job: TrialJob,
        watched: Sequence[str] = (),
        traced: bool = False,
        trap_unlike: str | None = None,
        coverage: protocol.Watched | None = None,
    ) -> Iterator[None]:
        """The caller closes the trial, unless something fails."""
        try:
            opening = self._opening(job, list(watched))
            self.session.call(replace(opening, traced=traced, trap_unlike=trap_unlike, coverage=coverage))
            yield
        except (AbtestError, protocol.CommandFailed) as error:
            with suppress(protocol.CommandFailed):  # the first failure is the one to report
                self.session.call(protocol.CloseTrial())
            if isinstance(error, protocol.CommandFailed):
                raise failure(job, error.result) from None
            raise

    def _opening(self, job: TrialJob, watched: list[str]) -> protocol.OpenTrial:
        scenario = parts.as_run(job.scenario)
        slots = random.Random(f"slots {job.seed}").sample(range(len(job.arms)), len(job.arms))
        arms = [
            protocol.ArmSpec(
                build=arm.build.key,
                slot=slot,
                padded=arm.layout is not None,
                run=line,
                params=variables_of(scenario.under(arm.build.setting).params),
                settings=self.project.recipe.under(arm.build.setting).env,
                variant=arm.build.digest if arm.build.setting else "",
            )
            for arm, slot, line in zip(job.arms, slots, parts.lines_of(job.scenario, job.arms), strict=True)
        ]
        env = {**order.nuisance(job.seed), **cores.variables(job.cpus)}
        if any(metric.percentile for metric in scenario.metrics):
            env["ABTEST_LATENCIES"] = "1"
        spec = _spec(scenario, self.project.checkout)
        if job.in_detail:
            spec["wanted"].append("work")
        layout = protocol.LayoutSpec(
            files=list(job.padded),
            seed=max(arm.layout or 0 for arm in job.arms),
            widest=_widest_gap(job),
            cycle=job.cycle[0],
            phase=job.cycle[1],
            draws_addresses="instructions" not in spec["wanted"],  # valgrind has an address space of its own
        )
        return protocol.OpenTrial(
            arms,
            layout,
            spec,
            list(job.cpus),
            env,
            self.files,
            watched,
            confined=self.project.lanes != 1,
        )

    def _warm_up_all(self, job: TrialJob, runs: Runs, rng: random.Random) -> list[WarmedUp]:
        """In a random order, and returned in the arms'."""
        by_arm = {index: self._warm_up(job, runs, index) for index in rng.sample(runs.alive, len(runs.alive))}
        lost_reader = [index for index in runs.alive if by_arm[index]["lost_reader"]]
        if 0 < len(lost_reader) < len(runs.alive):
            raise failure(job, by_arm[lost_reader[0]]["run"], _LOST_READER)
        if runs.alive:
            runs.choose_units(by_arm[runs.alive[0]]["run"])
        for index in runs.alive:
            runs.values(by_arm[index]["run"], tries=0)  # a unit that does not fit ends the trial now
        return [by_arm[index] for index in sorted(by_arm)]

    def _warm_up(self, job: TrialJob, runs: Runs, index: int) -> WarmedUp:
        left_running = 0
        while True:
            warm_up = self.session.call(protocol.WarmUp(index))
            run = warm_up["run"]
            runs.start_up[index] = runs.start_up[index] or warm_up["start_up"]
            if run["left_running"] and not run["status"]:
                left_running += 1  # a first run may start a daemon that later ones use
                if left_running == WARM_UP_TRIES:
                    raise failure(job, run, _LEFT_RUNNING)
            elif runs.values(run, tries=1 if run["phase"] == "check" else WARM_UP_TRIES) or index not in runs.alive:
                return warm_up

    def _pattern(self, job: TrialJob, runs: Runs, first_runs: list[CommandResult], together: bool) -> _Pattern:
        printed = sum(len(run["stdout"]) + len(run["stderr"]) for run in first_runs)
        seconds = fmean([run["wall"] for run in first_runs if not run["timed_out"]] or [1.0])
        if not (job.scenario.resident and job.rounds and runs.alive):
            return _Pattern(seconds, printed, together)
        # The warm-up had the command's start in it. These turns warm it further, and show how long one takes.
        turns = 1
        for _ in range(_RUNS_TO_TIME_A_TURN):
            (done,) = self.session.call(protocol.RunRounds([runs.alive], False, job.pause_idle, turns))["rounds"]
            turn_seconds = fmean([run["wall"] for run in done if runs.values(run, tries=WARM_UP_TRIES)] or [1.0])
            turns = max(1, min(_MOST_TURNS, round(_RESIDENT_RUN / turn_seconds)))
            if turns == 1:
                break
        if job.long_seconds:
            turns = max(turns, _TURNS_IN_A_ROW)
        return _Pattern(turns * turn_seconds, turns * printed, turns=turns)

    def _rounds(
        self, job: TrialJob, runs: Runs, pattern: _Pattern, rng: random.Random, start: float
    ) -> tuple[float, float]:
        """Returns the seconds that they took, and the CPU seconds that other work took meanwhile."""
        left = job.rounds.count(pattern.run_seconds, time.monotonic() - start) if job.rounds else 0
        if job.long_seconds:
            wanted = _LONG_TURNS / pattern.turns if job.scenario.resident else _LONG_RUNS
            left = 2 * max(2, math.ceil(min(wanted, job.long_seconds / pattern.run_seconds) / 2))
        fitting = min(_BATCH_SECONDS / pattern.run_seconds / len(job.arms), _BATCH_BYTES / (1 + pattern.printed))
        batch = 2 * max(1, int(fitting / 2))  # even, so that each order has its mirror image
        spent = others = 0.0
        while left > 0 and runs.alive and (not spent or time.monotonic() - start < job.seconds):
            schedule = order.rounds(runs.alive, min(batch, left), rng)
            request = protocol.RunRounds(schedule, pattern.together, job.pause_idle, pattern.turns)
            done = self._run_parts(job.scenario, replace(request, in_a_row=bool(job.long_seconds)), pattern)
            for one_round in done["rounds"]:
                runs.enter(one_round)
            left -= len(done["rounds"])
            spent += done["seconds"]
            others += done["others"]
            runs.cpu_with_servers += done["cpu"]
            if left <= 0 and job.rounds:
                seconds = job.rounds.seconds - spent, job.seconds - (time.monotonic() - start)
                left = runs.requests.further_rounds(runs.alive, len(runs.rounds), spent, *seconds)
        return spent, others

    def _run_parts(self, scenario: Scenario, request: protocol.RunRounds, pattern: _Pattern) -> protocol.RoundsDone:
        """A timeout ends a part's rounds early, and the later rounds of the others are dropped with them."""
        done = [self.session.call(replace(request, lines=lines)) for lines in pattern.lines]
        by_part = [[parts.without_waits(scenario, runs) for runs in part["rounds"]] for part in done]
        return protocol.RoundsDone(
            rounds=[parts.joined(rounds) for rounds in zip(*by_part, strict=False)],
            seconds=sum(part["seconds"] for part in done),
            others=sum(part["others"] for part in done),
            cpu=sum(part["cpu"] for part in done),
        )


def _widest_gap(job: TrialJob) -> int:
    """One power of two for all arms. A small program gets wide gaps, or two functions would have few distances."""
    binaries = [arm.build.binaries[path] for arm in job.arms for path in job.padded if path in arm.build.binaries]
    room_for_each = _ROOM_FOR_GAPS // max([1, *(binary.functions for binary in binaries)])
    return max(_NARROWEST_GAP, min(_WIDEST_GAP, (1 << room_for_each.bit_length()) // 2))


def _spec(scenario: Scenario, checkout: str) -> protocol.ScenarioSpec:
    costly: tuple[Observation, ...] = ("cpu", "rss", "instructions")
    wanted = [name for name in costly if any(m.name == name and not m.printed for m in scenario.metrics)]
    if any(metric.printed for metric in scenario.metrics):
        wanted += ["stdout", "output"]
    if any(metric.format for metric in scenario.metrics):
        wanted.append("large")
    if any(metric.percentile for metric in scenario.metrics):
        wanted.append("turn times")
    return protocol.ScenarioSpec(
        name=scenario.stage,
        commands={
            "template": scenario.template or "",
            "setup": scenario.setup or "",
            "ready": scenario.ready or "",
            "prepare": scenario.prepare or "",
            "check": scenario.check or "",
            "teardown": scenario.teardown or "",
        },
        has_a_server=scenario.has_a_server,
        folder=scenario.folder,
        timeout=scenario.timeout,
        reuse_template=scenario.reuse_template,
        resident=scenario.resident,
        checkout=checkout,
        wanted=wanted,
    )


def variables_of(params: dict[str, str]) -> dict[str, str]:
    return {"ABTEST_PARAM_" + name.upper().replace("-", "_").replace(".", "_"): value for name, value in params.items()}
