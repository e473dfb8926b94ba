"""The executor that carries jobs out side by side on one host. Each lane has cores and an agent of its own."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from abtest.execution import jobs, local
from abtest.execution.building.sources import Library
from abtest.execution.executor import Executor, Project
from abtest.execution.jobs import Job, JobResult, Site
from abtest.execution.local import LocalExecutor
from abtest.execution.running import cores
from abtest.progress import Listener
from abtest.runners import machine_lock
from abtest.runners.session import Runner
from abtest.series.git.lfs import Contents
from abtest.series.git.private import Private

_SECONDS_TO_FIND_IDLE_CORES = 0.08


@contextmanager
def opened(project: Project, repo: Private, listener: Listener) -> Iterator[Executor]:
    runner, library = local.runner_for(project, listener), Contents(repo)
    with ExitStack() as sessions:
        yield Lanes(runner, sessions, project, library, listener, look_around(runner, project, library, listener))


def look_around(runner: Runner, project: Project, library: Library, listener: Listener) -> Site:
    with ExitStack() as sessions:
        agent = LocalExecutor(runner, sessions, project, library, listener)
        site: Site = agent.carry_out(jobs.SiteJob(_SECONDS_TO_FIND_IDLE_CORES))
    chosen = cores.lanes(project.lanes, project.lane_cores, project.cpus, dict(site.idleness), site.host)
    return replace(site, lanes=chosen)


class Lanes:
    def __init__(
        self, runner: Runner, sessions: ExitStack, project: Project, library: Library, listener: Listener, site: Site
    ) -> None:
        """Closing `sessions` ends the agents, and with them the jobs that are under way."""
        self._site = site
        self._threads = sessions.enter_context(ThreadPoolExecutor(len(site.lanes)))
        own = [sessions.enter_context(ExitStack()) for _ in site.lanes]
        sessions.callback(self._threads.shutdown, wait=False, cancel_futures=True)
        project = replace(project, lanes=len(site.lanes))
        starting = [
            self._threads.submit(LocalExecutor, runner, stack, project, library, listener, number)
            for number, stack in enumerate(own)
        ]
        self._free = [future.result() for future in starting]
        self._freed = threading.Condition()

    def submit(self, job: Job[JobResult]) -> Future[JobResult]:
        return self._threads.submit(self._on_a_free_lane, job)

    def _on_a_free_lane(self, job: Job[Any]) -> Any:
        if isinstance(job, jobs.SiteJob | jobs.WidthJob):
            return self._site if isinstance(job, jobs.SiteJob) else jobs.Width(len(self._site.lanes))
        with self.free_lane() as lane:
            return self.carry_out(job, lane)

    @contextmanager
    def free_lane(self) -> Iterator[LocalExecutor]:
        """The first, since its tree is the likeliest to be built already."""
        with self._freed:
            self._freed.wait_for(lambda: self._free)
            lane = min(self._free, key=lambda lane: lane.lane)
            self._free.remove(lane)
        try:
            yield lane
        finally:
            with self._freed:
                self._free.append(lane)
                self._freed.notify()

    def carry_out(self, job: Any, lane: LocalExecutor) -> Any:
        """A program that uses threads may want more cores than a lane has. It borrows those of the other lanes."""
        activity, own = _activity(job), self._site.lanes[lane.lane]
        if not isinstance(job, jobs.BuildJob):
            cpus = list(dict.fromkeys([*own, *(core for other in self._site.lanes for core in other)]))
            job = replace(job, cpus=tuple(cpus[: len(job.cpus)]))
            activity = "alone" if len(job.cpus) > len(own) else activity
        with machine_lock.doing(activity):
            return lane.carry_out(job)


def _activity(job: Job[Any]) -> machine_lock.Activity:
    if isinstance(job, jobs.ProfileJob) or (isinstance(job, jobs.TrialJob) and (job.alone or job.rebuilds)):
        return "alone"  # these also build
    return "building" if isinstance(job, jobs.BuildJob) else "timing"
