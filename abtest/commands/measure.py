"""`compare`, `bisect`, `verify`, `profile` and `history`. They differ only in their plan."""

from functools import partial
from pathlib import Path

from abtest.cluster import access
from abtest.execution.time_limit import TimeLimit
from abtest.experiments import experiment, histories
from abtest.experiments.running import carry_out
from abtest.planning import plan
from abtest.planning.request import Request
from abtest.progress import Listener
from abtest.result import Result
from abtest.series.git.private import Private


def run(command: str, request: Request, listener: Listener) -> Result:
    limit = TimeLimit.of(request)
    with experiment.begun(Path(request.repo), partial(_plan, command, request), access.of(request)) as begun:
        return carry_out(begun, listener, limit=limit)


def _plan(command: str, request: Request, repo: Private) -> plan.Plan:
    made = plan.make(command, request, repo)
    return histories.with_points(made) if command == "history" else made
