"""Run several workloads of one scenario after a single set-up: to see what each runs, or to time each briefly."""

import math
from dataclasses import replace
from statistics import median

from abtest.agent import protocol
from abtest.coverage import ChangedCode, ChangedFunction, FilesUsed, Observed
from abtest.errors import Untestable
from abtest.execution.jobs import Coverage, CoverageJob, Failure, FirstLook, FirstLookJob, FirstLooks, TrialJob
from abtest.execution.running.runs import Runs, failure
from abtest.execution.running.trials import Trials, variables_of
from abtest.model import WALL, Arm

# Watching Python's lines makes a run several times slower, and a harness runs all its benchmarks here.
_PATIENCE, _PATIENCE_WITH_A_FAMILY = 20, 3
# A first look takes about these seconds, in so many pairs of rounds.
_LOOK_SECONDS, _FEWEST_PAIRS, _MOST_PAIRS = 0.25, 2, 30


def coverage(trials: Trials, job: CoverageJob) -> Coverage:
    session, changed = trials.session, ChangedCode()
    if job.other:
        found = session.call(protocol.FindChangedCode(job.build.key, job.other.key))
        changed = ChangedCode(
            [ChangedFunction(*row) for row in found["functions"]], found["unchanged"], found["sources"]
        )
    if not job.workloads:
        return Coverage(changed, [], None)
    patience = _PATIENCE_WITH_A_FAMILY if job.scenario.workloads else _PATIENCE
    printed = tuple(metric for metric in job.scenario.metrics if metric.printed)
    scenario = replace(job.scenario, metrics=printed or (WALL,), timeout=patience * job.scenario.timeout)  # no valgrind
    trial = TrialJob(scenario, (Arm(job.build),), job.cpus, seed=1)
    watched = protocol.Watched(
        other=job.other.key if job.other else None, functions=list(job.watched.functions), lines=job.watched.lines
    )
    observed: list[Observed | Failure] = []
    try:
        with trials.opened(trial, traced=True, coverage=watched):
            for params in job.workloads:
                session.call(protocol.SwitchWorkload(variables_of(scenario.params | params)))
                try:
                    observed.append(Observed(**session.call(protocol.Observe(job.seconds))))
                except protocol.CommandFailed as failed:
                    observed.append(Failure.of(failure(trial, failed.result)))
            used = session.call(protocol.CloseCoverage())
    except protocol.CannotTrace:
        return Coverage(changed, [Observed() for _ in job.workloads], None)
    return Coverage(changed, observed, FilesUsed(**used) if used else None)


def first_looks(trials: Trials, job: FirstLookJob) -> FirstLooks:
    trial = TrialJob(job.scenario, (Arm(job.before), Arm(job.after)), job.cpus, seed=1)
    looks: list[FirstLook | Failure] = []
    with trials.opened(trial):
        for params in job.workloads:
            trials.session.call(protocol.SwitchWorkload(variables_of(job.scenario.params | params)))
            try:
                looks.append(_look(trials, trial))
            except protocol.CommandFailed as failed:
                looks.append(Failure.of(failure(trial, failed.result)))
            except Untestable as error:
                looks.append(Failure.of(error))
        trials.session.call(protocol.CloseTrial())
    return FirstLooks(looks)


def _look(trials: Trials, trial: TrialJob) -> FirstLook:
    runs, metric = Runs(trial), next((each for each in trial.scenario.metrics if not each.percentile), WALL)
    for arm in (0, 1):
        warm_up = trials.session.call(protocol.WarmUp(arm))["run"]
        runs.values(warm_up, tries=1)
        if arm == 0:
            runs.choose_units(warm_up)
    seconds = 0.0
    while len(runs.rounds) < 2 * _FEWEST_PAIRS or (seconds < _LOOK_SECONDS and len(runs.rounds) < 2 * _MOST_PAIRS):
        done = trials.session.call(protocol.RunRounds([[0, 1], [1, 0]], together=False, pause=False, turns=1))
        seconds += done["seconds"]
        for one_round in done["rounds"]:
            runs.enter(one_round)
    sign = 1 if metric.better == "lower" else -1
    sizes = [sign * math.log((b or 1) / (a or 1)) for a, b in zip(*runs.table(metric.name), strict=True)]
    size = median(sizes)
    # For normal values, twice their median deviation stands in for the deviation in the standard error of a median.
    error = 2 * median(abs(each - size) for each in sizes) / math.sqrt(len(sizes))
    return FirstLook(size, error, median(runs.table(WALL.name)[0]))
