"""Do for one commit all that the reviews of many series on it have in common."""

import secrets
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from abtest import places
from abtest.cluster import access
from abtest.execution.executor import run
from abtest.execution.jobs import StartingPointJob
from abtest.experiments import review_plans
from abtest.experiments.executors import project_of
from abtest.measuring import twins
from abtest.measuring.variants import built_ends
from abtest.model import Patch
from abtest.planning import suite
from abtest.planning.plan import Plan
from abtest.planning.request import Request
from abtest.planning.variants import Variants
from abtest.progress import Listener, Preparing
from abtest.reviewing import families
from abtest.reviewing.examiner import BATCH, batches
from abtest.reviewing.maps import BaseMap
from abtest.series.git.origin import Origin
from abtest.series.git.private import Private

_USUAL_IMAGE = "c"


def with_an_image(request: Request, top: Path) -> Request:
    """Strangers' code runs in Docker, unless the user has said otherwise."""
    if request.runner == "local":
        return request
    paths = Origin(top).git.text("ls-files", "-z").split("\0")
    chosen = suite.resolve(replace(request, runner=None), top, suite.Reviewing(frozenset(paths)))
    return request if chosen.recipe.image else replace(request, image=_USUAL_IMAGE)


def prepare(request: Request, listener: Listener) -> None:
    """Of HEAD: its build, the twin of that and, on this host, the map of the functions that each workload enters."""
    origin = Origin(Path(request.repo))
    with tempfile.TemporaryDirectory() as folder, closing(Private(Path(folder), origin)) as repo:
        tree = repo.tree_of(origin.commit("HEAD"))
        unchanged = Variants(origin.commit("HEAD"), tree, "the base", (Patch(1, "No change", tree),))
        plan = review_plans.for_variants(request, repo, listener, unchanged, [])
        if cluster := access.of(request):
            _build_on_each_worker(cluster, plan, repo, listener)
            return
        with review_plans.on_this_host(plan, repo, listener) as context:
            twins.build_first(context, built_ends(context)[0])
            run(context.executor, StartingPointJob(plan.variants.start, "the base"))
            for family in plan.review.families if plan.review else ():
                known, listed = BaseMap(context, family), families.asked(context, family, "all", added_lines={})
                new = [each for each in listed if not (each.left_out or known.of(each))]
                if new:
                    listener(Preparing(f"seeing which functions each of {len(new)} workloads enters on the base"))
                    known.add(list(batches(new, BATCH)))


def _build_on_each_worker(cluster: access.Access, plan: Plan, repo: Private, listener: Listener) -> None:
    from abtest.cluster import opening  # Dask takes a while to import, and may not be installed
    from abtest.cluster.messages import Opening

    name = secrets.token_hex(4)
    about = Opening(name, project_of(plan, name, str(places.cache())), plan.image_files, builds_the_base=True)
    with opening.opened(cluster, about, repo, [], listener):
        pass  # each has built it by the time that it has joined
