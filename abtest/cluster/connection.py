"""A Dask client, and the workers that its scheduler knows."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client

from abtest.cluster import tasks
from abtest.cluster.access import Access
from abtest.errors import AbtestError

PATIENCE = 15  # seconds for an answer that takes no work


@contextmanager
def connected(access: Access) -> Iterator[Any]:
    if access.client:
        yield access.client
        return
    logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)  # abtest says what matters in its own words
    try:
        client = _client(access)
    except (OSError, RuntimeError) as error:
        raise AbtestError(
            f"The scheduler at {access.address} cannot be reached, or has refused us: {error.__cause__ or error}",
            "Check that it runs, and that both have the same certificates. `abtest cluster start` starts one.",
        ) from None
    try:
        yield client
    finally:
        client.close(timeout=PATIENCE)


def _client(access: Access) -> Any:
    way, *others = access.ways()
    try:
        with warnings.catch_warnings(action="ignore"):  # such as of other releases of numpy, which no task uses
            return Client(way.address, security=way.security(), timeout=5, set_as_default=False)
    except OSError:
        if not others:
            raise
    return _client(others[0])


def identity(client: Any) -> dict[str, Any]:
    """The scheduler's `id`, which is new at each start, and its `workers` by address."""
    found: dict[str, Any] = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=PATIENCE)
    return found


def workers(client: Any) -> dict[str, dict[str, Any]]:
    """By address."""
    found: dict[str, dict[str, Any]] = identity(client)["workers"]
    return found


def run_on(client: Any, worker: str, function: Any, *arguments: Any) -> Any:
    """Beside its tasks, and so however busy it is."""
    return client.run(function, *arguments, workers=[worker])[worker]


def refusal(client: Any, worker: str) -> str | None:
    """Why this worker cannot serve, if its abtest is not this one."""
    try:
        theirs = run_on(client, worker, tasks.version)
    except (ImportError, AttributeError) as error:
        theirs = f"none that it can import ({error})"
    if theirs == tasks.version():
        return None
    return f"Its abtest is {theirs}, and this one is {tasks.version()}. Install the same on every host."
