"""Run an experiment from its plan to its result, keeping both in the store."""

from dataclasses import asdict, replace

from abtest.errors import AbtestError
from abtest.execution import conditions
from abtest.execution.executor import OpenExecutor
from abtest.experiments import executors, histories
from abtest.experiments.executors import THIS_HOST, MachineClasses
from abtest.experiments.experiment import Experiment
from abtest.measuring.driver import Driver
from abtest.planning.plan import Plan
from abtest.planning.splitter import Splitter
from abtest.preparing import preparation
from abtest.progress import Listener
from abtest.result import Result
from abtest.results import assembly, explanations, machines
from abtest.status import Status


class Interrupted(KeyboardInterrupt):
    def __init__(self, result: Result) -> None:
        self.result = result


def carry_out(experiment: Experiment, listener: Listener, open_executor: OpenExecutor | None = None) -> Result:
    store = experiment.store
    store.set_error(experiment.id, None)
    try:
        with executors.opened(experiment, listener, open_executor) as found:
            plan = preparation.prepared(found.first.context)
            store.set_plan(experiment.id, asdict(plan))
            result = _measured(experiment, plan, found)
            store.set_result(experiment.id, asdict(result))
            if result.status == Status.INTERRUPTED:
                raise Interrupted(result)
            if plan.explain or plan.profile:
                result = explained(replace(experiment, plan=plan), found, result)
        if plan.command == "profile":
            require_profiles(result)
    except AbtestError as error:
        store.set_error(experiment.id, error.cause)
        raise
    return result


def _measured(experiment: Experiment, plan: Plan, found: MachineClasses) -> Result:
    store, repo, classes = experiment.store, experiment.repo, found.by_kind
    earlier = histories.earlier_trials(store, experiment.id, plan)
    contexts = {
        kind: replace(each.context, plan=plan, earlier_trials=earlier, machine_classes=len(classes))
        for kind, each in classes.items()
    }
    results = {}
    for kind, measured in Driver(contexts, Splitter(repo, plan.variants), found.stop).measure().items():
        unused = 0 if plan.is_parallel else classes[kind].journal.unused_trials()  # lanes begin more than are needed
        there = conditions.of(plan, classes[kind].site)
        setting = assembly.Setting(experiment.id, store.folder_of(experiment.id), repo, there, unused)
        results[kind] = assembly.result(contexts[kind], measured, setting)
    return results.get(THIS_HOST) or machines.joined(results, list(found.notices()))


def explained(experiment: Experiment, found: MachineClasses, result: Result) -> Result:
    """And stored so."""
    contexts = {kind: replace(station.context, plan=experiment.plan) for kind, station in found.by_kind.items()}
    split, folder = Splitter(experiment.repo, experiment.plan.variants), experiment.store.folder_of(experiment.id)
    try:
        result = explanations.added_to(result, contexts, experiment.repo, split, folder)
    except KeyboardInterrupt:
        raise Interrupted(replace(result, status=int(Status.INTERRUPTED))) from None
    experiment.store.set_result(experiment.id, asdict(result))
    return result


def require_profiles(result: Result) -> None:
    """For a command that is there for nothing else."""
    for notice in result.warnings:
        if notice.code == "no_profile":
            raise AbtestError(notice.text, f"`abtest report {result.id}` shows what was measured.")
