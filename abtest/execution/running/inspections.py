"""Trace one run of a scenario on each end of a pair."""

from contextlib import suppress
from dataclasses import replace

from abtest.agent import protocol
from abtest.execution.jobs import Inspection, InspectionJob, TrialJob
from abtest.execution.running.runs import Runs
from abtest.execution.running.trials import Trials
from abtest.harnesses.reading import Unreadable
from abtest.model import WALL, Arm

# `timeout` is meant for one benchmark of a harness, and this run has all of them.
_PATIENCE = 20


def inspect(trials: Trials, job: InspectionJob) -> Inspection:
    session, scenario = trials.session, job.scenario
    if job.with_traps and not session.call(protocol.WouldTrapsTell(job.build.key, job.other.key)):
        return Inspection()
    printed = tuple(metric for metric in scenario.metrics if metric.printed)
    patience = _PATIENCE if scenario.asking else 1
    scenario = replace(scenario, metrics=printed or (WALL,), timeout=patience * scenario.timeout)  # not under valgrind
    trial = TrialJob(scenario, (Arm(job.build),), job.cpus, seed=1)
    with trials.opened(trial, traced=True, trap_unlike=job.other.key if job.with_traps else None):
        reply = session.call(protocol.Inspect(job.other.key, list(trials.project.absent)))
    runs = Runs(replace(trial, scenario=replace(scenario, metrics=tuple(metric for metric in printed if metric.regex))))
    with suppress(Unreadable):  # the first trial will say so
        runs.choose_units(reply["run"])
    return Inspection(True, runs.units, **reply["found"]) if reply["found"] else Inspection(False, runs.units)
