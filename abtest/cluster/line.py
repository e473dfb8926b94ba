"""A worker's line to its client. Through it a task asks for what it lacks, and so needs no clone.

Dask tells the client of a question as an event. The client then takes it, and brings the answer.
"""

import asyncio
import io
import secrets
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, Any

from abtest.errors import AbtestError
from abtest.execution.building.sources import Files

_SECONDS_BETWEEN_LOOKS = 2
# A client that has given no sign of life for so long is gone.
_LEASE = 12


class Line:
    """It is the worker's `Library`."""

    def __init__(self, worker: Any, client: str) -> None:
        self.worker = worker
        self.client = client
        self.questions: dict[str, tuple[tuple[Any, ...], Future[Any]]] = {}
        self._waiting: set[str] = set()  # the tickets of those that the client has not taken
        self.is_dead = threading.Event()
        self._trees: dict[str, Files] = {}

    def ask(self, *question: Any) -> Any:
        ticket, answer = secrets.token_hex(8), Future[Any]()
        self.questions[ticket] = question, answer
        self._waiting.add(ticket)
        try:
            while not self.is_dead.is_set():
                if ticket in self._waiting:  # an event is lost if it reaches the scheduler before the subscription
                    self.worker.log_event(self.client, {"from": self.worker.address, "ticket": ticket})
                with suppress(TimeoutError):
                    return answer.result(_SECONDS_BETWEEN_LOOKS)
        finally:
            del self.questions[ticket]
        raise AbtestError("The worker has lost its client.")

    def take(self, ticket: str) -> tuple[Any, ...]:
        """The question. It is given out once, however often it was told of; then there is a KeyError."""
        self._waiting.remove(ticket)
        return self.questions[ticket][0]

    def tell(self, text: str) -> None:
        self.worker.log_event(self.client, {"from": self.worker.address, "progress": text})

    def files(self, tree: str) -> Files:
        if tree not in self._trees:
            first = next(iter(self._trees), None)  # of a large tree, only the difference travels
            changes: dict[str, tuple[str, str] | None] = self.ask("files", tree, first)
            whole = {**self._trees.get(first or "", {}), **changes}
            self._trees[tree] = {path: entry for path, entry in sorted(whole.items()) if entry}
        return dict(self._trees[tree])

    def blobs(self, names: Sequence[str]) -> Iterator[tuple[str, IO[bytes]]]:
        while names:
            batch: dict[str, bytes] = self.ask("blobs", names)
            yield from ((name, io.BytesIO(content)) for name, content in batch.items())
            if not batch:  # the first is too large for a message
                with tempfile.TemporaryFile() as content:
                    while piece := self.ask("piece", names[0], content.tell()):
                        content.write(piece)
                    content.seek(0)
                    yield names[0], content
            names = names[len(batch) or 1 :]

    def wait_until_dead(self) -> None:
        """The client keeps counting in the scheduler's metadata. This also ends when the scheduler is out of reach."""
        last, since = None, time.monotonic()
        while not self.is_dead.wait(_SECONDS_BETWEEN_LOOKS) and time.monotonic() - since < _LEASE:
            with suppress(OSError, RuntimeError):
                asked = self.worker.scheduler.get_metadata(keys=["abtest", self.client], default=None)
                count = asyncio.run_coroutine_threadsafe(asked, self.worker.loop.asyncio_loop).result(_LEASE)
                last, since = count, since if count == last else time.monotonic()
        self.is_dead.set()
