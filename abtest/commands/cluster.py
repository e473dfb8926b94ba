"""`cluster init`, `cluster start` and `worker`."""

import re
from collections.abc import Callable
from pathlib import Path

from abtest import places
from abtest.agent.system import host
from abtest.cluster import access
from abtest.cluster.access import Access
from abtest.errors import AbtestError
from abtest.execution.running import cores
from abtest.planning import quantities
from abtest.planning.request import Request


def init(folder: str | None) -> str:
    access.require_dask()
    from abtest.cluster import certificates

    path = Path(folder or places.certificates())
    certificates.write(path)
    return (
        f"Wrote {path}.\nCopy it to each host, and name it with --tls. Whoever has it can run code on all of them.\n"
        "Then `abtest cluster start tls://HOST:8786` on one, and `abtest worker tls://HOST:8786` on each."
    )


def start(request: Request, say: Callable[[str], None]) -> None:
    where = _access(request)
    from abtest.cluster import servers

    try:
        servers.scheduler(where, say)
    except RuntimeError as error:
        raise AbtestError(f"No scheduler could start at {where.address}: {error.__cause__ or error}") from None


def worker(request: Request, label: str | None, say: Callable[[str], None]) -> None:
    where = _access(request)
    from abtest.cluster import servers
    from abtest.cluster.messages import Offer

    if label is not None and not re.fullmatch(r"\w[\w .,+-]{0,59}", label):
        raise AbtestError(f"--label {label!r} cannot name a kind.", "Use up to 60 letters, digits, spaces and .,+-_")
    if request.runner not in (None, "docker", "local"):
        raise AbtestError(f"There is no runner {request.runner!r}.", "Runners: docker, local.")
    cpus = quantities.cores(request.cpus) if request.cpus else ()
    lanes = cores.lanes(quantities.lanes(request.lanes), 1, cpus, dict.fromkeys(host.cores(), 1.0), host.describe())
    servers.worker(where, Offer(label, cpus, request.runner), len(lanes), say)


def _access(request: Request) -> Access:
    found = access.of(request, serves=True)
    assert found is not None
    return found
