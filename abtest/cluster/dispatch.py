"""The executor for one kind of machine. Dask places each job. A failure counts once a second worker agrees."""

import threading
from collections import defaultdict
from concurrent.futures import CancelledError, Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from distributed import KilledWorker
from distributed.client import FutureCancelledError

from abtest.cluster import connection, tasks
from abtest.cluster.members import Members
from abtest.cluster.messages import Done
from abtest.cluster.supplies import Supplies
from abtest.errors import AbtestError
from abtest.execution import jobs
from abtest.execution.executor import finished
from abtest.execution.jobs import BuildJob, Built, Failure, Job, JobResult
from abtest.model import Trial
from abtest.progress import BuildFailed, Building, Listener

# A job that has failed on so many workers is not tried on more, even if none of them has shown that it works.
_MOST_OPINIONS = 3
_MOST_WAITING = 2048  # jobs, each in a thread
# A job that workers are lost with so often is not tried again.
_MOST_LOSSES = 8


class Dispatcher:
    def __init__(
        self, client: Any, token: str, kind: str, members: Members, supplies: Supplies, logs: Path, listener: Listener
    ) -> None:
        self._client = client
        self._token = token
        self._kind = kind
        self._members = members
        self._supplies = supplies
        self._logs = logs
        self._listener = listener
        self._proven: dict[type, set[str]] = defaultdict(set)  # by kind of job: workers on which one has succeeded
        self._building: list[Future[Any]] = []
        self._threads = ThreadPoolExecutor(_MOST_WAITING)

    def submit(self, job: Job[JobResult]) -> Future[JobResult]:
        known = self._known(job)
        if known:
            return finished(known)
        # It never counts as running, so that it can be cancelled for as long as Dask holds it in a queue.
        future: Future[JobResult] = Future()
        self._threads.submit(self._settle, job, future)
        return future

    def _known(self, job: Job[Any]) -> Any:
        if isinstance(job, jobs.SiteJob):
            return self._members.first_of[self._kind].site
        if isinstance(job, jobs.WidthJob):
            return jobs.Width(sum(len(member.site.lanes) for member in self._members.wait_for(self._kind).values()))
        return self._supplies.built(self._kind, job) if isinstance(job, BuildJob) else None

    def _settle(self, job: Job[Any], future: Future[Any]) -> None:
        with suppress(InvalidStateError):
            try:
                future.set_result(self._result(job, future))
            except BaseException as error:
                future.set_exception(error)

    def _result(self, job: Job[Any], future: Future[Any]) -> Any:
        if isinstance(job, BuildJob):
            self._listener(Building(f"{job.label} on {self._kind}", is_twin=job.copy == 1))
        done = self._checked(
            job, future, self._done(job, future, self._builders(future) if isinstance(job, BuildJob) else set())
        )
        if isinstance(done.result, Failure):
            return self._with_its_log(job, done.result)
        self._proven[type(job)].add(done.worker)
        if isinstance(job, BuildJob) and isinstance(done.result, Built):
            self._supplies.note_built(self._kind, job, done.result)
        is_trial = isinstance(done.result, Trial)
        return replace(done.result, host=self._members.name(done.worker)) if is_trial else done.result

    def _builders(self, future: Future[Any]) -> set[str]:
        """Those that have built before have a tree to go on from. They are preferred, unless all are needed."""
        self._building = [each for each in self._building if not each.done()] + [future]
        warm = self._proven[BuildJob] & self._members.serving(self._kind).keys()
        return warm if len(self._building) <= len(warm) else set()

    def _checked(self, job: Job[Any], future: Future[Any], done: Done) -> Done:
        """A worker on which a job fails twice, though it works on another, is broken. Once may be chance."""
        failed: set[str] = set()
        while isinstance(done.result, Failure):
            is_borne_out = bool(failed) and done.worker in self._proven[type(job)]
            failed.add(done.worker)
            others = self._members.serving(self._kind).keys() - failed
            if not others or is_borne_out or len(failed) == _MOST_OPINIONS:
                return done
            done = self._done(job, future, others & self._proven[type(job)] or others)
        for worker in sorted(failed):
            again = self._done(job, future, {worker}) if worker in self._members.serving(self._kind) else done
            if isinstance(again.result, Failure):
                cause = f"What works elsewhere does not there: its {again.result.error()}"
                self._members.set_aside(again.worker, AbtestError(cause))
            elif isinstance(job, BuildJob):  # this one has taken the other's place among those that are kept
                done = again
        return done

    def _done(self, job: Job[Any], future: Future[Any], preferred: set[str]) -> Done:
        """With a result, from one of `preferred` if any of them is there."""
        causes: list[str] = []
        for _ in range(_MOST_LOSSES):
            serving = self._members.wait_for(self._kind).keys()
            done = self._awaited(job, future, sorted(serving & preferred or serving))
            if done and done.error:
                if done.error[0] in causes:  # on two workers, so it is the experiment's
                    raise AbtestError(*done.error)
                causes.append(done.error[0])
                self._members.set_aside(done.worker, AbtestError(*done.error))
            elif done and done.result is None:
                self._members.forget(done.worker)
            elif done:
                return done
        raise AbtestError(
            f"A job was lost with its worker {_MOST_LOSSES} times.", "Check their memory; then `abtest resume`."
        )

    def _awaited(self, job: Job[Any], future: Future[Any], workers: list[str]) -> Done | None:
        """None if it has to be submitted again."""
        self._members.check()
        task = self._client.submit(tasks.carry_out, self._token, job, workers=workers, pure=False)
        woken = threading.Event()
        for each in (task, future):
            each.add_done_callback(lambda _: woken.set())
        try:
            while not woken.wait(1):
                self._members.check()
                if self._members.serving(self._kind).keys().isdisjoint(workers):
                    return None
            if future.cancelled():
                raise CancelledError
            done: Done = task.result(connection.PATIENCE)  # it may have gone with its worker
            return done
        except (KilledWorker, FutureCancelledError, OSError):
            return None
        finally:
            task.release()

    def _with_its_log(self, job: Job[Any], failure: Failure) -> Failure:
        """On this host, as far as the output has come along."""
        if not isinstance(job, BuildJob):
            return replace(failure, log="")
        log = self._logs / f"{failure.phase}-{job.tree[:12]}.log"
        log.write_text(failure.output, encoding="utf-8", errors="replace")
        self._listener(BuildFailed(job.label, failure.problem, str(log)))
        return replace(failure, log=str(log))
