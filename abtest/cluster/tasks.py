"""The functions that a client has run on a worker. A worker serves one client at a time."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from distributed import get_worker

from abtest.cluster import messages
from abtest.cluster.hosting import Hosting
from abtest.cluster.line import Line
from abtest.cluster.messages import Done, Joined, Offer
from abtest.errors import AbtestError


class _Tenancy:
    """A thread of its own opens the experiment, and closes it when the line to its client is dead."""

    def __init__(self, line: Line, experiment: str, offer: Offer) -> None:
        self.line = line
        self.experiment = experiment
        self.hosting: Future[Hosting] = Future()
        self.closed = threading.Event()
        threading.Thread(target=line.wait_until_dead, daemon=True).start()
        threading.Thread(target=self._keep, args=(offer,), daemon=True).start()

    def _keep(self, offer: Offer) -> None:
        try:
            with ExitStack() as stack:
                self.hosting.set_result(Hosting(self.line, offer, stack))
                self.line.is_dead.wait()
        except Exception as error:
            if not self.hosting.done():
                self.hosting.set_exception(error)
        finally:
            self.line.is_dead.set()
            self.closed.set()


@dataclass
class _State:
    offer: Offer = field(default_factory=Offer)
    tenancy: _Tenancy | None = None
    door: threading.Lock = field(default_factory=threading.Lock)


_STATES: WeakKeyDictionary[Any, _State] = WeakKeyDictionary()  # a process may have several workers


def _state(worker: Any) -> _State:
    return _STATES.setdefault(worker, _State())


def set_offer(worker: Any, offer: Offer) -> None:
    _state(worker).offer = offer


def version() -> str:
    """Every release keeps this function here, as it is."""
    return messages.version()


def describe(dask_worker: Any) -> tuple[Offer, str | None]:
    """And the experiment that it serves."""
    state = _state(dask_worker)
    return state.offer, state.tenancy.experiment if state.tenancy and not state.tenancy.closed.is_set() else None


async def join(client: str, experiment: str, dask_worker: Any) -> Done | None:
    """Its result is a `Joined`. None while it serves another experiment."""

    def joined() -> Joined | None:
        tenancy = _tenancy(dask_worker, client, experiment)
        return tenancy.hosting.result().joined if tenancy else None

    try:
        found = await asyncio.to_thread(joined)
    except (AbtestError, OSError) as error:
        return _failed(dask_worker, error)
    return Done(dask_worker.address, found) if found else None


def _tenancy(worker: Any, client: str, experiment: str) -> _Tenancy | None:
    state = _state(worker)
    with state.door:
        earlier = state.tenancy
        if earlier and not earlier.line.is_dead.is_set():
            if earlier.line.client == client:
                return earlier
            if earlier.experiment != experiment:
                return None
            earlier.line.is_dead.set()  # the experiment is being resumed, so its first client is gone
        if earlier:
            earlier.closed.wait()
        state.tenancy = _Tenancy(Line(worker, client), experiment, state.offer)
        return state.tenancy


def carry_out(client: str, job: Any) -> Done:
    """With neither a result nor an error if the worker has given that client up, and has to join again."""
    worker = get_worker()
    tenancy = _state(worker).tenancy
    if tenancy is None or tenancy.line.client != client or tenancy.line.is_dead.is_set():
        return Done(worker.address)
    try:
        return Done(worker.address, tenancy.hosting.result().carry_out(job))
    except (AbtestError, OSError) as error:
        return Done(worker.address) if tenancy.line.is_dead.is_set() else _failed(worker, error)


def _failed(worker: Any, error: Exception) -> Done:
    return Done(
        worker.address, error=(error.cause, error.advice) if isinstance(error, AbtestError) else (str(error), "")
    )


def take_question(ticket: str, dask_worker: Any) -> tuple[Any, ...]:
    return _line(dask_worker).take(ticket)


def bring_answer(ticket: str, answer: Any, dask_worker: Any) -> None:
    _line(dask_worker).questions[ticket][1].set_result(answer)


def _line(worker: Any) -> Line:
    tenancy = _state(worker).tenancy
    if tenancy is None:
        raise KeyError("This worker has no client.")
    return tenancy.line


async def leave(dask_worker: Any, client: str | None = None) -> None:
    """End all that runs for this client, or for any."""
    tenancy = _state(dask_worker).tenancy
    if tenancy and client in (None, tenancy.line.client):
        tenancy.line.is_dead.set()
        if tenancy.hosting.done():
            await asyncio.to_thread(tenancy.closed.wait)
