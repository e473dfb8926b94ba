"""Run an experiment from its plan to its result, keeping both in the store."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace

from abtest.errors import AbtestError
from abtest.execution import conditions
from abtest.execution.executor import OpenExecutor
from abtest.execution.time_limit import OutOfTime, TimeLimit
from abtest.experiments import executors, histories
from abtest.experiments.executors import THIS_HOST, MachineClasses
from abtest.experiments.experiment import Experiment
from abtest.measuring import twins
from abtest.measuring.context import Context
from abtest.measuring.driver import Driver
from abtest.measuring.variants import built_ends
from abtest.model import Notice
from abtest.planning.plan import Plan
from abtest.planning.splitter import Splitter
from abtest.preparing import coverage, preparation
from abtest.progress import Listener
from abtest.result import Result
from abtest.results import assembly, explanations, machines, reviews
from abtest.reviewing import selection
from abtest.status import Status

_REVIEW_SECONDS, _EXPLAINING_A_REVIEW = 600, 120


class Interrupted(KeyboardInterrupt):
    def __init__(self, result: Result) -> None:
        self.result = result


def carry_out(
    experiment: Experiment,
    listener: Listener,
    open_executor: OpenExecutor | None = None,
    limit: TimeLimit | None = None,
) -> Result:
    store, limit = experiment.store, limit or TimeLimit()
    store.set_error(experiment.id, None)
    limit.announce(listener)
    try:
        with ExitStack() as stack:
            with _before_measuring(experiment, limit):
                found = stack.enter_context(executors.opened(experiment, listener, open_executor))
            plan, limit = _prepared(experiment, found.first.context, limit)
            store.set_plan(experiment.id, asdict(plan))
            result = _measured(experiment, plan, found, limit)
            store.set_result(experiment.id, asdict(result))
            if result.status == Status.INTERRUPTED:
                raise Interrupted(result)
            if (plan.explain or plan.profile) and not limit.is_reached:
                result = explained(replace(experiment, plan=plan), found, result, limit)
        if plan.command == "profile":
            require_profiles(result)
    except AbtestError as error:
        store.set_error(experiment.id, error.cause)
        raise
    return result


def _prepared(experiment: Experiment, context: Context, limit: TimeLimit) -> tuple[Plan, TimeLimit]:
    """A review with no limit of its own gets one here, once the two ends are built."""
    with _before_measuring(experiment, limit):
        plan = preparation.prepared(context, experiment.repo)
        if plan.review is None:
            is_resumed = any(each.traits.is_traced is not None for each in context.plan.scenarios)
            return (plan if is_resumed else limit.fitted(plan)), limit
        if plan.review.reviewed:
            return plan, limit
        context = replace(context, plan=plan)
        if (code := coverage.code_of(experiment.repo, plan)) is None:
            raise AbtestError("This series is too large for a review.", "Review a part of it, or use `abtest bisect`.")
        twins.build_first(context, built_ends(context)[0])
    limit = limit.unless_set(_REVIEW_SECONDS)
    limit.announce(context.listener)
    with _before_measuring(experiment, limit):
        return selection.with_workloads(context, code, limit), limit


@contextmanager
def _before_measuring(experiment: Experiment, limit: TimeLimit) -> Iterator[None]:
    try:
        with limit.enforced():
            yield
    except OutOfTime:
        raise AbtestError(
            "The time ended before anything was measured.",
            f"Finished builds are kept. `abtest resume {experiment.id}` goes on.",
        ) from None


def _measured(experiment: Experiment, plan: Plan, found: MachineClasses, limit: TimeLimit) -> Result:
    store, repo, classes = experiment.store, experiment.repo, found.by_kind
    earlier, folder = histories.earlier_trials(store, experiment.id, plan), store.folder_of(experiment.id)
    contexts = {
        kind: replace(each.context, plan=plan, earlier_trials=earlier, machine_classes=len(classes))
        for kind, each in classes.items()
    }
    results = {}
    by_class = Driver(contexts, Splitter(repo, plan.variants), found.stop).measure(limit)
    for kind, measured in by_class.items():
        unused = 0 if plan.is_parallel else classes[kind].journal.unused_trials()  # lanes begin more than are needed
        occasion = assembly.Occasion(experiment.id, folder, repo, conditions.of(plan, classes[kind].site), unused)
        results[kind] = assembly.result(contexts[kind], measured, occasion)
    is_one = THIS_HOST in results or not plan.scenarios
    result = next(iter(results.values())) if is_one else machines.joined(results, list(found.notices()))
    return reviews.completed(result, plan, folder / "workloads") if plan.review else result


def explained(experiment: Experiment, found: MachineClasses, result: Result, limit: TimeLimit) -> Result:
    """And stored so."""
    plan = replace(experiment.plan, budget=_EXPLAINING_A_REVIEW) if experiment.plan.review else experiment.plan
    contexts = {kind: replace(station.context, plan=plan) for kind, station in found.by_kind.items()}
    split, folder = Splitter(experiment.repo, experiment.plan.variants), experiment.store.folder_of(experiment.id)
    try:
        with limit.enforced():
            result = explanations.added_to(result, contexts, experiment.repo, split, folder)
    except OutOfTime:
        text = f"The time ended before the slowdown was explained. `abtest explain {experiment.id}` does that."
        result = replace(result, warnings=[*result.warnings, Notice("no_profile", text)])
    except KeyboardInterrupt:
        raise Interrupted(replace(result, status=int(Status.INTERRUPTED))) from None
    experiment.store.set_result(experiment.id, asdict(result))
    return result


def require_profiles(result: Result) -> None:
    """For a command that is there for nothing else."""
    for notice in result.warnings:
        if notice.code == "no_profile":
            raise AbtestError(notice.text, f"`abtest report {result.id}` shows what was measured.")
