"""`review`: find the workloads that run a series' changed code, and bisect those."""

from functools import partial
from pathlib import Path

from abtest.cluster import access
from abtest.errors import AbtestError
from abtest.execution.time_limit import OutOfTime, TimeLimit
from abtest.experiments import experiment, review_plans
from abtest.experiments.running import carry_out
from abtest.planning.plan import Plan
from abtest.planning.request import Request
from abtest.progress import Listener
from abtest.result import Result
from abtest.series.git.private import Private


def run(request: Request, listener: Listener) -> Result:
    limit = TimeLimit.of(request)
    with experiment.begun(Path(request.repo), partial(_plan, request, listener, limit), access.of(request)) as begun:
        return carry_out(begun, listener, limit=limit)


def _plan(request: Request, listener: Listener, limit: TimeLimit, repo: Private) -> Plan:
    try:
        with limit.enforced():
            return review_plans.first_that_works(request, repo, listener)
    except OutOfTime:
        raise AbtestError(
            "The time ended while the project was being built.", "Finished builds are kept. Give a longer --time."
        ) from None
