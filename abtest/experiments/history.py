"""Experiments in the store: find one, show it again, or go on with it."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from abtest import places
from abtest.errors import AbtestError
from abtest.model import Progress, Trial
from abtest.result import Result
from abtest.series.origin import Origin
from abtest.series.private import Private
from abtest.store.database import Store, Stored


def listed(repo: Path | None) -> list[Stored]:
    with closing(Store(places.data())) as store:
        return store.experiments(repo and Origin(repo).common)


def find(name: str | None, repo: Path) -> Stored:
    """By the start of its id, or else the repository's latest."""
    with closing(Store(places.data())) as store:
        found = store.experiments(prefix=name) if name else store.experiments(Origin(repo).common)[:1]
    if len(found) != 1:
        cause = f"{len(found) or 'No'} experiments match {name!r}." if name else "This repository has no experiments."
        raise AbtestError(cause, "`abtest list --all` shows them.")
    return found[0]


def result_of(stored: Stored) -> Result:
    if stored.result is None:
        raise AbtestError(f"The experiment {stored.id} did not get to a result.", f"Try `abtest resume {stored.id}`.")
    return TypeAdapter(Result).validate_python(stored.result)


def resume(stored: Stored, progress: Progress, budget: str | None = None) -> Result:
    from abtest import config
    from abtest.experiments import conduct
    from abtest.experiments.plan import Plan

    if stored.result and stored.result["status"] not in (2, conduct.INTERRUPTED) and budget is None:
        return result_of(stored)
    plan = TypeAdapter(Plan).validate_python(stored.plan)
    if budget is not None:
        plan = replace(plan, budget=max(plan.budget, config.budget(budget)))
    with closing(Store(places.data())) as store:
        folder = store.folder_of(stored.id) / "trees"
        with closing(Private(folder, Origin(Path(plan.repo)))) as repo:
            return conduct.conduct(store, stored.id, repo, plan, progress)


def trials(name: str) -> list[Trial]:
    with closing(Store(places.data())) as store:
        return list(store.trials(name).values())
