"""`resume`: go on with an experiment that was cut short."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict, replace

from abtest.cluster import access
from abtest.errors import AbtestError
from abtest.execution.time_limit import TimeLimit
from abtest.experiments import experiment, lookup
from abtest.experiments.running import carry_out
from abtest.model import Notice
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
    is_cut_short = stored.result and any(notice["code"] == "time" for notice in stored.result["warnings"])
    if has_ended and not (stored.error or is_cut_short or where.time) and budget is None and threshold is None:
        return lookup.result_of(stored)
    plan = lookup.plan_of(stored)
    if budget is not None:
        plan = replace(plan, budget=max(plan.budget, quantities.budget(budget)))
    elif where.time:
        plan = replace(plan, budget=plan.budget + quantities.budget(where.time, "time"))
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
        result = carry_out(reopened, listener, limit=TimeLimit.of(where))
        if stored.result:
            result = replace(result, warnings=[*result.warnings, *_changes(lookup.result_of(stored), result)])
            reopened.store.set_result(stored.id, asdict(result))
        return result


def _changes(before: Result, now: Result) -> Iterator[Notice]:
    """What the earlier report said, and this one no longer does."""
    was, is_ = (
        sorted({hunk.id for scenario in each.scenarios for finding in scenario.findings for hunk in finding.hunks})
        for each in (before, now)
    )
    if set(was) - set(is_):
        text = f"Before it was resumed, the experiment blamed {', '.join(was)}; now {', '.join(is_) or 'no hunk'}."
        yield Notice("findings_changed", f"{text} The earlier patch files are kept under their names.")
    dropped = before.cost.trials - now.cost.trials
    if dropped > 0 and not any(notice.code == "trials_not_reused" for notice in now.warnings):
        yield Notice("trials_not_reused", f"This result rests on {dropped} fewer trials than before. All are kept.")
