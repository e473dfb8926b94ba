"""Drive the agent through one trial."""

import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from statistics import median
from typing import Any

from abtest.errors import AbtestError
from abtest.model import QUEUED, WALL, Scenario, Trial
from abtest.runners.session import Session
from abtest.trials import cores, metrics, order
from abtest.trials.book import WARM_UP_TRIES, Book, failure
from abtest.trials.design import Design

_BATCH_SECONDS = 3.0
_BATCH_BYTES = 32 << 20
_LEFT_RUNNING = (
    "left its work running in the background, where it is not measured. End it with `wait`, and start servers in "
    "`setup`. To sh, `&>` means `&` and then `>`: write `>FILE 2>&1`"
)


class CannotMove(Exception):
    """A binary's path, and why its layout cannot vary."""


class Trials:
    def __init__(self, session: Session, env: dict[str, str], files: Mapping[str, object], checkout: str) -> None:
        self.checkout = checkout
        self.session = session
        self.env = env
        self.files = files

    @contextmanager
    def opened(self, design: Design, cpus: list[int], watched: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
        """Yields a dict that holds, afterwards, what the agent says as it closes the trial."""
        scenario = design.scenario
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
                "wanted": _wanted(scenario),
            },
            cpus=cpus,
            env={**order.nuisance(design.seed), **cores.variables(cpus), **params},
            settings=self.env,
            files=self.files,
            watched=watched,
        )
        if "cannot_move" in reply:
            raise CannotMove(*reply["cannot_move"])
        closing: dict[str, Any] = {}
        try:
            if reply:
                raise failure(design, reply["failed"])
            yield closing
        except AbtestError:
            self.session.call("close")
            raise
        reply = self.session.call("close")
        if "failed" in reply:
            raise failure(design, reply["failed"])
        closing.update(reply)

    def run(self, design: Design, cpus: list[int], rounds: Callable[[float, float], int], seconds: float) -> Trial:
        """`rounds` is told one run's seconds and the trial's so far. Rounds end early after `seconds`."""
        start = time.monotonic()
        rng = random.Random(f"order {design.seed}")
        book = Book(design)
        with self.opened(design, cpus) as closing:
            by_arm = {index: self._warm_up(book, index) for index in rng.sample(book.alive, len(book.alive))}
            warm = [by_arm[index] for index in sorted(by_arm)]
            if book.alive:
                book.choose_units(warm[book.alive[0]])
            for index in book.alive:
                book.values(warm[index], tries=0)  # a unit that does not fit ends the trial now
            threads, servers = max(run.get("threads", 1) for run in warm), any(run["servers"] for run in warm)
            together = design.together and threads == 1 and not servers and len(cpus) == 1
            run_seconds = median([run["wall"] for run in warm if not run["timed_out"]] or [1.0])
            count = rounds(run_seconds, time.monotonic() - start) if book.alive else 0
            printed = sum(len(run["stdout"]) + len(run["stderr"]) for run in warm)
            batch = 2 * max(1, int(min(_BATCH_SECONDS / run_seconds / len(warm), _BATCH_BYTES / (1 + printed)) / 2))
            spent = others = 0.0
            while count > 0 and book.alive and (not spent or time.monotonic() - start < seconds):
                schedule = order.rounds(book.alive, min(batch, count), rng)
                reply = self.session.call("rounds", order=schedule, together=together, pause=design.pause_idle)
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
            affinity=tuple(closing["affinity"]),
            units=book.units,
            resolutions=book.resolutions,
            outputs=[metrics.output_digests(design.scenario.metrics, run) for run in warm],
            idle_cpu=tuple(closing["idle_cpu"]),
            paused=design.pause_idle,
            template_redrawn=closing["template_redrawn"],
        )

    def once(self, design: Design, cpus: list[int]) -> dict[str, Any]:
        """One unmeasured run of the first arm."""
        with self.opened(design, cpus):
            run: dict[str, Any] = self.session.call("warm_up", index=0)
            if run["status"]:
                raise failure(design, run)
        return run

    def reads_any(self, design: Design, cpus: list[int], paths: list[str]) -> bool:
        """Whether the first arm opens one of these artifacts, from its template to the end of one run."""
        with self.opened(design, cpus, watched=paths) as closing:
            self.session.call("warm_up", index=0)
        return bool(closing["opened_watched"])

    def _warm_up(self, book: Book, index: int) -> dict[str, Any]:
        left_running = 0
        while True:
            run: dict[str, Any] = self.session.call("warm_up", index=index)
            if run["stranger"]:
                raise AbtestError(
                    f"The scenario uses {run['stranger']}, which is not its arm's own copy of the project.",
                    "Every arm would measure that same code. Run the project by a relative path, or set "
                    "PYTHONPATH or LD_LIBRARY_PATH below $PWD under `env`.",
                )
            if run["left_running"] and not run["status"]:
                left_running += 1  # a first run may start a daemon that later ones use
                if left_running == WARM_UP_TRIES:
                    raise failure(book.design, run, _LEFT_RUNNING)
            elif book.values(run, tries=1 if run["phase"] == "check" else WARM_UP_TRIES) or index not in book.alive:
                return run


def _wanted(scenario: Scenario) -> list[str]:
    """What the agent is to observe of each run."""
    wanted = {metric.name for metric in scenario.metrics if not metric.printed} - {"wall"}
    if any(metric.printed for metric in scenario.metrics):
        wanted |= {"stdout", "output"}
    if any(metric.format for metric in scenario.metrics):
        wanted.add("large")
    return sorted(wanted)


def _shouted(name: str) -> str:
    return name.upper().replace("-", "_").replace(".", "_")
