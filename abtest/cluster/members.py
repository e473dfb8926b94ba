"""Which of the scheduler's workers serve this experiment, and of which kind each is."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from abtest.cluster import connection, tasks
from abtest.cluster.messages import Done, Joined
from abtest.errors import AbtestError
from abtest.execution.jobs import Site
from abtest.model import Notice
from abtest.progress import Listener, Preparing

_SECONDS_BETWEEN_LOOKS = 1
# A worker that has sent no heartbeat for so long hangs, or is cut off. Dask itself would wait five minutes.
_SILENCE = 20
# For a first worker, or for another when the last of a kind has gone.
_WAITING = 60


@dataclass(frozen=True)
class KnownWorker:
    name: str
    kind: str
    site: Site


class Members:
    def __init__(self, client: Any, token: str, experiment: str, is_native: bool, listener: Listener) -> None:
        """`token` stands for this client."""
        self._client = client
        self._token = token
        self._experiment = experiment
        self._is_native = is_native
        self._listener = listener
        self._changed = threading.Condition()
        self._serving: dict[str, KnownWorker] = {}  # by address, like the next three
        self._joining: set[str] = set()
        self._aside: dict[str, AbtestError] = {}
        self._heard: dict[str, tuple[float, float]] = {}  # its last heartbeat, and when that was noticed
        self._ended: BaseException | None = None
        self._has_looked = False
        self.known: dict[str, KnownWorker] = {}  # with those that have gone
        self.first_of: dict[str, KnownWorker] = {}  # by kind
        self.notices: list[Notice] = []

    def watch(self, subscribe: Callable[[], object]) -> None:
        """`subscribe` is called again and again, since a scheduler that restarts as we connect forgets that."""
        threading.Thread(target=self._watch, args=(subscribe,), daemon=True).start()

    def end(self, reason: BaseException) -> None:
        """All that wait then raise `reason`."""
        with self._changed:
            self._ended = self._ended or reason
            self._changed.notify_all()

    def check(self) -> None:
        if self._ended:
            raise self._ended

    def serving(self, kind: str | None = None) -> dict[str, KnownWorker]:
        return {address: each for address, each in list(self._serving.items()) if kind in (None, each.kind)}

    def wait_for_all(self) -> None:
        """Until each worker that is there now has joined, or has said why not."""
        with self._changed:
            self._changed.wait_for(lambda: self._ended or (self._has_looked and not self._joining))
        self.check()

    def wait_for(self, kind: str | None) -> dict[str, KnownWorker]:
        deadline = time.monotonic() + _WAITING
        with self._changed:
            while not (found := self.serving(kind)):
                self.check()
                are_all_known = self._heard and self._heard.keys() <= {*self._aside, *self._serving}
                is_hopeless = are_all_known and self._set_aside_of(kind)
                if not self._joining and (is_hopeless or time.monotonic() > deadline):
                    raise self._nobody(kind)
                self._listener(Preparing(f"waiting for a worker{f' of the kind {kind}' if kind else ''}"))
                self._changed.wait(10)
        return found

    def _set_aside_of(self, kind: str | None) -> list[tuple[str, AbtestError]]:
        """Until a worker of that kind has joined, any may have been one."""
        own = {address for address, each in self.known.items() if each.kind == kind}
        return [(address, error) for address, error in list(self._aside.items()) if not own or address in own]

    def _nobody(self, kind: str | None) -> AbtestError:
        cause = f"No worker{f' of the kind {kind}' if kind else ''} is at hand."
        for address, error in self._set_aside_of(kind)[-1:]:
            return AbtestError(f"{cause} {self.name(address)} was set aside: {error.cause}", error.advice)
        return AbtestError(cause, "Start one with `abtest worker ADDRESS`; then `abtest resume`.")

    def name(self, address: str) -> str:
        return self.known[address].name if address in self.known else address

    def set_aside(self, address: str, error: AbtestError) -> None:
        with self._changed:
            self._serving.pop(address, None)
            if self._aside.setdefault(address, error) is error:
                self._note(Notice("worker_set_aside", f"The worker {self.name(address)} was set aside: {error.cause}"))
            self._changed.notify_all()

    def forget(self, address: str) -> None:
        """It will be asked to join again."""
        self._serving.pop(address, None)

    def _note(self, notice: Notice) -> None:
        self.notices.append(notice)
        self._listener(Preparing(notice.text))

    def _watch(self, subscribe: Callable[[], object]) -> None:
        count, first_id = 0, None
        while not self._ended:
            count += 1
            try:
                beat = {"keys": ["abtest", self._token], "value": count, "callback_timeout": connection.PATIENCE}
                self._client.sync(self._client.scheduler.set_metadata, **beat)
                scheduler = connection.identity(self._client)
                first_id = first_id or scheduler["id"]
                if scheduler["id"] != first_id:  # Dask reconnects in silence, but its tasks are gone
                    raise OSError("it has been restarted")
                subscribe()
                self._look(scheduler["workers"])
            except Exception as error:  # Dask has many ways to say that its scheduler is gone
                self.end(AbtestError(f"The scheduler is lost: {error!r}", "Start it again; then `abtest resume`."))
            with self._changed:
                self._changed.wait_for(lambda: self._ended, _SECONDS_BETWEEN_LOOKS)

    def _look(self, workers: dict[str, dict[str, Any]]) -> None:
        now = time.monotonic()
        with self._changed:
            self._heard = {
                address: self._heard[address]
                if self._heard.get(address, (0,))[0] == about["last_seen"]
                else (about["last_seen"], now)
                for address, about in workers.items()
            }
            for address in self._serving.keys() - workers.keys():
                del self._serving[address]
                self._note(
                    Notice("worker_lost", f"The worker {self.name(address)} was lost, and its jobs were done again.")
                )
            self._joining &= workers.keys()
            for address in workers.keys() - {*self._serving, *self._joining, *self._aside}:
                self._joining.add(address)
                threading.Thread(target=self._join, args=(address,), daemon=True).start()
            self._has_looked = True
            self._changed.notify_all()
        for address in [address for address, (_, since) in self._heard.items() if now - since > _SILENCE]:
            # Then Dask gives its tasks to others.
            about = {"address": address, "stimulus_id": "abtest-silence", "callback_timeout": connection.PATIENCE}
            self._client.sync(self._client.scheduler.unregister, **about)

    def _join(self, address: str) -> None:
        try:
            with suppress(OSError):  # it has gone meanwhile
                self._admit(address)
        except Exception as error:
            if not self._ended:
                self.set_aside(address, error if isinstance(error, AbtestError) else AbtestError(repr(error)))
        with self._changed:
            self._joining.discard(address)
            self._changed.notify_all()

    def _admit(self, address: str) -> None:
        if reason := connection.refusal(self._client, address):
            raise AbtestError(reason)
        done: Done | None = connection.run_on(self._client, address, tasks.join, self._token, self._experiment)
        if done and done.error:
            raise AbtestError(*done.error)
        if done:
            joined: Joined = done.result
            member = self.known[address] = KnownWorker(f"{joined.host} ({address})", joined.kind, joined.site)
            first = self.first_of.setdefault(member.kind, member)
            if self._built_for(member.site) != self._built_for(first.site):
                raise AbtestError(f"It has the label of {first.name}, but could not run its builds, or make the same.")
            self._serving[address] = member

    def _built_for(self, site: Site) -> tuple[object, ...]:
        return site.host["system"].split()[-1], site.tools, self._is_native and site.host["cpu"]
