"""The builds of one experiment. Each is asked of the executor once."""

from collections.abc import Sequence
from dataclasses import replace

from abtest.execution.executor import Executor, run_all
from abtest.execution.jobs import BuildJob, Built, Failure
from abtest.model import Build


class Builds:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._made: dict[object, Build] = {}
        self._failed: dict[tuple[object, int], Failure] = {}  # by attempt too
        self._origins: dict[str, BuildJob] = {}  # by digest: the first job that gave it
        self.results: list[tuple[BuildJob, Built | Failure]] = []

    def get(self, job: BuildJob) -> Build:
        """Raises Untestable."""
        (result,) = self.get_all([job])
        if isinstance(result, Failure):
            raise result.error()
        return result

    def get_all(self, jobs: Sequence[BuildJob]) -> list[Build | Failure]:
        """An attempt that has failed fails again, unless another has succeeded since."""
        new: list[BuildJob] = []
        for job in jobs:
            if self._known(job) is None and all(job.product != other.product for other in new):
                new.append(job)
        for job, result in zip(new, run_all(self._executor, new), strict=True):
            self.results.append((job, result))
            if isinstance(result, Failure):
                self._failed[job.product, job.attempt] = result
            else:
                self._made[job.product] = result.build
                self._origins.setdefault(result.build.digest, job)
        return [self._made.get(job.product) or self._failed[job.product, job.attempt] for job in jobs]

    def get_all_with_two_tries(self, jobs: Sequence[BuildJob]) -> list[Build | Failure]:
        self.get_all(jobs)
        return self.get_all([replace(job, attempt=job.attempt + 1) for job in jobs])

    def job_for_copy(self, build: Build, copy: int) -> BuildJob:
        origin = self._origins[build.digest]
        return BuildJob(origin.tree, origin.label, copy=copy, setting=origin.setting)

    def labels(self) -> dict[str, str]:
        """What each digest stands for."""
        return {digest: job.label for digest, job in self._origins.items() if not job.copy}

    def _known(self, job: BuildJob) -> Build | Failure | None:
        return self._made.get(job.product) or self._failed.get((job.product, job.attempt))
