"""`recheck`: how much of an earlier experiment's slowdown has the work tree won back?"""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from abtest.cluster import access
from abtest.execution.time_limit import TimeLimit
from abtest.experiments import experiment, lookup
from abtest.experiments.running import carry_out
from abtest.planning import recheck
from abtest.planning.request import Request
from abtest.progress import Listener
from abtest.result import Result


def run(name: str | None, request: Request, listener: Listener) -> Result:
    limit, stored = TimeLimit.of(request), lookup.find(name, Path(request.repo))
    if original := lookup.plan_of(stored).rechecks:  # so that it can be given again after each edit
        stored = lookup.find(original, Path(request.repo))
    earlier = lookup.plan_of(stored)
    began = datetime.fromisoformat(stored.created).replace(tzinfo=UTC).timestamp()
    planned = partial(recheck.make, request, earlier, lookup.result_of(stored), began)
    with experiment.begun(Path(request.repo), planned, access.of(request), follows=stored.id) as begun:
        return carry_out(begun, listener, limit=limit)
