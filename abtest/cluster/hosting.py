"""One experiment on one worker: its lanes, and the builds that it takes from the client and hands to it."""

import base64
import os
import secrets
import tempfile
import threading
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask

from abtest.agent import protocol
from abtest.cluster.line import Line
from abtest.cluster.messages import Joined, Kept, Offer, Opening
from abtest.confinement import Confinement
from abtest.errors import AbtestError, Untestable
from abtest.execution import jobs, lanes, local
from abtest.execution.building.sources import BATCH
from abtest.execution.building.toolchain import digest
from abtest.execution.executor import Project, run
from abtest.execution.jobs import Site
from abtest.execution.local import LocalExecutor
from abtest.model import Build
from abtest.progress import Event, Preparing
from abtest.runners.machine_lock import doing, turn


class Hosting:
    def __init__(self, line: Line, offer: Offer, stack: ExitStack) -> None:
        """Closing `stack` ends all that it has started."""
        self._line = line
        self._held: set[str] = set()  # the keys of builds
        self._taking = threading.Lock()
        opening: Opening = line.ask("opening")
        project = self._on_this_host(opening, offer, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.enter_context(turn(f"a worker of {opening.experiment}", self._hear, shared=True))
        line.files(project.base)
        if project.confinement:
            project = replace(project, confinement=_fresh_for_this_worker(project.confinement, offer, stack))
        runner = local.runner_for(project, self._hear, portable=True, withheld=_set_by_the_nanny(line.worker))
        site = lanes.look_around(runner, project, line, self._hear)
        idle = dict(site.idleness)
        quietest = sorted(
            site.lanes, key=lambda lane: (round(4 * min(map(idle.__getitem__, lane))), lane), reverse=True
        )
        site = replace(site, lanes=tuple(quietest[: line.worker.state.nthreads]))
        self.joined = Joined(runner.host, offer.label or _kind(site), site)
        recipe = replace(project.recipe, env={**project.recipe.env, "ABTEST_MACHINE": self.joined.kind})
        project = replace(project, recipe=recipe, machine=self.joined.kind)
        self._lanes = lanes.Lanes(runner, stack, project, line, self._hear, site)
        base = jobs.BuildJob(project.base, "the base")
        wanted = base, replace(base, copy=1), jobs.StartingPointJob(base.tree, base.label)
        for job in wanted if opening.builds_the_base else ():
            built = run(self._lanes, job)
            if isinstance(built, jobs.Failure):
                raise AbtestError(f"The base's {built.error()}")

    def _on_this_host(self, opening: Opening, offer: Offer, folder: Path) -> Project:
        project, recipe = opening.project, opening.project.recipe
        if offer.runner not in (None, "docker" if recipe.image else "local"):
            raise AbtestError(f"It was started with --runner {offer.runner}, and this experiment has the other runner.")
        if opening.image_files:
            recipe = replace(recipe, image=str(folder / "image"))
            files = self._line.files(opening.image_files)
            names = sorted({blob for _, blob in files.values()})
            contents = {name: content.read() for name, content in self._line.blobs(names)}
            for name, (mode, blob) in files.items():
                (folder / "image" / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / "image" / name).write_bytes(contents[blob])
                os.chmod(folder / "image" / name, int(mode, 8) & 0o777)
        return replace(project, recipe=recipe, logs=str(folder), lanes=0, cpus=offer.cpus)

    def _hear(self, event: Event) -> None:
        """Of builds the client tells by itself, and their logs are not where it could read them."""
        if isinstance(event, Preparing):
            self._line.tell(event.text.partition("; log:")[0])

    def carry_out(self, job: Any) -> Any:
        with self._lanes.free_lane() as lane:
            with self._taking:
                for build in (build for build in _builds_of(job) if build.key not in self._held):
                    self._take(self._line.ask("build", build.key), lane)
            result = self._lanes.carry_out(job, lane)
            if isinstance(job, jobs.BuildJob) and isinstance(result, jobs.Built):
                self._hand_over(result.build.key, job.tree, lane)
            return result

    def _take(self, kept: Kept, lane: LocalExecutor) -> None:
        lane.sources.provide(kept.blobs)
        try:
            with doing("building") if kept.manifest["fetch"] else nullcontext():
                lane.builder.fetch(kept.manifest["fetch"], kept.tree, "a build")
        except Untestable as error:  # it has worked elsewhere, so this host is at fault
            raise AbtestError(f"Its {error}") from None
        lane.session.call(protocol.PutManifest(kept.key, kept.manifest))
        self._held.add(kept.key)

    def _hand_over(self, key: str, tree: str, lane: LocalExecutor) -> None:
        kept = Kept(key, tree, lane.session.call(protocol.GetManifest(key)))
        lacking: list[str] = self._line.ask("lacking", kept.blobs)
        while lacking:
            batch = lane.session.call(protocol.GetBlobs(lacking, BATCH))
            if batch:
                self._line.ask("keep_blobs", {name: base64.b64decode(content) for name, content in batch.items()})
            else:
                self._hand_over_in_pieces(lacking[0], lane)
            lacking = lacking[len(batch) or 1 :]
        self._line.ask("keep_build", kept)
        self._held.add(key)

    def _hand_over_in_pieces(self, name: str, lane: LocalExecutor) -> None:
        transfer, start = secrets.token_hex(8), 0  # another worker may be sending the same
        while piece := base64.b64decode(lane.session.call(protocol.GetPiece(name, start, BATCH))):
            self._line.ask("keep_piece", transfer, piece)
            start += len(piece)
        self._line.ask("keep_pieces_as", transfer, name)


def _fresh_for_this_worker(confinement: Confinement, offer: Offer, stack: ExitStack) -> Confinement:
    """Workers that share a host have other cores. The copy lasts for one experiment, unless its worker is killed."""
    from abtest.runners import container  # the Docker SDK takes a while to import

    copy = f"{confinement.copy}-{digest(offer.cpus)[:8]}"
    container.drop_copy(copy)
    stack.callback(container.drop_copy, copy)
    return replace(confinement, copy=copy)


def _set_by_the_nanny(worker: Any) -> list[str]:
    """Dask's nanny tunes malloc and OpenMP for Dask's own sake, which changes what a program costs."""
    settings = {
        **dask.config.get("distributed.nanny.environ"),
        **dask.config.get("distributed.nanny.pre-spawn-environ"),
    }
    return [name for name, value in settings.items() if worker.nanny and os.environ.get(name) == str(value)]


def _kind(site: Site) -> str:
    """Two hosts build one bundled image with other ids, so it is told by what it holds."""
    architecture = site.host["system"].split()[-1]
    return f"{site.host['cpu']}, {architecture}, tools {digest(site.tools, site.packages)[:4]}"


def _builds_of(job: Any) -> list[Build]:
    match job:
        case jobs.TrialJob():
            return [arm.build for arm in job.arms]
        case jobs.TwinJob():
            return [job.first, job.second]
        case jobs.InspectionJob():
            return [job.build, job.other]
        case jobs.DiscoveryJob():
            return [job.build]
        case jobs.CoverageJob():
            return [job.build, job.other] if job.other else [job.build]
        case jobs.CluesJob() | jobs.FirstLookJob() | jobs.TurnsJob():
            return [job.before, job.after]
        case jobs.ProfileJob():
            return list(job.builds)
    return []
