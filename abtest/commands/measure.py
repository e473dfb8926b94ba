"""`compare`, `bisect`, `verify`, `profile` and `history`. They differ only in their plan."""

from dataclasses import replace
from pathlib import Path

from abtest.cluster import access
from abtest.execution.time_limit import TimeLimit
from abtest.experiments import experiment, histories, lookup, sample_repository
from abtest.experiments.running import carry_out
from abtest.planning import follow_up, plan, settings
from abtest.planning.request import Request
from abtest.progress import Listener
from abtest.result import Result
from abtest.series.git.private import Private


def run(command: str, request: Request, listener: Listener) -> Result:
    limit, repository, earlier = TimeLimit.of(request), Path(request.repo), None
    if request.from_ is not None:
        stored = lookup.find(request.from_, repository)
        request, earlier = replace(request, from_=stored.id), lookup.plan_of(stored)
        repository = Path(earlier.repo)
    elif settings.are_of_plain_commands(request, None) and not sample_repository.top_around(repository):
        repository = sample_repository.stand_in()

    def planned(repo: Private) -> plan.Plan:
        made = follow_up.taken_over(command, request, earlier, repo) if earlier else plan.make(command, request, repo)
        return histories.with_points(made) if command == "history" else made

    with experiment.begun(repository, planned, access.of(request), follows=request.from_) as begun:
        return carry_out(begun, listener, limit=limit)
