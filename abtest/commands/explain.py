"""`explain`: say why a stored experiment's findings, or else its series, moved the number."""

from abtest.cluster import access
from abtest.commands.shared import carrying_out, experiment, past, stations
from abtest.planning.request import Request
from abtest.progress import Listener
from abtest.result import Result
from abtest.store.database import Stored


def run(stored: Stored, where: Request, listener: Listener) -> Result:
    result, plan = past.result_of(stored), past.plan_of(stored)
    with (
        experiment.reopened(stored.id, plan, access.of(where, plan.cluster)) as reopened,
        stations.opened(reopened, listener) as found,
    ):
        result = carrying_out.explained(reopened, found, result)
    if not any(s.explanation or any(finding.explanation for finding in s.findings) for s in result.scenarios):
        carrying_out.require_profiles(result)
    return result
