"""An executor takes jobs and returns futures. `local.py` has the one that works on this machine."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from abtest.confinement import Confinement
from abtest.execution.jobs import Job, JobResult
from abtest.model import Recipe
from abtest.progress import Listener
from abtest.series.git.private import Private


class Executor(Protocol):
    def submit(self, job: Job[JobResult]) -> Future[JobResult]:
        """Futures may finish in any order. One raises AbtestError if the experiment cannot go on."""


@dataclass(frozen=True)
class Project:
    """What all jobs of one experiment share."""

    recipe: Recipe
    base: str  # a tree
    files: str  # a tree: the scenarios' files
    checkout: str  # the user's
    logs: str  # a folder
    image_id: str | None = None  # in which the experiment began, if it is being taken up again
    lanes: int = 1  # 0 for as many as fit
    lane_cores: int = 1  # that the widest scenario asks for
    cpus: tuple[int, ...] = ()  # to choose lanes from, if not all
    machine: str = ""  # the kind, on a worker
    experiment: str = ""  # its id
    untracked: tuple[str, ...] = ()  # files of the series that may be products of an earlier build
    absent: tuple[str, ...] = ()  # files that Git LFS has not fetched; with a slash, submodules that are missing
    confinement: Confinement | None = None  # of its containers


OpenExecutor = Callable[[Project, Private, Listener], AbstractContextManager[Executor]]


def run(executor: Executor, job: Job[JobResult]) -> JobResult:
    return executor.submit(job).result()


def run_all(executor: Executor, jobs: Iterable[Job[JobResult]]) -> list[JobResult]:
    """In the order of the jobs, however they finish."""
    futures = [executor.submit(job) for job in jobs]
    return [future.result() for future in futures]


def finished(result: JobResult) -> Future[JobResult]:
    future: Future[JobResult] = Future()
    future.set_result(result)
    return future
