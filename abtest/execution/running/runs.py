"""The runs of one trial so far, and which failures end it."""

from abtest.agent.protocol import CommandResult
from abtest.errors import TimedOut, Untestable
from abtest.execution.jobs import TrialJob
from abtest.execution.running import metrics
from abtest.execution.running.requests import Requests
from abtest.harnesses.reading import Reading, Unreadable
from abtest.model import CPU, QUEUED, WALL, Metric

WARM_UP_TRIES = 3


class Runs:
    def __init__(self, job: TrialJob) -> None:
        self.job = job
        self.metrics = {metric.name: metric for metric in (WALL, CPU, *job.scenario.metrics) if not metric.percentile}
        self.requests = Requests(job.scenario, len(job.arms))
        self.cpu_with_servers = 0.0  # seconds, of all arms
        self.alive = list(range(len(job.arms)))
        self.failures = [0] * len(job.arms)
        self.rounds: list[dict[int, dict[str, float]]] = []
        self.start_up = [0.0] * len(job.arms)  # seconds
        self.units: dict[str, str] = {}
        self.resolutions = {name: [0.0] * len(job.arms) for name, m in self.metrics.items() if m.printed}

    def widen(self, job: TrialJob) -> None:
        """From the part that was warmed up to all of `job`. A harness's units are known beforehand."""
        self.job = job
        for metric in job.scenario.metrics:
            self.metrics[metric.name], self.units[metric.name] = metric, metric.unit
            self.resolutions.setdefault(metric.name, [0.0] * len(job.arms))

    def choose_units(self, warm_up: CommandResult) -> None:
        """From the first arm that ran."""
        for name, metric in self.metrics.items():
            if metric.printed:
                self.units[name] = metrics.common_unit(metric, metrics.reading(metric, warm_up))

    def values(self, run: CommandResult, tries: int) -> dict[str, float] | None:
        """None for a failed run that can be borne."""
        problem = None
        if run["timed_out"] and run["phase"] == "run" and self.job.patient:
            self.alive.remove(run["arm"])
            return None
        if not run["status"]:
            try:
                return self._values(run)
            except Unreadable as error:
                problem = str(error)
        self.failures[run["arm"]] += 1
        # A resident command that has failed once has ended, or has lost step with its requests.
        is_beyond_help = run["timed_out"] or (self.job.scenario.resident and run["status"])
        if is_beyond_help or self.failures[run["arm"]] >= tries:
            raise failure(self.job, run, problem)
        return None

    def _values(self, run: CommandResult) -> dict[str, float]:
        self.requests.check(run)
        values = {"start": run["start"]}
        if run["queued"] is not None:
            values.update({QUEUED: run["queued"], "own wall": max(run["wall"] - run["queued"], 1e-6)})
        for name, metric in self.metrics.items():
            reading = self._reading(metric, run)
            if name in self.units:
                self._note_resolution(run["arm"], name, reading)
            values[name] = reading.value
        return values

    def _reading(self, metric: Metric, run: CommandResult) -> Reading:
        if metric.name not in self.units:
            return metrics.reading(metric, run)
        if self.job.scenario.resident:
            return metrics.average_of_turns(metric, run, self.units[metric.name])
        return metrics.converted(metrics.reading(metric, run), self.units[metric.name])

    def _note_resolution(self, arm: int, name: str, reading: Reading) -> None:
        """The finest, since some formats drop trailing zeros."""
        seen = (self.resolutions[name][arm], reading.resolution)
        self.resolutions[name][arm] = min(filter(None, seen), default=0.0)

    def enter(self, runs: list[CommandResult]) -> None:
        found = {run["arm"]: self.values(run, tries=WARM_UP_TRIES + 2 + len(self.rounds) // 2) for run in runs}
        good = {arm: values for arm, values in found.items() if values}
        if good.keys() >= set(self.alive):
            self.rounds.append(good)
            for run in (run for run in runs if run["arm"] in good):
                self.requests.add(run)

    def busy(self) -> tuple[float, ...]:
        """The shares of the clients and of the servers. There are none where a run's CPU time has both."""
        scenario, runs = self.job.scenario, [run for row in self.rounds for run in row.values()]
        if not (scenario.has_a_server and runs) or scenario.resident or CPU in scenario.metrics:
            return ()
        wall, cpu = (sum(run.get(name, 0) for run in runs) for name in (WALL.name, CPU.name))
        return cpu / wall, max(0, self.cpu_with_servers - cpu) / wall

    def kept_waiting(self) -> bool:
        """Other work kept a run off its core, and the wait of every run of every arm is known."""
        runs = [run for row in self.rounds for run in row.values()]
        return all(QUEUED in run for run in runs) and any(run[QUEUED] > 0.002 + run["wall"] / 10 for run in runs)

    def first_values(self, warm_ups: list[CommandResult]) -> dict[str, list[float]]:
        """Of each metric that a regex finds, by arm."""
        if len(self.alive) < len(warm_ups):
            return {}
        chosen = [metric for metric in self.job.scenario.metrics if metric.regex]
        return {metric.name: [self._reading(metric, run).value for run in warm_ups] for metric in chosen}

    def table(self, name: str) -> list[list[float]]:
        arms = range(len(self.job.arms))
        return [[row[arm][name] for row in self.rounds] if arm in self.alive else [] for arm in arms]


def failure(job: TrialJob, run: CommandResult, problem: str | None = None) -> Untestable:
    output, build = run["stdout"][-1 << 20 :] + run["stderr"][-1 << 20 :], job.arms[run["arm"]].build.digest
    if run["timed_out"]:
        problem = f"timed out: `timeout` is {job.scenario.timeout:g} s"
        if job.scenario.resident and run["phase"] == "run":
            problem += ". A resident `run` must answer each line that it reads with one line, and flush it"
        return TimedOut(run["phase"], problem, output, build=build)
    if run["overflowed"] and run["status"] < 0:
        problem, output = f"printed more than {run['overflowed'] >> 20} MB, too much to search for the metric", ""
    ended = f"was killed by signal {-run['status']}" if run["status"] < 0 else f"failed with status {run['status']}"
    return Untestable(run["phase"], problem or ended, output, build=build)
