"""`explain`: say why a stored experiment's findings, or else its series, moved the number."""

from dataclasses import replace

from abtest.cluster import access
from abtest.execution.time_limit import TimeLimit
from abtest.experiments import executors, experiment, lookup, running
from abtest.planning.request import Request
from abtest.preparing import preparation
from abtest.progress import Listener
from abtest.result import Result
from abtest.store.database import Stored


def run(stored: Stored, where: Request, listener: Listener) -> Result:
    result, plan, limit = lookup.result_of(stored), lookup.plan_of(stored), TimeLimit.of(where)
    limit.announce(listener)
    with (
        experiment.reopened(stored.id, plan, access.of(where, plan.cluster)) as reopened,
        executors.opened(reopened, listener) as found,
    ):
        result = running.explained(
            replace(reopened, plan=preparation.prepared(found.first.context, reopened.repo)), found, result, limit
        )
    if not any(s.explanation or any(finding.explanation for finding in s.findings) for s in result.scenarios):
        running.require_profiles(result)
    return result
