"""`explain`: say why a stored experiment's findings, or else its series, moved the number."""

from pydantic import TypeAdapter

from abtest.commands.shared import experiment, past
from abtest.planning.plan import Plan
from abtest.progress import Listener
from abtest.result import Result
from abtest.store.database import Stored


def run(stored: Stored, listener: Listener) -> Result:
    result, plan = past.result_of(stored), TypeAdapter(Plan).validate_python(stored.plan)
    with experiment.reopened(stored.id, plan) as reopened, experiment.working(reopened, listener) as (context, _, _):
        result = experiment.explained(reopened, context, result)
    if not any(s.explanation or any(finding.explanation for finding in s.findings) for s in result.scenarios):
        experiment.require_profiles(result)
    return result
