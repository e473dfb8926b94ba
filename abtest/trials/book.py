"""The runs of one trial so far, and which failures end it."""

from typing import Any

from abtest.errors import TimedOut, Untestable
from abtest.harnesses.reading import Reading, Unreadable
from abtest.model import CPU, QUEUED, WALL
from abtest.trials import metrics
from abtest.trials.design import Design

WARM_UP_TRIES = 3


class Book:
    def __init__(self, design: Design) -> None:
        self.design = design
        self.metrics = {metric.name: metric for metric in (WALL, CPU, *design.scenario.metrics)}
        self.alive = list(range(len(design.arms)))
        self.failures = [0] * len(design.arms)
        self.rounds: list[dict[int, dict[str, float]]] = []
        self.units: dict[str, str] = {}
        self.resolutions = {name: [0.0] * len(design.arms) for name, m in self.metrics.items() if m.printed}

    def choose_units(self, warm_up: dict[str, Any]) -> None:
        """From the first arm that ran."""
        for name, metric in self.metrics.items():
            if metric.printed:
                self.units[name] = metrics.common_unit(metric, metrics.reading(metric, warm_up))

    def values(self, run: dict[str, Any], tries: int) -> dict[str, float] | None:
        """None for a failed run that can be borne."""
        problem = None
        if run["timed_out"] and run["phase"] == "run" and self.design.patient:
            self.alive.remove(run["arm"])
            return None
        if not run["status"]:
            try:
                return self._values(run)
            except Unreadable as error:
                problem = str(error)
        self.failures[run["arm"]] += 1
        if run["timed_out"] or self.failures[run["arm"]] >= tries:
            raise failure(self.design, run, problem)
        return None

    def _values(self, run: dict[str, Any]) -> dict[str, float]:
        values = {"start": run["start"]}
        if run["queued"] is not None:
            values.update({QUEUED: run["queued"], "own wall": max(run["wall"] - run["queued"], 1e-6)})
        for name, metric in self.metrics.items():
            reading = metrics.reading(metric, run)
            if name in self.units:
                reading = metrics.converted(reading, self.units[name])
                self._note_resolution(run["arm"], name, reading)
            values[name] = reading.value
        return values

    def _note_resolution(self, arm: int, name: str, reading: Reading) -> None:
        """The finest, since some formats drop trailing zeros."""
        seen = (self.resolutions[name][arm], reading.resolution)
        self.resolutions[name][arm] = min(filter(None, seen), default=0.0)

    def enter(self, runs: list[dict[str, Any]]) -> None:
        found = {run["arm"]: self.values(run, tries=WARM_UP_TRIES + 2 + len(self.rounds) // 2) for run in runs}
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
    output, build = run["stdout"][-1 << 20 :] + run["stderr"][-1 << 20 :], design.arms[run["arm"]].build.digest
    if run["timed_out"]:
        problem = f"timed out: `timeout` is {design.scenario.timeout:g} s"
        return TimedOut(run["phase"], problem, output, build=build)
    ended = f"was killed by signal {-run['status']}" if run["status"] < 0 else f"failed with status {run['status']}"
    return Untestable(run["phase"], problem or ended, output, build=build)
