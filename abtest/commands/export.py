"""`export`: write an experiment to one file, for `replay`."""

from dataclasses import asdict, replace
from pathlib import Path

from abtest.errors import AbtestError
from abtest.experiments import experiment, lookup
from abtest.planning import secrets, trees
from abtest.store import bundle
from abtest.store.database import Stored


def run(stored: Stored, path: Path, with_secrets: bool = False) -> list[str]:
    """Returns what to tell the user of the variables in it."""
    plan, result = lookup.plan_of(stored), lookup.result_of(stored)
    for folder in {scenario.folder for scenario in plan.scenarios if scenario.folder}:
        raise AbtestError(
            f"The commands of {stored.id} ran in {folder}, whose files abtest does not keep.",
            "Pass on its report, which has the command that repeats it.",
        )
    withheld = [] if with_secrets else secrets.among(plan.recipe.env)
    included = {name: value for name, value in plan.recipe.env.items() if name not in withheld}
    if withheld:
        plan = replace(plan, recipe=replace(plan.recipe, env=secrets.withheld_from(plan.recipe.env)))
    with experiment.reopened(stored.id, plan) as reopened:
        repo = reopened.repo
        patches = {name: repo.diff(before, after) for name, before, after in trees.as_patches(repo, plan)}
    trials = [asdict(trial) for trial in lookup.trials(stored.id)]
    bundle.write(path, bundle.Bundle(asdict(replace(plan, repo="", cluster=None)), asdict(result), trials, patches))
    said = [f"The bundle has {name}={value}" for name, value in included.items()]
    if withheld:
        said.append(f"Left out, since they look secret: {', '.join(withheld)}. A local replay takes them from its own")
        said[-1] += " environment. --with-secrets includes them."
    return said
