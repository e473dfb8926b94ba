"""The executor that carries jobs out one at a time, with one agent: on this host, or in a container."""

import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, replace
from functools import partial
from typing import Any

from abtest.agent import protocol
from abtest.errors import NO_ROOM, AbtestError, DiskFull, Untestable
from abtest.evidence import Evidence
from abtest.execution import jobs
from abtest.execution.building import toolchain
from abtest.execution.building.builder import Builder
from abtest.execution.building.sources import Library, Sources
from abtest.execution.executor import Executor, Project
from abtest.execution.jobs import Failure, Job, JobResult, TrialJob
from abtest.execution.running import clues, inspections, profiles, turn_lengths, turn_trials, workloads
from abtest.execution.running.images import AcrossImages
from abtest.execution.running.trials import Trials
from abtest.model import Arm, Setting, Trial
from abtest.progress import Listener
from abtest.runners import local
from abtest.runners.session import Runner, Use
from abtest.series.git.lfs import Contents
from abtest.series.git.private import Private


@contextmanager
def opened(project: Project, repo: Private, listener: Listener) -> Iterator[Executor]:
    with ExitStack() as sessions:
        yield LocalExecutor(runner_for(project, listener), sessions, project, Contents(repo), listener)


def runner_for(project: Project, listener: Listener, portable: bool = False, withheld: Collection[str] = ()) -> Runner:
    if project.recipe.image is None:
        return local.runner(portable, withheld)
    from abtest.runners import container  # the Docker SDK takes a while to import

    return container.runner(project.recipe, listener, project.image_id, project.confinement)


class LocalExecutor:
    def __init__(
        self, runner: Runner, sessions: ExitStack, project: Project, library: Library, listener: Listener, lane: int = 0
    ) -> None:
        self.runner = runner
        self.sessions = sessions
        self.project = project
        self.library = library
        self.lane = lane
        self.listener = listener
        self._start("measure")

    def _start(self, use: Use) -> None:
        """Only one agent at a time can have the cache."""
        runner, project = self.runner, self.project
        self.sessions.close()
        self.use = use
        self.session = self.sessions.enter_context(runner.start(use, self.lane))
        self.toolchain = toolchain.inspect(runner, self.session, project.recipe)
        self.sources = Sources(self.session, self.library)
        self.builder = Builder(runner, self.session, self.sources, self.toolchain, project, self.listener, self.lane)
        files = self.sources.send(self.library.files(project.files))
        self.rival_builders: dict[Setting, Builder] = {}
        self.in_all_images = AcrossImages(self.session)
        self.trials = Trials(self.in_all_images, project, files, runner.host)
        self.handlers: dict[type, Callable[[Any], Any]] = {
            jobs.SiteJob: self._site,
            jobs.BuildJob: self._build,
            jobs.StartingPointJob: self.builder.start_from,
            jobs.TrialJob: self._trial,
            jobs.TwinJob: self._twins,
            jobs.DiscoveryJob: self.trials.discover,
            jobs.TurnsJob: partial(turn_lengths.find, self.trials),
            jobs.InspectionJob: partial(inspections.inspect, self.trials),
            jobs.CoverageJob: partial(workloads.coverage, self.trials),
            jobs.FirstLookJob: partial(workloads.first_looks, self.trials),
            jobs.CluesJob: partial(clues.gather, self.trials, self.session),
            jobs.ProfileJob: self._profile,
        }

    def submit(self, job: Job[JobResult]) -> Future[JobResult]:
        """The job is done by the time that this returns."""
        future: Future[JobResult] = Future()
        try:
            future.set_result(self.carry_out(job))
        except AbtestError as error:
            future.set_exception(error)
        return future

    def carry_out(self, job: Job[Any]) -> Any:
        start = time.monotonic()
        try:
            return self.handlers[type(job)](job)
        except protocol.CannotMove as refusal:
            return jobs.Unmovable(refusal.path, refusal.reason)
        except Untestable as error:
            if NO_ROOM.search(error.output):
                raise DiskFull(error.cause) from None
            return Failure.of(error, time.monotonic() - start)

    def _site(self, job: jobs.SiteJob) -> jobs.Site:
        runner, tools = self.runner, self.toolchain
        host = self.session.call(protocol.DescribeHost())
        idleness = self.session.call(protocol.MeasureIdleness(job.watch_seconds))
        return jobs.Site(
            runner.name,
            runner.image,
            runner.image_id,
            runner.engine,
            tools.versions,
            tools.packages,
            tools.present,
            host,
            idleness,
        )

    def _build(self, job: jobs.BuildJob) -> jobs.Built:
        """Equal artifacts that are run in different ways get different digests."""
        if job.setting is None:
            return self.builder.build(job)
        builder = self._builder_under(job.setting)
        built = builder.build(job)
        if builder.runner.image_id != self.runner.image_id:
            self.in_all_images.by_build[built.build.key] = builder.session
        digest = built.build.digest
        if job.setting.kind != "build":
            digest = toolchain.digest(digest, astuple(job.setting), builder.runner.image_id)
        return replace(built, build=replace(built.build, digest=digest, setting=job.setting))

    def _builder_under(self, setting: Setting) -> Builder:
        """Another image gets an agent of its own, in the place of a further lane."""
        if setting.is_of_the_recipe and setting not in self.rival_builders:
            project = replace(self.project, recipe=self.project.recipe.under(setting))
            runner, session, lane = self.runner, self.session, self.lane
            if setting.kind == "image":
                runner, lane = runner_for(replace(project, image_id=None), self.listener), 1 + len(self.rival_builders)
                session = self.sessions.enter_context(runner.start("measure", lane))
            tools = toolchain.inspect(runner, session, project.recipe)
            self.rival_builders[setting] = Builder(runner, session, self.sources, tools, project, self.listener, lane)
        return self.rival_builders.get(setting, self.builder)

    def _trial(self, job: TrialJob) -> Trial:
        start = time.monotonic()
        if job.rebuilds:
            job = replace(job, arms=tuple(map(self._rebuilt, job.arms, job.rebuilds)))
        building = time.monotonic() - start
        trial = turn_trials.run(self.trials, job) if job.rounds and job.scenario.takes_turns else self.trials.run(job)
        return replace(trial, seconds=trial.seconds + building, overhead=trial.overhead + building)

    def _rebuilt(self, arm: Arm, rebuild: jobs.BuildJob) -> Arm:
        """The new build keeps the digest, which stands for the variant. It gets two tries."""
        built = self.carry_out(rebuild)
        if isinstance(built, Failure):
            built = self.carry_out(rebuild)
        if isinstance(built, Failure):
            raise replace(built, build=arm.build.digest).error()
        return replace(arm, build=replace(built.build, digest=arm.build.digest))

    def _twins(self, job: jobs.TwinJob) -> jobs.TwinDifference:
        paths = self.session.call(protocol.ListDifferences(job.first.key, job.second.key))
        try_outs = [TrialJob(job.scenario, (Arm(build),), job.cpus, seed=0) for build in (job.first, job.second)]
        return jobs.TwinDifference(bool(paths) and any(self.trials.opens_any(each, paths) for each in try_outs))

    def _profile(self, job: jobs.ProfileJob) -> Evidence:
        """In a container, perf needs an agent with more rights. So profiles come last."""
        if any(build.setting and build.setting.kind == "image" for build in job.builds):
            raise AbtestError("Builds in two images can be timed against each other, but not profiled.")
        if self.use != "profile" and self.runner.image:
            self._start("profile")
        return profiles.Gathering(self.trials, self.builder, self.toolchain.present, job).evidence()
