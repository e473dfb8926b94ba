"""An experiment in the store, with its plan and its trees."""

import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from abtest import places
from abtest.cluster.access import Access
from abtest.errors import AbtestError
from abtest.experiments import histories
from abtest.planning import trees
from abtest.planning.plan import Plan
from abtest.series.git.origin import Origin
from abtest.series.git.private import Private
from abtest.store import shared_files
from abtest.store.database import Store


@dataclass(frozen=True)
class Experiment:
    id: str
    plan: Plan
    store: Store
    repo: Private
    cluster: Access | None = None


@contextmanager
def begun(
    repository: Path, make_plan: Callable[[Private], Plan], cluster: Access | None = None, follows: str | None = None
) -> Iterator[Experiment]:
    """The plan may name the trees of the experiment that it `follows`. They are then copied."""
    origin, name = Origin(repository), secrets.token_hex(4)
    with closing(Store(places.data())) as store, closing(Private(store.folder_of(name) / "trees", origin)) as repo:
        try:
            if follows:
                repo.borrow_from(store.folder_of(follows) / "trees")
            plan = _placed(make_plan(repo), cluster)
            for other in store.experiments(prefix=plan.name) if plan.name else ():
                if other.error and not other.result:  # it failed, and this is most likely the corrected command
                    store.drop_name(other.id)
                    continue
                raise AbtestError(
                    f"The experiment {other.id} is named {plan.name} already.",
                    f"Choose another name, or `abtest rm {plan.name}`.",
                )
            trees.own(repo, plan)
        except BaseException:
            shutil.rmtree(store.folder_of(name))
            raise
        shared_files.share(store.folder, repo.objects)
        store.begin(name, origin.common, asdict(plan), histories.subject(plan))
        yield Experiment(name, plan, store, repo, cluster)


@contextmanager
def reopened(name: str, plan: Plan, cluster: Access | None = None) -> Iterator[Experiment]:
    with (
        closing(Store(places.data())) as store,
        closing(Private(store.folder_of(name) / "trees", Origin(Path(plan.repo)))) as repo,
    ):
        yield Experiment(name, _placed(plan, cluster), store, repo, cluster)


def _placed(plan: Plan, cluster: Access | None) -> Plan:
    if cluster and (plan.lanes != 1 or plan.cpus):
        raise AbtestError("--lanes and --cpus speak of this host, not of a cluster.", "Give them to `abtest worker`.")
    return replace(plan, cluster=cluster.address if cluster else None)
