"""Open a runner, and find out what machine and tools it has."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from abtest.builds import toolchain
from abtest.builds.builder import Builder
from abtest.builds.sources import Sources
from abtest.errors import AbtestError
from abtest.experiments.lab import RealLab
from abtest.experiments.plan import Plan
from abtest.model import Progress, Recipe
from abtest.result import Conditions, Difference
from abtest.runners import local
from abtest.runners.session import Runner
from abtest.series.lfs import Contents
from abtest.series.private import Private
from abtest.store.database import Store
from abtest.trials import cores
from abtest.trials.running import Trials


@dataclass(frozen=True)
class Site:
    lab: RealLab
    conditions: Conditions
    contents: Contents


def runner_for(recipe: Recipe, progress: Progress) -> Runner:
    if recipe.image is None:
        return local.runner()
    from abtest.runners import container  # the Docker SDK takes a while to import

    return container.runner(recipe, progress)


@contextmanager
def opened(runner: Runner, plan: Plan, repo: Private, store: Store, name: str, progress: Progress) -> Iterator[Site]:
    with runner.start("measure") as session:
        host = session.call("host")
        idle = dict(session.call("idle", seconds=0 if plan.cpus else 0.08))
        tools = toolchain.inspect(runner, session, plan.recipe)
        counts = any(m.name == "instructions" and not m.printed for s in plan.scenarios for m in s.metrics)
        for tool, needed in (("perf", plan.profile), ("valgrind", counts)):
            if needed and tool not in tools.present:
                where = f"in the image {runner.image}" if runner.image else "on this host"
                raise AbtestError(f"This needs {tool}, which is not {where}.", "Install it, or use a bundled --image.")
        variants = plan.variants
        conditions = Conditions(
            variants.base,
            variants.name,
            list(variants.on),
            runner.name,
            runner.image,
            runner.image_id,
            runner.engine,
            tools.versions,
            tools.packages,
            host,
            plan.threshold,
            plan.seed,
            plan.repeat,
        )
        cpus = {s.name: cores.choose(s.cores, plan.cpus, idle, host["siblings"]) for s in plan.scenarios}
        (stored,) = store.experiments(prefix=name)
        if stored.conditions:
            _refuse_changes(stored.conditions, asdict(conditions))
            cpus = stored.conditions["cpus"]
        else:
            store.set_conditions(name, {**asdict(conditions), "cpus": cpus})
        contents = Contents(repo)
        contents.refuse_pointers(plan.files)
        sources = Sources(session, contents.files, contents.blob)
        builder = Builder(runner, sources, tools, plan.recipe, variants.start, plan.files, store.folder_of(name))
        trials = Trials(session, plan.recipe.env, sources.listing(repo.files(plan.files)), plan.repo)
        lab = RealLab(builder, trials, cpus, store, name, progress)
        try:
            yield Site(lab, conditions, contents)
        except AbtestError as error:
            lab.forgive()
            for notice in contents.notices():
                raise AbtestError(error.cause, notice.text) from None
            raise


def _refuse_changes(before: dict[str, Any], now: dict[str, Any]) -> None:
    """Samples from two machines or toolchains do not belong in one interval."""
    changed = [f"{item.name} was {item.original}, is {item.here}" for item in differences(before, now)]
    if changed:
        raise AbtestError(f"The conditions have changed: {'; '.join(changed[:5])}.", "Start the experiment anew.")


def differences(before: dict[str, Any], now: dict[str, Any]) -> list[Difference]:
    """Between two experiments' conditions, but for the load of the moment."""
    was, is_ = (
        {"runner": c["runner"], "image id": c["image_id"], **c["host"], **c["tools"], "load": 0}
        | {f"package {name}": version for name, version in c["packages"].items()}
        for c in (before, now)
    )
    keys = [key for key in {**was, **is_} if was.get(key) != is_.get(key)]
    # Two images may differ in hundreds of packages, and a host's are only partly listed.
    keys = [key for key in keys if not key.startswith("package ") or (key in was and key in is_)]
    return [Difference(key, str(was.get(key) or "none"), str(is_.get(key) or "none")) for key in keys]
