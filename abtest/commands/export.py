"""`export`: write an experiment to one file, for `replay`."""

from dataclasses import asdict, replace
from pathlib import Path

from abtest.commands.shared import experiment, past
from abtest.planning import trees
from abtest.store import bundle
from abtest.store.database import Stored


def run(stored: Stored, path: Path) -> None:
    plan, result = past.plan_of(stored), past.result_of(stored)
    with experiment.reopened(stored.id, plan) as reopened:
        repo = reopened.repo
        patches = {name: repo.diff(before, after) for name, before, after in trees.as_patches(repo, plan)}
    trials = [asdict(trial) for trial in past.trials(stored.id)]
    bundle.write(path, bundle.Bundle(asdict(replace(plan, repo="", cluster=None)), asdict(result), trials, patches))
