"""Experiments in the store: all that `list` and `report` do, and the start of `resume` and `export`."""

from contextlib import closing
from pathlib import Path

from pydantic import TypeAdapter

from abtest import places
from abtest.errors import AbtestError
from abtest.experiments import sample_repository
from abtest.model import Trial
from abtest.planning.plan import Plan
from abtest.result import Result
from abtest.series.git.origin import Origin
from abtest.store.database import Store, Stored


def listed(repo: Path | None) -> list[Stored]:
    with closing(Store(places.data())) as store:
        return store.experiments(repo and _home_of(repo))


def _home_of(folder: Path) -> Path:
    """What the store knows its experiments by."""
    stand_in = places.stand_in_repository()
    return Origin(stand_in if stand_in.exists() and not sample_repository.top_around(folder) else folder).common


def find(name: str | None, repo: Path) -> Stored:
    """By the start of its id, by its name, or else the repository's latest."""
    with closing(Store(places.data())) as store:
        found = store.experiments(prefix=name) if name else store.experiments(_home_of(repo))[:1]
    if len(found) != 1:
        cause = f"{len(found) or 'No'} experiments match {name!r}." if name else "This repository has no experiments."
        raise AbtestError(cause, "`abtest list --all` shows them.")
    return found[0]


def plan_of(stored: Stored) -> Plan:
    if stored.plan is None:
        raise AbtestError(f"The experiment {stored.id} has lost its plan.", "Only `report` and `rm` take it.")
    return TypeAdapter(Plan).validate_python(stored.plan)


def result_of(stored: Stored) -> Result:
    if stored.result is None:
        raise AbtestError(f"The experiment {stored.id} did not get to a result.", f"Try `abtest resume {stored.id}`.")
    return TypeAdapter(Result).validate_python(stored.result)


def trials(name: str) -> list[Trial]:
    with closing(Store(places.data())) as store:
        return list(store.trials(name).values())
