"""`resume`: go on with an experiment that was cut short."""

from dataclasses import replace

from pydantic import TypeAdapter

from abtest.commands.shared import experiment, history
from abtest.planning import quantities
from abtest.planning.plan import Plan
from abtest.progress import Listener
from abtest.result import Result
from abtest.status import Status
from abtest.store.database import Stored


def run(stored: Stored, listener: Listener, budget: str | None = None) -> Result:
    if stored.result and stored.result["status"] not in (Status.ERROR, Status.INTERRUPTED) and budget is None:
        return history.result_of(stored)
    plan = TypeAdapter(Plan).validate_python(stored.plan)
    if budget is not None:
        plan = replace(plan, budget=max(plan.budget, quantities.budget(budget)))
    with experiment.reopened(stored.id, plan) as reopened:
        return experiment.carry_out(reopened, listener)
