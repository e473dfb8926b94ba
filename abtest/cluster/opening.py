"""Open an experiment on a cluster: one executor for each kind of machine."""

import secrets
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

from abtest.cluster import connection, tasks
from abtest.cluster.access import Access
from abtest.cluster.dispatch import Dispatcher
from abtest.cluster.members import Members
from abtest.cluster.messages import Opening
from abtest.cluster.supplies import Supplies
from abtest.errors import AbtestError
from abtest.model import Notice
from abtest.progress import Listener, Preparing
from abtest.series.git.lfs import Contents
from abtest.series.git.private import Private

_QUESTIONS_AT_ONCE = 16


@dataclass(frozen=True)
class Cluster:
    executors: dict[str, Dispatcher]  # by kind
    members: Members

    def has_lanes(self, kind: str) -> bool:
        return any(len(member.site.lanes) > 1 for member in self.members.serving(kind).values())

    def notices(self) -> Iterator[Notice]:
        yield from self.members.notices
        known = self.members.known.values()
        for kind in sorted({member.kind for member in known} - self.executors.keys()):
            yield Notice(
                "worker_set_aside", f"Workers of the kind {kind} were not used: it was not there at the start."
            )
        for first, second in combinations(self.members.serving().values(), 2):
            cores = [{core for lane in member.site.lanes for core in lane} for member in (first, second)]
            if first.name.split()[0] == second.name.split()[0] and cores[0] & cores[1]:
                text = f"The workers {first.name} and {second.name} share cores. Give each its own with --cpus."
                yield Notice("workers_overlap", text)
                break


@contextmanager
def opened(
    access: Access, opening: Opening, repo: Private, kinds: Sequence[str], listener: Listener
) -> Iterator[Cluster]:
    """With these kinds; or with none given, with those that are there."""
    token, supplies = f"abtest-{secrets.token_hex(8)}", Supplies(opening, Contents(repo))
    listener(Preparing(f"asking the workers of {access.address} to join"))
    with connection.connected(access) as client:
        answering = ThreadPoolExecutor(_QUESTIONS_AT_ONCE)
        members = Members(client, token, opening.experiment, opening.project.recipe.is_native, listener)
        respond = partial(_respond, client, members, supplies, listener)
        members.watch(partial(client.subscribe_topic, token, lambda event: answering.submit(respond, event)))
        try:
            members.wait_for_all()
            members.wait_for(None)
            for kind in kinds:
                members.wait_for(kind)
            members.wait_for_all()
            kinds = kinds or sorted({member.kind for member in members.serving().values()})
            logs = Path(opening.project.logs)
            yield Cluster(
                {kind: Dispatcher(client, token, kind, members, supplies, logs, listener) for kind in kinds}, members
            )
        finally:
            members.end(KeyboardInterrupt())
            _dismiss(client, token)
            answering.shutdown(wait=False, cancel_futures=True)


def _respond(client: Any, members: Members, supplies: Supplies, listener: Listener, event: tuple[float, Any]) -> None:
    message = event[1]
    worker = message["from"]
    if "progress" in message:
        listener(Preparing(f"{members.name(worker)}: {message['progress']}"))
        return
    with suppress(OSError, KeyError):  # the worker has gone, or has given this client up
        question = connection.run_on(client, worker, tasks.take_question, message["ticket"])
        try:
            answer = supplies.answer(members.known[worker].kind if worker in members.known else "", question)
        except (AbtestError, OSError) as error:
            members.end(error)
            return
        connection.run_on(client, worker, tasks.bring_answer, message["ticket"], answer)


def _dismiss(client: Any, token: str) -> None:
    """A worker that does not hear this notices by itself, a little later."""

    def tell_them() -> None:
        with suppress(Exception):
            client.unsubscribe_topic(token)
            client.run(tasks.leave, client=token, on_error="ignore")

    thread = threading.Thread(target=tell_them, daemon=True)
    thread.start()
    thread.join(connection.PATIENCE)
