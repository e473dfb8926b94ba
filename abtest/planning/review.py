"""What a review's plan holds besides that of `bisect`."""

from dataclasses import dataclass, field
from typing import Any

from abtest.hunk_ids import HunkId
from abtest.model import Scenario
from abtest.result import Reviewed


@dataclass(frozen=True)
class Review:
    families: tuple[Scenario, ...]  # each can run many workloads, and list them
    bisect: str  # a command that lacks only the workload to measure
    own_files: str  # a tree: the scenarios' files, without the series' tests
    # By name: the config of each scenario that abtest has written for the project's own benchmarks and tests.
    drafted: dict[str, Any] = field(default_factory=dict)
    # The rest is known once the workloads are chosen.
    reviewed: Reviewed | None = None
    uncovered: list[HunkId] = field(default_factory=list)
    likely_best: str | None = None  # the name of the workload that is measured until the claim is decided
