"""A cluster's workers and their state, for `doctor`."""

import time
from typing import Any

from abtest.cluster import connection, tasks
from abtest.cluster.access import Access
from abtest.result import Check

_SILENCE = 10  # seconds


def checks(access: Access) -> list[Check]:
    with connection.connected(access) as client:
        workers = connection.workers(client)
        found = [_of_worker(client, address, about) for address, about in sorted(workers.items())]
    is_safe = access.protocol == "tls" or access.is_loopback
    scheduler = Check("scheduler", is_safe, access.address, "" if is_safe else "abtest cluster init")
    return [scheduler, *(found or [Check("worker", False, "none", f"abtest worker {access.address}")])]


def _of_worker(client: Any, address: str, about: dict[str, Any]) -> Check:
    if time.time() - about["last_seen"] > _SILENCE:
        return Check("worker", False, f"{address}: not heard from for {time.time() - about['last_seen']:.0f} s")
    try:
        if reason := connection.refusal(client, address):
            return Check("worker", False, f"{address}: {reason}")
        offer, experiment = connection.run_on(client, address, tasks.describe)
    except OSError as error:
        return Check("worker", False, f"{address}: {error}")
    state = [f"label {offer.label}" if offer.label else "no label", f"lanes: at most {about['nthreads']}"]
    state += [f"runner {offer.runner}"] * bool(offer.runner) + [f"serving {experiment}" if experiment else "idle"]
    return Check("worker", True, f"{address}: {', '.join(state)}")
