"""The requests that the arms have served in one trial: how many, how many failed, and how long each took."""

import math

from abtest.agent.protocol import BETWEEN_TURNS, CommandResult
from abtest.execution.running import metrics
from abtest.harnesses import failed_work, loads
from abtest.harnesses.load import Load, printed_latencies
from abtest.harnesses.reading import Unreadable
from abtest.model import Scenario
from abtest.stats import latency

_NO_LATENCIES = (
    "printed no latencies. A percentile needs a load tool, a resident scenario, "
    "or a line such as `latencies_us = 81 79.5`"
)


class Requests:
    def __init__(self, scenario: Scenario, arms: int) -> None:
        self._scenario = scenario
        self._tool = next((metric.format for metric in scenario.metrics if metric.format in loads.TOOLS), None)
        self._ranks = {metric.name: metric.percentile for metric in scenario.metrics if metric.percentile}
        self._failed = [0] * arms
        self.counts = [0] * arms if self._tool or self._ranks else []
        self.histograms = [latency.Histogram() for _ in range(arms) if self._ranks]
        self._step = 0.0  # seconds: the finest difference that the source of the latencies can show

    def check(self, run: CommandResult) -> None:
        """Raises Unreadable if `add` could not take it."""
        if self._ranks and not self._scenario.resident and not any(load.latencies for load in self._loads(run)):
            raise Unreadable(_NO_LATENCIES)

    def add(self, run: CommandResult) -> None:
        """A request that has failed counts as taking the scenario's `timeout`."""
        arm = run["arm"]
        for load in self._loads(run) if self.counts else ():
            self.counts[arm] += load.succeeded + load.failed
            self._failed[arm] += load.failed
            if self._ranks:
                self.histograms[arm].add([*load.latencies, (self._scenario.timeout, load.failed)])
                self._step = max(self._step, load.latency_step)

    def _loads(self, run: CommandResult) -> list[Load]:
        stdout, stderr = metrics.whole_output(run)
        if self._tool:
            answers = stdout.split(BETWEEN_TURNS) if self._scenario.resident else [f"{stdout}\n{stderr}"]
            return [load for answer in answers for load in loads.read(self._tool, answer)]
        latencies = printed_latencies(stdout.replace(BETWEEN_TURNS, "\n")) or [(each, 1) for each in run["turn_times"]]
        return [Load("", 0, "", sum(count for _, count in latencies), latencies=latencies)]

    def further_rounds(self, arms: list[int], rounds: int, spent: float, wanted: float, most: float) -> int:
        """For the highest percentile to rest on enough requests. So many `rounds` have taken `spent` seconds.

        The trial is meant to take `wanted` seconds more, and may take `most` to become usable at all.
        """
        so_far = min((self.counts[arm] for arm in arms if self._ranks), default=0)
        if not so_far:
            return 0
        highest = max(self._ranks.values())
        to_count, to_be_steady = (rounds * (need(highest) / so_far - 1) for need in (latency.fewest, latency.wanted))
        if to_count * spent / rounds > most:
            return 0
        return 2 * max(0, math.ceil(to_count / 2), math.floor(min(to_be_steady, wanted * rounds / spent) / 2))

    def percentiles(self, arms: list[int]) -> tuple[dict[str, list[list[float]]], dict[str, list[float]]]:
        """A table for each, in milliseconds, and their resolutions. One that the trial cannot tell has empty rows."""
        tables, resolutions = {}, {}
        for name, rank in self._ranks.items():
            seconds = [histogram.at(rank) for histogram in self.histograms]
            has_enough = all(self.counts[arm] >= latency.fewest(rank) for arm in arms)
            is_known = has_enough and any(seconds[arm] < self._scenario.timeout for arm in arms)
            tables[name] = [[1e3 * each] if is_known and arm in arms else [] for arm, each in enumerate(seconds)]
            resolutions[name] = [1e3 * max(self._step, latency.PRECISION * each) for each in seconds]
        return tables, resolutions

    def failed_work(self, first_runs: list[CommandResult]) -> tuple[int, ...]:
        """Of a program that is not known, only the words of its first run can be searched."""
        if self._tool:
            return tuple(self._failed)
        return tuple(failed_work.count(run["stdout"], run["stderr"]) for run in first_runs)
