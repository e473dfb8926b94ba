"""Run an experiment from its plan to its result, keeping both in the store."""

from dataclasses import asdict, replace

from abtest.commands.shared import extending, stations
from abtest.commands.shared.by_machine import ByMachine
from abtest.commands.shared.experiment import Experiment
from abtest.commands.shared.stations import THIS_HOST, Stations
from abtest.errors import AbtestError
from abtest.execution import conditions
from abtest.execution.executor import OpenExecutor
from abtest.measuring import preparation
from abtest.measuring.experiment import measure
from abtest.planning.plan import Plan
from abtest.planning.splitter import Splitter
from abtest.progress import Listener
from abtest.result import Result
from abtest.results import assembly, explanations
from abtest.status import Status


class Interrupted(KeyboardInterrupt):
    def __init__(self, result: Result) -> None:
        self.result = result


def carry_out(experiment: Experiment, listener: Listener, open_executor: OpenExecutor | None = None) -> Result:
    store = experiment.store
    store.set_error(experiment.id, None)
    try:
        with stations.opened(experiment, listener, open_executor) as found:
            plan = preparation.prepared(found.first.context)
            store.set_plan(experiment.id, asdict(plan))
            result = (
                ByMachine(experiment, plan, found).result() if experiment.cluster else _here(experiment, plan, found)
            )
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


def _here(experiment: Experiment, plan: Plan, found: Stations) -> Result:
    store, repo, station = experiment.store, experiment.repo, found.by_kind[THIS_HOST]
    context = replace(station.context, plan=plan, earlier_trials=extending.earlier_trials(store, experiment.id, plan))
    measured = measure(context, Splitter(repo, plan.variants))
    unused = 0 if plan.is_parallel else station.journal.unused_trials()  # lanes begin more trials than are needed
    setting = assembly.Setting(
        experiment.id, store.folder_of(experiment.id), repo, conditions.of(plan, station.site), unused
    )
    return assembly.result(context, measured, setting)


def explained(experiment: Experiment, found: Stations, result: Result) -> Result:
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
