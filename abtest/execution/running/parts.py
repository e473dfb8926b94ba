"""A harness runs a few benchmarks in each process, so that the arms take turns often. These parts make one run."""

from collections.abc import Sequence
from dataclasses import replace

from abtest.agent.protocol import CommandResult
from abtest.harnesses import formats, google_benchmark
from abtest.model import LONGER, OWN_LENGTH, SHORT, Arm, Scenario

# `timeout` is meant for one benchmark. Several in one process get up to this many times as long.
_PATIENCE = 20
# More names than this would make too long a command line.
_MOST_NAMED = 100


def of(scenario: Scenario) -> list[Scenario]:
    if not (scenario.asking and scenario.is_selective):
        return [scenario]
    benchmarks = list({metric.benchmark: metric for metric in scenario.metrics}.values())
    size = min(scenario.asking.group, _MOST_NAMED)
    # One process has one length. The longest come first, so that the warm-up does not make a trial look cheap.
    found = []
    for length in (OWN_LENGTH, LONGER, SHORT):
        alike = [metric for metric in benchmarks if scenario.asking.lengths.get(metric.benchmark, SHORT) == length]
        found += [scenario.only(alike[start : start + size]) for start in range(0, len(alike), size)]
    return found


def as_run(scenario: Scenario) -> Scenario:
    """With the line that gives all its metrics, and the time that this may take."""
    harness = scenario.metrics[0].format
    if not (scenario.asking and harness):
        return scenario
    benchmarks = list(dict.fromkeys(metric.benchmark for metric in scenario.metrics))
    named = benchmarks if scenario.is_selective and len(benchmarks) <= _MOST_NAMED else []
    length = max(scenario.asking.lengths.get(benchmark, scenario.asking.usual_length) for benchmark in benchmarks)
    ways = formats.ways_to_ask(harness, scenario.run, named, length)
    line = ways[scenario.asking.way] if scenario.asking.way < len(ways) else scenario.run  # a rival's may have fewer
    patience = min(len(benchmarks), _PATIENCE) if scenario.is_selective else 1
    return replace(scenario, run=line, timeout=scenario.timeout * (patience if length <= SHORT else _PATIENCE))


def lines_of(scenario: Scenario, arms: Sequence[Arm]) -> list[str]:
    return [as_run(scenario.under(arm.build.setting)).run for arm in arms]


def without_waits(scenario: Scenario, runs: list[CommandResult]) -> list[CommandResult]:
    """One round of one part. The wait for the core is taken off the times of all its arms, or of none."""
    is_known = all(run["queued"] is not None and not run["status"] for run in runs)
    if is_known and scenario.metrics[0].format == "google-benchmark":
        for run in runs:
            asleep = max(0, run["wall"] - run["cpu"] - (run["queued"] or 0))
            run["stdout"] = google_benchmark.without_waits(run["stdout"], asleep)
    return runs


def joined(rounds: Sequence[list[CommandResult]]) -> list[CommandResult]:
    """One round of each part becomes one round. An arm's run has failed if any of its parts has."""
    by_arm: dict[int, CommandResult] = {}
    for run in (run for runs in rounds for run in runs):
        whole = by_arm.get(run["arm"])
        if whole is None or (run["status"] and not whole["timed_out"]):
            by_arm[run["arm"]] = run
        elif not whole["status"]:
            whole["stdout"] += "\n" + run["stdout"]
            whole["stderr"] += "\n" + run["stderr"]
            whole["wall"] += run["wall"]
            whole["cpu"] += run["cpu"]
            whole["queued"] = None
            whole["overflowed"] = whole["overflowed"] or run["overflowed"]
    return list(by_arm.values())
