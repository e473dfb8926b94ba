"""Open the executors of an experiment: one on this host, or one for each kind of machine in a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace

from abtest import confinement
from abtest.cluster.access import Access
from abtest.errors import AbtestError
from abtest.execution import conditions, lanes, local
from abtest.execution.executor import OpenExecutor, Project, run
from abtest.execution.jobs import Site, SiteJob
from abtest.execution.journal import Journal
from abtest.execution.running import cores
from abtest.experiments.experiment import Experiment
from abtest.measuring.context import Context
from abtest.model import Notice
from abtest.planning.plan import Plan
from abtest.progress import Listener, TrialStarted
from abtest.runners.machine_lock import turn

_SECONDS_TO_FIND_IDLE_CORES = 0.08
CORES_FOR_THREADS = 4  # at most
THIS_HOST = ""
_MOVED = Notice("trials_not_reused", "The experiment began without a cluster. Its trials from then do not count.")


@dataclass(frozen=True)
class MachineClass:
    context: Context
    journal: Journal
    site: Site


@dataclass(frozen=True)
class MachineClasses:
    by_kind: dict[str, MachineClass]
    notices: Callable[[], Iterable[Notice]] = tuple
    stop: Callable[[BaseException], None] = lambda reason: None  # all jobs under way then raise it

    @property
    def first(self) -> MachineClass:
        return next(iter(self.by_kind.values()))


@contextmanager
def opened(
    experiment: Experiment, listener: Listener, open_executor: OpenExecutor | None = None
) -> Iterator[MachineClasses]:
    plan, access = experiment.plan, experiment.cluster
    open_executor = open_executor or (lanes.opened if plan.is_parallel else local.opened)
    with _in_a_cluster(experiment, access, listener) if access else _here(experiment, open_executor, listener) as found:
        try:
            yield found
        except AbtestError as error:
            for station in found.by_kind.values():
                station.journal.forget_latest_failures()
            for notice in plan.notices:
                if notice.code in ("lfs_absent", "crlf_script"):  # the likeliest causes of a failure
                    raise AbtestError(error.cause, notice.text) from None
            raise


def _project(experiment: Experiment) -> Project:
    return project_of(experiment.plan, experiment.id, str(experiment.store.folder_of(experiment.id)))


def project_of(plan: Plan, name: str, logs: str) -> Project:
    widest = max((scenario.cores for scenario in plan.stages), default=1)
    project = Project(plan.recipe, plan.first_start or plan.variants.start, plan.files, plan.repo, logs)
    return replace(
        project,
        lanes=plan.lanes,
        lane_cores=widest,
        cpus=plan.cpus,
        experiment=name,
        absent=plan.absent,
        untracked=plan.variants.untracked,
        confinement=confinement.current(),
    )


@contextmanager
def _here(experiment: Experiment, open_executor: OpenExecutor, listener: Listener) -> Iterator[MachineClasses]:
    """It waits for the machine."""
    plan = experiment.plan
    (stored,) = experiment.store.experiments(prefix=experiment.id)
    project = replace(_project(experiment), image_id=stored.conditions and stored.conditions["image_id"])
    with (
        turn(f"abtest {plan.command} {experiment.id}", listener),
        open_executor(project, experiment.repo, listener) as executor,
    ):
        site = run(executor, SiteJob(0 if plan.cpus else _SECONDS_TO_FIND_IDLE_CORES))
        conditions.require_tools(plan, site)
        journal = Journal(executor, experiment.store, experiment.id)
        context = Context.of(plan, journal, listener, _cpus(experiment, site))
        context = replace(context, has_lanes=len(site.lanes) > 1, wide_cpus=_wide_cpus(plan.cpus, site))
        yield MachineClasses({THIS_HOST: MachineClass(context, journal, site)})


def _wide_cpus(given: tuple[int, ...], site: Site) -> tuple[int, ...]:
    """They do not depend on the load of the moment, so that a resumed experiment gets the same."""
    all_idle = dict.fromkeys(dict(site.idleness), 1.0)
    return tuple(cores.choose(CORES_FOR_THREADS, given, all_idle, site.host["siblings"], site.host["core_kinds"]))


def _cpus(experiment: Experiment, site: Site) -> dict[str, tuple[int, ...]]:
    """By scenario. A resumed experiment keeps its cores, and must find the conditions that it left."""
    plan, store, idleness = experiment.plan, experiment.store, dict(site.idleness)
    now = asdict(conditions.of(plan, site))
    siblings, kinds = site.host["siblings"], site.host["core_kinds"]
    cpus = {s.stage: cores.choose(s.cores, plan.cpus, idleness, siblings, kinds) for s in plan.stages}
    if site.lanes:  # each trial gets those of its own lane in their place
        cpus = {s.stage: list(site.lanes[0][: s.cores]) for s in plan.stages}
    (stored,) = store.experiments(prefix=experiment.id)
    if stored.conditions:
        conditions.refuse_changes(stored.conditions, now)
        cpus = stored.conditions["cpus"]
    else:
        store.set_conditions(experiment.id, {**now, "cpus": cpus})
    return {name: tuple(chosen) for name, chosen in cpus.items()}


@contextmanager
def _in_a_cluster(experiment: Experiment, access: Access, listener: Listener) -> Iterator[MachineClasses]:
    """A resumed experiment keeps its kinds, each of which must be as it was."""
    from abtest.cluster import opening  # Dask takes a while to import, and may not be installed
    from abtest.cluster.messages import Opening

    plan, store = experiment.plan, experiment.store
    (stored,) = store.experiments(prefix=experiment.id)
    earlier = (stored.conditions or {}).get("kinds", {})
    about = Opening(experiment.id, _project(experiment), plan.image_files)
    cpus = {scenario.stage: tuple(range(scenario.cores)) for scenario in plan.stages}  # only their number counts
    with opening.opened(access, about, experiment.repo, list(earlier), listener) as cluster:
        stations = {}
        for kind, executor in cluster.executors.items():
            site, journal = run(executor, SiteJob(0)), Journal(executor, store, experiment.id, kind)
            conditions.require_tools(plan, site)
            if earlier.get(kind, site.tools) != site.tools:
                raise AbtestError(f"The tools of the kind {kind} have changed.", "Start the experiment anew.")
            context = Context.of(
                plan, journal, _naming(kind, listener) if len(cluster.executors) > 1 else listener, cpus
            )
            context = replace(context, has_lanes=cluster.has_lanes(kind), wide_cpus=tuple(range(CORES_FOR_THREADS)))
            stations[kind] = MachineClass(context, journal, site)
        began_here = stored.conditions["began_here"] if earlier else bool(stored.conditions)
        found = MachineClasses(
            stations, lambda: [*cluster.notices(), *([_MOVED] if began_here else [])], cluster.members.end
        )
        if not earlier:
            kinds = {kind: station.site.tools for kind, station in stations.items()}
            first = stored.conditions or {**asdict(conditions.of(plan, found.first.site)), "cpus": cpus}
            store.set_conditions(experiment.id, {**first, "kinds": kinds, "began_here": began_here})
        yield found


def _naming(kind: str, listener: Listener) -> Listener:
    return lambda e: listener(replace(e, scenario=f"{e.scenario} on {kind}") if isinstance(e, TrialStarted) else e)
