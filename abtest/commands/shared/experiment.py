"""Run an experiment from its plan to its result, keeping both in the store."""

import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from abtest import places
from abtest.commands.shared import extending
from abtest.errors import AbtestError
from abtest.execution import conditions, local
from abtest.execution.executor import OpenExecutor, Project, run
from abtest.execution.jobs import Site, SiteJob
from abtest.execution.journal import Journal
from abtest.execution.running import cores
from abtest.measuring import discovery
from abtest.measuring.context import Context
from abtest.measuring.experiment import measure
from abtest.planning.plan import Plan
from abtest.planning.splitter import Splitter
from abtest.progress import Listener
from abtest.result import Result
from abtest.results import assembly, explanations
from abtest.runners.turns import turn
from abtest.series.git.origin import Origin
from abtest.series.git.private import Private
from abtest.status import Status
from abtest.store import shared_files
from abtest.store.database import Store

_SECONDS_TO_FIND_IDLE_CORES = 0.08


@dataclass(frozen=True)
class Experiment:
    id: str
    plan: Plan
    store: Store
    repo: Private


class Interrupted(KeyboardInterrupt):
    def __init__(self, result: Result) -> None:
        self.result = result


@contextmanager
def begun(repository: Path, make_plan: Callable[[Private], Plan]) -> Iterator[Experiment]:
    origin, name = Origin(repository), secrets.token_hex(4)
    with closing(Store(places.data())) as store, closing(Private(store.folder_of(name) / "trees", origin)) as repo:
        try:
            plan = make_plan(repo)
            for other in store.experiments(prefix=plan.name) if plan.name else ():
                raise AbtestError(
                    f"The experiment {other.id} is named {plan.name} already.",
                    f"Choose another name, or `abtest rm {plan.name}`.",
                )
        except BaseException:
            shutil.rmtree(store.folder_of(name))
            raise
        shared_files.share(store.folder, repo.objects)
        store.begin(name, origin.common, asdict(plan), extending.subject(plan))
        yield Experiment(name, plan, store, repo)


@contextmanager
def reopened(name: str, plan: Plan) -> Iterator[Experiment]:
    with (
        closing(Store(places.data())) as store,
        closing(Private(store.folder_of(name) / "trees", Origin(Path(plan.repo)))) as repo,
    ):
        yield Experiment(name, plan, store, repo)


def carry_out(experiment: Experiment, listener: Listener, open_executor: OpenExecutor = local.opened) -> Result:
    experiment.store.set_error(experiment.id, None)
    try:
        return _result(experiment, listener, open_executor)
    except AbtestError as error:
        experiment.store.set_error(experiment.id, error.cause)
        raise


def _result(experiment: Experiment, listener: Listener, open_executor: OpenExecutor) -> Result:
    store, repo = experiment.store, experiment.repo
    with working(experiment, listener, open_executor) as (context, journal, site):
        earlier = extending.earlier_trials(store, experiment.id, context.plan)
        context = replace(context, plan=discovery.with_all_metrics(context), earlier_trials=earlier)
        store.set_plan(experiment.id, asdict(context.plan))
        measured = measure(context, Splitter(repo, context.plan.variants))
        found = conditions.of(context.plan, site)
        setting = assembly.Setting(experiment.id, store.folder_of(experiment.id), repo, found, journal.unused_trials())
        result = assembly.result(context, measured, setting)
        store.set_result(experiment.id, asdict(result))
        if measured.interrupted:
            raise Interrupted(result)
        if context.plan.explain or context.plan.profile:
            result = explained(experiment, context, result)
    if context.plan.command == "profile":
        require_profiles(result)
    return result


def explained(experiment: Experiment, context: Context, result: Result) -> Result:
    """And stored so."""
    folder = experiment.store.folder_of(experiment.id)
    try:
        result = explanations.added_to(
            result, context, experiment.repo, Splitter(experiment.repo, context.plan.variants), folder
        )
    except KeyboardInterrupt:
        raise Interrupted(replace(result, status=int(Status.INTERRUPTED))) from None
    experiment.store.set_result(experiment.id, asdict(result))
    return result


def require_profiles(result: Result) -> None:
    """For a command that is there for nothing else."""
    for notice in result.warnings:
        if notice.code == "no_profile":
            raise AbtestError(notice.text, f"`abtest report {result.id}` shows what was measured.")


@contextmanager
def working(
    experiment: Experiment, listener: Listener, open_executor: OpenExecutor = local.opened
) -> Iterator[tuple[Context, Journal, Site]]:
    """Wait for the machine, and open an executor on it."""
    plan, logs = experiment.plan, experiment.store.folder_of(experiment.id)
    (stored,) = experiment.store.experiments(prefix=experiment.id)
    image_id = stored.conditions and stored.conditions["image_id"]
    project = Project(plan.recipe, plan.variants.start, plan.files, plan.repo, str(logs), image_id)
    with (
        turn(f"abtest {plan.command} {experiment.id}", listener),
        open_executor(project, experiment.repo, listener) as executor,
    ):
        site = run(executor, SiteJob(0 if plan.cpus else _SECONDS_TO_FIND_IDLE_CORES))
        conditions.require_tools(plan, site)
        journal = Journal(executor, experiment.store, experiment.id)
        try:
            yield Context.of(plan, journal, listener, _cpus(experiment, site)), journal, site
        except AbtestError as error:
            journal.forget_latest_failures()
            for notice in plan.notices:
                if notice.code == "lfs_absent":  # the likeliest cause of a missing file
                    raise AbtestError(error.cause, notice.text) from None
            raise


def _cpus(experiment: Experiment, site: Site) -> dict[str, tuple[int, ...]]:
    """By scenario. A resumed experiment keeps its cores, and must find the conditions that it left."""
    plan, store, idleness = experiment.plan, experiment.store, dict(site.idleness)
    now = asdict(conditions.of(plan, site))
    cpus = {s.name: cores.choose(s.cores, plan.cpus, idleness, site.host["siblings"]) for s in plan.scenarios}
    (stored,) = store.experiments(prefix=experiment.id)
    if stored.conditions:
        conditions.refuse_changes(stored.conditions, now)
        cpus = stored.conditions["cpus"]
    else:
        store.set_conditions(experiment.id, {**now, "cpus": cpus})
    return {name: tuple(chosen) for name, chosen in cpus.items()}
