"""Run the experiments of a watch: on its shared base, on each series, and along its main branch."""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from abtest import confinement, places
from abtest.commands import measure, review
from abtest.errors import AbtestError
from abtest.experiments import bases, lookup
from abtest.planning import quantities
from abtest.planning.request import Request
from abtest.progress import Listener
from abtest.result import Result
from abtest.runners import container, machine_lock
from abtest.status import Status
from abtest.store.database import Store
from abtest.watching import apart, queue, summaries
from abtest.watching.apart import Problem
from abtest.watching.entries import Entry, Kind, Look

_USUAL_TIME, _SHARE_OF_A_QUICK_LOOK = "20m", 1 / 4
_MOST_CONFIRMED = 3  # workloads


class Looks:
    def __init__(self, clone: Path, request: Request, allows_fetch: bool, quota: int, listener: Listener) -> None:
        self._clone = clone
        self._given = self._request = replace(request, repo=".", time=None)
        self._seconds = quantities.budget(request.time or _USUAL_TIME, "time")
        self._confinement = confinement.Confinement(_digest(clone), allows_fetch, quota)
        self._listener = listener
        self._prepared = ""  # the base
        self._copy_is_for: str | None = None  # the series that has had the copy of the cache

    def prepare(self, base: str) -> None:
        """The clone's work tree must be at it. No stranger's code takes part, so all series can use its builds."""
        if base == self._prepared:
            return
        self._request = bases.with_an_image(self._given, self._clone)
        if problem := self._apart(partial(bases.prepare, self._request, self._listener)):
            raise AbtestError(f"The base {base[:12]} cannot be used. {problem.cause}", "Give a config with --config.")
        self._prepared = base
        self.drop_copy()

    def with_the_machine(self) -> AbstractContextManager[None]:
        """A series is not to blame for the time that another abtest takes. On a cluster, the workers take turns."""
        return nullcontext() if self._request.cluster else machine_lock.one_turn_for_all("abtest watch", self._listener)

    def take(self, entry: Entry, kind: Kind, base: str) -> Look:
        start = time.monotonic()
        seconds = self._seconds * (1 if queue.is_long(entry, kind) else _SHARE_OF_A_QUICK_LOOK)
        request = replace(self._request, series=entry.series, base=base, time=seconds, no_explain=True)
        if kind == "second":
            found = self._second(entry, replace(request, no_explain=False))
        else:
            found, own_base = self._on_a_series(entry, review.run, request), entry.series.partition("..")[0]
            if isinstance(found, Problem) and found.is_of_the_base and own_base != base:
                base, found = own_base, self._on_a_series(entry, review.run, replace(request, base=own_base))
        if isinstance(found, Problem):
            may_need_longer = found.is_of_time and kind == "quick"
            look = Look(kind, "undecided" if may_need_longer else "error", base, error=found.cause)
        else:
            look = summaries.of(kind, found)
        return replace(look, ended=datetime.now(UTC).isoformat(timespec="seconds"), seconds=time.monotonic() - start)

    def _second(self, entry: Entry, request: Request) -> Result | Problem:
        """With new seeds, layouts and trials. It looks for the hunks too, unless those are known or not wanted."""
        first = entry.looks[-1]
        if first.experiment is None:  # a step of the main branch
            request = replace(request, base=None, find="slower" if first.state == "slower" else "faster", until="found")
            return self._on_a_series(entry, partial(measure.run, "bisect"), request)
        workloads = list(dict.fromkeys(label for label, _ in first.moved))[:_MOST_CONFIRMED]
        again = Request(from_=first.experiment, scenario=workloads, time=request.time)
        again = replace(again, cluster=request.cluster, tls=request.tls, insecure=request.insecure)
        if first.state == "slower" and not first.hunks:
            return self._on_a_series(entry, partial(measure.run, "bisect"), replace(again, until="found"))
        return self._on_a_series(entry, partial(measure.run, "compare"), replace(again, squash=True))

    def history(self, start: str, tip: str) -> Result | Problem:
        request = replace(self._request, series=f"{start}..{tip}", time=self._seconds)
        return self._experiment(f"{start} {tip}", partial(measure.run, "history"), request)

    def _on_a_series(
        self, entry: Entry, run: Callable[[Request, Listener], Result], request: Request
    ) -> Result | Problem:
        def confined(request: Request, listener: Listener) -> Result:
            if self._request.runner != "local":
                confinement.impose(self._confinement)
            return run(request, listener)

        series = f"{entry.ref} {entry.fingerprint}"
        if series != self._copy_is_for:
            self.drop_copy()
        self._copy_is_for = series
        found = self._experiment(f"{series} {len(entry.looks)} {request.base}", confined, request)
        if isinstance(found, Problem):  # it may have filled the disk
            self.drop_copy()
        return found

    def _experiment(self, about: str, run: Callable[[Request, Listener], Result], request: Request) -> Result | Problem:
        """Its name follows from what it is about, so one that has ended just before a kill is not run again."""
        name = f"watch-{_digest(self._clone)}-{_digest(about)}"
        if found := _finished(name):
            return found
        problem = self._apart(partial(run, replace(request, name=name), self._listener), request.time)
        found = _finished(name)
        return found or problem or Problem("The experiment was interrupted.")

    def _apart(self, work: Callable[[], object], seconds: str | float | None = None) -> Problem | None:
        def in_the_clone() -> None:
            os.chdir(self._clone)
            work()

        return apart.run(in_the_clone, float(seconds) if seconds else None)

    def keep_only(self, experiments: set[str | None]) -> None:
        """Of this watch's own."""
        with closing(Store(places.data())) as store:
            for stored in store.experiments(self._clone / ".git"):
                if stored.id not in experiments:
                    store.remove(stored.id)

    @property
    def has_a_copy(self) -> bool:
        """Of this host's cache."""
        return self._request.runner != "local" and not self._request.cluster

    def drop_copy(self) -> None:
        self._copy_is_for = None
        if self.has_a_copy and self._prepared:
            container.drop_copy(self._confinement.copy)

    def close(self) -> None:
        self.drop_copy()


def _digest(text: object) -> str:
    return hashlib.sha256(ascii(str(text)).encode()).hexdigest()[:12]


def _finished(name: str) -> Result | None:
    """One of that name that has not got to its end is removed."""
    with closing(Store(places.data())) as store:
        for stored in store.experiments(prefix=name):
            if stored.result and stored.result["status"] != Status.INTERRUPTED:
                return lookup.result_of(stored)
            store.remove(stored.id)
    return None
