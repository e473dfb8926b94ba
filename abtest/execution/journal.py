"""The journal keeps the results of jobs in the store, so that an experiment can be resumed.

An experiment is a function of its plan and of its jobs' results. To resume, it is run again from the start, and
the journal answers in the executor's place for as long as it can.
"""

import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from abtest.errors import AbtestError
from abtest.execution.building.toolchain import digest
from abtest.execution.executor import Executor, finished
from abtest.execution.jobs import (
    BuildJob,
    Built,
    CluesJob,
    Failure,
    Job,
    JobResult,
    TrialJob,
    Unmovable,
    Width,
    WidthJob,
)
from abtest.model import Clues, Scenario, Trial
from abtest.store.database import ADOPTED, Store


@dataclass(frozen=True)
class BuildDigest:
    """All that is kept of a build. The build itself is asked for again, and must come out the same."""

    digest: str


# The store has these names, so renaming one of the classes takes a migration.
_RECORDS: dict[str, type] = {each.__name__: each for each in (BuildDigest, Clues, Failure, Unmovable, Width)}


class Journal:
    """It is itself an executor, in front of another."""

    def __init__(self, executor: Executor, store: Store, experiment: str, machine: str = "") -> None:
        """In a cluster, each kind of machine has a journal of its own."""
        self._machine = machine
        self._executor = executor
        self._store = store
        self._experiment = experiment
        self._trials = store.trials(experiment)
        stored = store.records(experiment).items()
        self._records = {key: _RECORDS[name](**fields) for key, (name, fields) in stored if name in _RECORDS}
        self._unused = {key for key in self._trials if not key.startswith(ADOPTED)}
        self._latest_failures: list[str] = []  # since the last trial
        self._writing = threading.Lock()  # a future may finish in another thread

    def submit(self, job: Job[JobResult]) -> Future[JobResult]:
        key = _key(job)
        if key is None:
            return self._executor.submit(job)
        key = digest(self._machine, key) if self._machine else key
        known = self._trials.get(key) or self._records.get(key)
        if known and not isinstance(known, BuildDigest):
            self._unused.discard(key)
            self._note_order(key, known)
            return finished(cast(JobResult, known))
        recorded: Future[JobResult] = Future()
        under_way = self._executor.submit(job)
        under_way.add_done_callback(partial(self._pass_on, key, job, recorded))
        recorded.add_done_callback(lambda _: under_way.cancel())  # if it was cancelled, and has not begun
        return recorded

    def unused_trials(self) -> int:
        """Stored trials that no job has asked for."""
        return len(self._unused)

    def forget_latest_failures(self) -> None:
        """What ended the experiment may have been the network or the memory, so resuming tries it again."""
        for key in self._latest_failures:
            self._store.drop_record(self._experiment, key)

    def _pass_on(self, key: str, job: Job[Any], recorded: Future[Any], done: Future[Any]) -> None:
        try:
            with self._writing:
                self._record(key, job, done.result())
            settle = partial(recorded.set_result, done.result())
        except BaseException as error:
            settle = partial(recorded.set_exception, error)
        with suppress(InvalidStateError):  # nobody waits for it any more
            settle()

    def _record(self, key: str, job: Job[Any], result: Trial | Built | Failure | Unmovable | Clues | Width) -> None:
        if isinstance(result, Trial):
            if self._trials.setdefault(key, result) is result:  # else it was given up, asked for again, and came twice
                self._store.add_trial(self._experiment, key, result)
        elif isinstance(job, BuildJob) and isinstance(result, Built):
            self._refuse_another_build(key, job, result)
            self._write(key, BuildDigest(result.build.digest))
        elif not (isinstance(job, BuildJob) and job.retry_on_resume):
            self._write(key, result)
        self._note_order(key, result)

    def _write(self, key: str, record: object) -> None:
        self._records[key] = record
        self._store.add_record(self._experiment, key, record)

    def _note_order(self, key: str, result: object) -> None:
        if isinstance(result, Trial):
            self._latest_failures.clear()
        elif isinstance(result, Failure):
            self._latest_failures.append(key)

    def _refuse_another_build(self, key: str, job: BuildJob, built: Built) -> None:
        """Samples of one build must not be continued with another."""
        earlier = self._records.get(key)
        if self._trials and isinstance(earlier, BuildDigest) and earlier.digest != built.build.digest:
            raise AbtestError(
                f"The build of {job.label} differs from the one that was measured: the cache has lost that one and "
                "the build is not repeatable, or a variable such as CFLAGS has changed.",
                "Set the variables as they were, or start the experiment anew. `abtest report` still shows it.",
            )


def _key(job: Job[Any]) -> str | None:
    """What makes it the same job, whatever the budget. None for a job that is simply done again."""
    if isinstance(job, BuildJob):
        return digest("build", *job.product, job.attempt)
    if isinstance(job, WidthJob):
        return digest("width", job.scenario, job.number)
    if isinstance(job, CluesJob):
        return digest("clues", job.scenario.name, job.before.digest, job.after.digest, *_chosen(job.scenario))
    if isinstance(job, TrialJob):
        arms = [(arm.build.digest, arm.layout) for arm in job.arms]
        manner = job.padded, job.together, job.pause_idle, bool(job.rebuilds), job.rounds is None
        return digest("trial", job.scenario.name, job.seed, arms, manner, *_chosen(job.scenario), *_length(job))
    return None


def _chosen(scenario: Scenario) -> list[str]:
    return [metric.name for metric in scenario.metrics] if scenario.is_selective else []


def _length(job: TrialJob) -> list[object]:
    """How long the trial is, and each run of a harness in it, since the numbers depend on both."""
    length: list[object] = ["long"] if job.long_seconds else []
    if any(metric.format for metric in job.scenario.metrics):
        length.append(job.scenario.asking.lengths if job.scenario.asking else {})
    if job.scenario.takes_turns:
        length.append([job.scenario.turn_of(metric).iterations for metric in job.scenario.metrics])
    return length
