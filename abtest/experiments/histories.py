"""A history takes over the points and the trials of the latest one that measured the same from the same base."""

from contextlib import closing
from dataclasses import asdict, replace

from abtest import places
from abtest.execution.building.toolchain import digest
from abtest.execution.conditions import differences
from abtest.experiments import lookup
from abtest.model import Trial
from abtest.planning.plan import Plan
from abtest.stats.alpha import MOST_POINTS
from abtest.store.database import ADOPTED, Store

_MOST_INTERVALS = 16  # at first
# Trials that these warnings speak of were set aside, or count only with an allowance that they do not hold.
_UNFIT = {"unrepeatable_build", "idle_work", "long_trials", "not_traced"}


def subject(plan: Plan) -> str | None:
    if plan.command != "history":
        return None
    return digest(plan.variants.start, asdict(plan.recipe), list(map(asdict, plan.scenarios)), plan.files, plan.cpus)


def with_points(plan: Plan) -> Plan:
    """Evenly spaced, beyond those that are taken over."""
    with closing(Store(places.data())) as store:
        earlier = store.latest_about(subject(plan) or "")
    patches, kept = plan.variants.patches, []
    if earlier:
        steps = [step for scenario in earlier.result["scenarios"] for step in scenario["patches"] if not step["note"]]
        trees = {earlier.plan["variants"]["patches"][step["number"] - 1]["tree"]: step["number"] for step in steps}
        kept = sorted(
            number for tree, number in trees.items() if number <= len(patches) and patches[number - 1].tree == tree
        )
    kept = kept[:: 1 + len(kept) // (MOST_POINTS // 2)]  # so that there is room to halve
    stride, start = -(-len(patches) // _MOST_INTERVALS), max(kept, default=0)
    points = [number for number in (*kept, *range(start + stride, len(patches), stride)) if number < len(patches)]
    return replace(plan, points=tuple(points), extends=earlier.id if earlier and kept else None)


def earlier_trials(store: Store, experiment: str, plan: Plan) -> tuple[Trial, ...]:
    """None unless the conditions are the same, and so are the variables and outside files that the runs use."""
    if not plan.extends or plan.cluster:
        return ()
    (own,) = store.experiments(prefix=experiment)
    for earlier in store.experiments(prefix=plan.extends):
        is_fit = (
            earlier.result
            and earlier.conditions
            and _UNFIT.isdisjoint(notice["code"] for notice in earlier.result["warnings"])
        )
        is_fit = is_fit and earlier.plan and _surroundings(lookup.plan_of(earlier)) == _surroundings(plan)
        if is_fit and "kinds" not in earlier.conditions and not differences(earlier.conditions, own.conditions):
            store.adopt_trials(experiment, earlier.id)
    return tuple(trial for key, trial in store.trials(experiment).items() if key.startswith(ADOPTED))


def _surroundings(plan: Plan) -> list[str]:
    return [scenario.traits.surroundings for scenario in plan.scenarios]
