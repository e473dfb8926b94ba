"""`resume`: go on with an experiment that was cut short."""

import shlex
from dataclasses import replace

from abtest.cluster import access
from abtest.commands.shared import experiment, past
from abtest.commands.shared.carrying_out import carry_out
from abtest.errors import AbtestError
from abtest.planning import quantities
from abtest.planning.request import Request
from abtest.progress import Listener
from abtest.result import Result
from abtest.status import Status
from abtest.store.database import Stored


def run(
    stored: Stored, where: Request, listener: Listener, budget: str | None = None, threshold: float | None = None
) -> Result:
    """A trial says nothing of the threshold, so each that is asked for again serves under another."""
    quantities.check_percent("threshold", threshold)
    has_ended = stored.result and stored.result["status"] not in (Status.ERROR, Status.INTERRUPTED)
    if has_ended and not stored.error and budget is None and threshold is None:
        return past.result_of(stored)
    plan = past.plan_of(stored)
    if budget is not None:
        plan = replace(plan, budget=max(plan.budget, quantities.budget(budget)))
    if threshold is not None:
        repeat = shlex.split(plan.repeat)
        if "--threshold" in repeat:
            del repeat[repeat.index("--threshold") : repeat.index("--threshold") + 2]
        is_replay = repeat[1:2] == ["replay"]  # which has no such option
        repeat += [] if is_replay else ["--threshold", f"{threshold:g}"]
        plan = replace(plan, threshold=threshold, repeat=shlex.join(repeat))
    cluster = access.of(where, plan.cluster)
    if (
        cluster
        and has_ended
        and stored.result["status"] != Status.UNDECIDED
        and "kinds" not in (stored.conditions or {})
    ):
        raise AbtestError(
            f"The experiment {stored.id} has a verdict from this host, which a cluster's would replace.",
            "`abtest export` it, and `abtest replay` that with --cluster.",
        )
    with experiment.reopened(stored.id, plan, cluster) as reopened:
        return carry_out(reopened, listener)
