"""A family is a scenario that can run many workloads. Its `workloads` command answers questions about them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from abtest.errors import AbtestError
from abtest.execution.executor import run
from abtest.execution.jobs import DiscoveryJob, Failure
from abtest.measuring.context import Context
from abtest.measuring.variants import built_ends
from abtest.model import Origin, Scenario, WorkloadFile

Ask = Literal["all", "tests", "parts", "derived", "files"]
_PATIENCE = 10  # `timeout` is meant for one workload, and to list a project's tests takes longer


class CannotList(AbtestError):
    pass


@dataclass(frozen=True)
class Workload:
    name: str
    params: dict[str, str] = field(default_factory=dict)
    origin: Origin = "config"
    is_group: bool = False  # of tests. It is not measured, but divided if it runs changed code
    left_out: str | None = None  # why it cannot run here
    file: WorkloadFile | None = None
    is_parallel: bool = False  # it gets several cores, whatever its family has


def asked(context: Context, family: Scenario, ask: Ask, about: Sequence[Workload] = (), **facts: Any) -> list[Workload]:
    """The series' own build answers. Raises CannotList if it fails."""
    question = {
        "ask": ask,
        "names": [each.name for each in about],
        "workloads": [each.params for each in about],
        **facts,
    }
    asking = replace(
        family.running(family.workloads or ""),
        prepare=None,
        check=None,
        timeout=_PATIENCE * family.timeout,
        params=family.params | {"question": json.dumps(question)},
    )
    found = run(context.executor, DiscoveryJob(asking, context.cpus_of(family), built_ends(context)[1], None))
    if isinstance(found, Failure):
        raise CannotList(f"The workloads of {family.name} could not be listed: its {found.error()}")
    try:
        return [TypeAdapter(Workload).validate_json(line) for line in found.printed.split("\n") if line.strip()]
    except ValidationError as error:
        raise AbtestError(
            f"The `workloads` command of {family.name} printed a line that is no workload: {error}",
            "docs/review.md says what it must print.",
        ) from None


def as_scenario(family: Scenario, workload: Workload) -> Scenario:
    params, origin, file = family.params | workload.params, workload.origin, workload.file
    if workload.is_parallel:
        family = replace(family, may_get_more_cores=True, traits=replace(family.traits, uses_threads=True))
    return replace(
        family, name=workload.name, family=family.name, params=params, origin=origin, file=file, workloads=None
    )
