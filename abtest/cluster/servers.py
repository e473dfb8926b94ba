"""Dask's scheduler and worker, as `abtest cluster start` and `abtest worker` run them."""

import asyncio
import logging
import signal
import tempfile
from collections.abc import Callable, Coroutine
from typing import Any

import dask
from distributed import Scheduler, Worker

from abtest.cluster import tasks
from abtest.cluster.access import Access
from abtest.cluster.messages import Offer

# Dask serves a few pages even with no dashboard, and they have no TLS.
_PAGES = "127.0.0.1:0"
_SECONDS_BETWEEN_TRIES = 2
# Dask would otherwise look at its own threads a hundred times a second, on the cores that are timing.
_QUIET = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.comm.timeouts.connect": "10s",
}


def scheduler(access: Access, say: Callable[[str], None]) -> None:
    async def serve() -> None:
        where: dict[str, Any] = {"host": access.host.strip("[]"), "port": access.port, "protocol": access.protocol}
        async with Scheduler(**where, security=access.security(), dashboard=False, dashboard_address=_PAGES) as server:
            say(f"The scheduler listens at {server.address}")
            await server.finished()

    _until_interrupted(serve())


def worker(access: Access, offer: Offer, threads: int, say: Callable[[str], None]) -> None:
    """Until it is interrupted. It waits for a scheduler that is not there yet, or no longer."""

    async def serve(folder: str) -> None:
        server = Worker(
            access.address,
            nthreads=threads,
            host=access.host.strip("[]") if access.is_loopback else None,
            security=access.security(),
            dashboard=False,
            dashboard_address=_PAGES,
            local_directory=folder,
            memory_limit=0,
        )
        tasks.set_offer(server, offer)
        try:
            async with server:
                say(f"The worker {server.address} has joined {access.address}")
                await server.finished()
        finally:
            await tasks.leave(server)

    async def serve_again_and_again(folder: str) -> None:
        while True:
            try:
                await serve(folder)
                say("The scheduler is gone; waiting for it.")
            except (OSError, RuntimeError) as error:
                say(f"The scheduler cannot be joined; trying again. {error.__cause__ or error}")
            await asyncio.sleep(_SECONDS_BETWEEN_TRIES)

    with tempfile.TemporaryDirectory(prefix="abtest-worker-") as folder:
        _until_interrupted(serve_again_and_again(folder))


def _until_interrupted(serving: Coroutine[Any, Any, None]) -> None:
    quieten()
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))  # which asyncio winds down on
    asyncio.run(serving)


def quieten() -> None:
    dask.config.set(_QUIET)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
