"""Drive the agent through one trial."""

import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from abtest.errors import AbtestError, TimedOut, Untestable
from abtest.model import CPU, QUEUED, WALL, Arm, Scenario, Trial
from abtest.runners.session import Session
from abtest.trials import cores, metrics, order

_WARM_UP_TRIES = 3
_BATCH_SECONDS = 3.0
_BATCH_BYTES = 32 << 20


@dataclass(frozen=True)
class Design:
    """One trial, as plain data."""

    scenario: Scenario
    arms: tuple[Arm, ...]
    seed: int
    padded: tuple[str, ...] = ()  # the binaries that a layout relinks
    widest: int = 64
    keep_layouts: bool = False
    together: bool = False  # if the program turns out to be single-threaded
    patient: bool = False  # a timeout is a slow result, not a failure


class CannotMove(Exception):
    """A binary's path, and why its layout cannot vary."""


class Trials:
    def __init__(self, session: Session, env: dict[str, str], files: Mapping[str, object], checkout: str) -> None:
        self.checkout = checkout
        self.session = session
        self.env = env
        self.files = files

    @contextmanager
    def opened(self, design: Design, cpus: list[int]) -> Iterator[list[int]]:
        """Yields a list that holds, afterwards, the cores that the arms were found on."""
        scenario = design.scenario
        wanted = {"output" if metric.printed else metric.name for metric in scenario.metrics} - {"wall"}
        slots = random.Random(f"slots {design.seed}").sample(range(len(design.arms)), len(design.arms))
        layout = {"files": design.padded, "widest": design.widest, "keep": design.keep_layouts}
        params = {"ABTEST_PARAM_" + _shouted(name): value for name, value in scenario.params.items()}
        reply = self.session.call(
            "open",
            arms=[
                {
                    "build": arm.build.key,
                    "slot": slot,
                    "layout": None if arm.layout is None else {**layout, "seed": arm.layout},
                }
                for arm, slot in zip(design.arms, slots, strict=True)
            ],
            scenario={
                **asdict(scenario),
                "checkout": self.checkout,
                "wanted": sorted(wanted | ({"stdout"} if "output" in wanted else set())),
            },
            cpus=cpus,
            env={**order.nuisance(design.seed), **cores.variables(cpus), **params},
            settings=self.env,
            files=self.files,
        )
        if "cannot_move" in reply:
            raise CannotMove(*reply["cannot_move"])
        affinity: list[int] = []
        try:
            if reply:
                raise failure(design, reply["failed"])
            yield affinity
        except AbtestError:
            self.session.call("close")
            raise
        reply = self.session.call("close")
        if "failed" in reply:
            raise failure(design, reply["failed"])
        affinity += reply["affinity"]

    def run(self, design: Design, cpus: list[int], rounds: Callable[[float, float], int], seconds: float) -> Trial:
        """`rounds` is told one run's seconds and the trial's so far. Rounds end early after `seconds`."""
        start = time.monotonic()
        rng = random.Random(f"order {design.seed}")
        book = _Book(design)
        with self.opened(design, cpus) as affinity:
            warm = [self._warm_up(book, index) for index in rng.sample(book.alive, len(book.alive))]
            threads, servers = max(run.get("threads", 1) for run in warm), any(run["servers"] for run in warm)
            together = design.together and threads == 1 and not servers and len(cpus) == 1
            run_seconds = median([run["wall"] for run in warm if not run["timed_out"]] or [1.0])
            count = rounds(run_seconds, time.monotonic() - start) if book.alive else 0
            printed = sum(len(run["stdout"]) + len(run["stderr"]) for run in warm)
            batch = 2 * max(1, int(min(_BATCH_SECONDS / run_seconds / len(warm), _BATCH_BYTES / (1 + printed)) / 2))
            spent = others = 0.0
            while count > 0 and book.alive and (not spent or time.monotonic() - start < seconds):
                schedule = order.rounds(book.alive, min(batch, count), rng)
                reply = self.session.call("rounds", order=schedule, together=together)
                for runs in reply["rounds"]:
                    book.enter(runs)
                count -= len(reply["rounds"])
                spent, others = spent + reply["seconds"], others + reply["others"]
        total = time.monotonic() - start
        values = {name: book.table(name) for name in book.metrics}
        if WALL in design.scenario.metrics and threads == 1 and not servers and book.kept_waiting():
            values.update({WALL.name: book.table("own wall"), QUEUED: book.table(QUEUED)})
        return Trial(
            design.scenario.name,
            design.seed,
            builds=tuple(arm.build.digest for arm in design.arms),
            layouts=tuple(arm.layout for arm in design.arms),
            values=values,
            seconds=total,
            overhead=total - spent,
            starts=book.table("start"),
            together=together,
            timed_out=tuple(index for index in range(len(design.arms)) if index not in book.alive),
            timeout=design.scenario.timeout,
            failures=tuple(book.failures),
            threads=threads,
            servers=servers,
            foreign_load=others / spent / len(cpus) if spent else 0,
            affinity=tuple(affinity),
        )

    def once(self, design: Design, cpus: list[int]) -> dict[str, Any]:
        """One unmeasured run of the first arm."""
        with self.opened(design, cpus):
            run: dict[str, Any] = self.session.call("warm_up", index=0)
            if run["status"]:
                raise failure(design, run)
        return run

    def _warm_up(self, book: "_Book", index: int) -> dict[str, Any]:
        while True:
            run: dict[str, Any] = self.session.call("warm_up", index=index)
            if run["stranger"]:
                raise AbtestError(
                    f"The scenario uses {run['stranger']}, which is not its arm's own copy of the project.",
                    "Every arm would measure that same code. Run the project by a relative path, or set "
                    "PYTHONPATH or LD_LIBRARY_PATH below $PWD under `env`.",
                )
            if book.values(run, tries=1 if run["phase"] == "check" else _WARM_UP_TRIES) or index not in book.alive:
                return run


class _Book:
    """The runs of one trial so far."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.metrics = {metric.name: metric for metric in (WALL, CPU, *design.scenario.metrics)}
        self.alive = list(range(len(design.arms)))
        self.failures = [0] * len(design.arms)
        self.rounds: list[dict[int, dict[str, float]]] = []

    def values(self, run: dict[str, Any], tries: int) -> dict[str, float] | None:
        """None for a failed run that can be borne."""
        problem = None
        if run["timed_out"] and run["phase"] == "run" and self.design.patient:
            self.alive.remove(run["arm"])
            return None
        if not run["status"]:
            try:
                queued = run["queued"]
                return {
                    "start": run["start"],
                    **({} if queued is None else {QUEUED: queued, "own wall": max(run["wall"] - queued, 1e-6)}),
                    **{name: metrics.value(m, run) for name, m in self.metrics.items()},
                }
            except metrics.NoValue as error:
                problem = str(error)
        self.failures[run["arm"]] += 1
        if run["timed_out"] or self.failures[run["arm"]] >= tries:
            raise failure(self.design, run, problem)
        return None

    def enter(self, runs: list[dict[str, Any]]) -> None:
        found = {run["arm"]: self.values(run, tries=_WARM_UP_TRIES + 2 + len(self.rounds) // 2) for run in runs}
        good = {arm: values for arm, values in found.items() if values}
        if good.keys() >= set(self.alive):
            self.rounds.append(good)

    def kept_waiting(self) -> bool:
        """Other work kept a run off its core, and the wait of every run of every arm is known."""
        runs = [run for row in self.rounds for run in row.values()]
        return all(QUEUED in run for run in runs) and any(run[QUEUED] > 0.002 + run["wall"] / 10 for run in runs)

    def table(self, name: str) -> list[list[float]]:
        arms = range(len(self.design.arms))
        return [[row[arm][name] for row in self.rounds] if arm in self.alive else [] for arm in arms]


def failure(design: Design, run: dict[str, Any], problem: str | None = None) -> Untestable:
    output, build = run["stdout"] + run["stderr"], design.arms[run["arm"]].build.digest
    if run["timed_out"]:
        problem = f"timed out: `timeout` is {design.scenario.timeout:g} s"
        return TimedOut(run["phase"], problem, output, build=build)
    ended = f"was killed by signal {-run['status']}" if run["status"] < 0 else f"failed with status {run['status']}"
    return Untestable(run["phase"], problem or ended, output, build=build)


def _shouted(name: str) -> str:
    return name.upper().replace("-", "_").replace(".", "_")
