"""A real scheduler and client, with many simulated workers whose trials take two seconds and no processor."""

import argparse
import asyncio
import multiprocessing
import random
import time
from contextlib import ExitStack, closing

from distributed import Worker

import abtest
from abtest.cluster import servers, tasks
from abtest.cluster.line import Line
from abtest.cluster.messages import Joined, Offer
from abtest.execution import jobs
from abtest.model import Build, Trial
from benchmarks.cluster.hosts import Hosts
from benchmarks.common import commit, scratch

_SECONDS, _ROUNDS = 2, 20
_HOST = {"system": "none", "cpu": "simulated", "cores": [0], "turbo": "", "governors": [], "siblings": [], "load": 0}


class _Simulated:
    def __init__(self, line: Line, offer: Offer, stack: ExitStack) -> None:
        site = jobs.Site("local", None, None, None, {}, {}, [], _HOST, [(0, 1)], ((0,),))
        self.joined = Joined(line.worker.name, "simulated", site)

    def carry_out(self, job: jobs.BuildJob | jobs.TrialJob) -> jobs.Built | Trial:
        if isinstance(job, jobs.BuildJob):
            return jobs.Built(Build(job.tree, job.tree))
        time.sleep(_SECONDS)
        rows = [[random.gauss(1, 0.03) for _ in range(_ROUNDS)] for _ in job.arms]
        builds, layouts = tuple(arm.build.digest for arm in job.arms), (None,) * len(rows)
        return Trial(job.scenario.name, job.seed, builds, layouts, {"wall": rows, "cpu": rows}, _SECONDS, 0.1, rows)


def _serve(address: str, count: int, ready: multiprocessing.Event) -> None:
    async def serve() -> None:
        where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False, "memory_limit": 0}
        await asyncio.gather(*(Worker(address, nthreads=1, name=f"w{number}", **where) for number in range(count)))
        ready.set()
        await asyncio.Event().wait()

    servers.quieten()
    tasks.Hosting = _Simulated
    asyncio.run(serve())


def measure(workers: int, seconds: float) -> None:
    with scratch() as repo, closing(Hosts(repo.parent / "hosts")) as hosts:
        ready = multiprocessing.Event()
        process = multiprocessing.Process(target=_serve, args=(hosts.address, workers, ready))
        process.start()
        ready.wait()
        for text in "ab":
            commit(repo, "Change", {"file": text})
        marks: list[float] = []  # the time of each trial's start, as the client sees it

        def hear(text: str) -> None:
            marks.extend([time.monotonic()] * (", trial " in text or ": trial " in text))

        try:
            options = {"run": "true", "precision": 1e-6, "budget": seconds, "progress": hear}
            start = time.monotonic()
            result = abtest.compare("HEAD", repo=repo, cluster=hosts.address, **options)
            whole = time.monotonic() - start
        finally:
            process.kill()
    ideal = result.cost.trials * _SECONDS / workers
    print(
        f"{workers} workers: {result.cost.trials} trials, {marks[-1] - marks[0]:.1f} s for an ideal {ideal:.1f} s:",
        end=" ",
    )
    print(f"{(marks[-1] - marks[0]) / ideal - 1:+.1%}; {whole:.1f} s with joining and the report", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, nargs="+", default=[100])
    parser.add_argument("--seconds", type=float, default=40)
    arguments = parser.parse_args()
    for number in arguments.workers:
        measure(number, arguments.seconds)
