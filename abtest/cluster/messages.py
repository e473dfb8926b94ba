"""What passes between a client and its workers, besides jobs and their results."""

import hashlib
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from abtest.execution.executor import Project
from abtest.execution.jobs import Site


@cache
def version() -> str:
    """Two checkouts of one release can still differ, and jobs are exchanged as they are in memory."""
    top = Path(__file__).parents[1]
    sources = b"".join(
        path.read_bytes() for path in sorted(top.rglob("*.py")) if "data" not in path.relative_to(top).parts
    )
    return f"{metadata.version('abtest-bisect')}+{hashlib.sha256(sources).hexdigest()[:8]}"


@dataclass(frozen=True)
class Offer:
    """What a worker was started with. One that Dask's own launchers start has the defaults.

    It has as many lanes as fit a scenario, and no more than it has threads.
    """

    label: str | None = None
    cpus: tuple[int, ...] = ()
    runner: str | None = None  # the only one that it allows


@dataclass(frozen=True)
class Opening:
    """An experiment, as a worker needs to know it."""

    experiment: str
    project: Project
    image_files: str | None  # a tree
    builds_the_base: bool = False  # each worker does as it joins, so that its own cache has it


@dataclass(frozen=True)
class Joined:
    host: str
    kind: str
    site: Site


@dataclass(frozen=True)
class Done:
    worker: str  # its address
    result: Any = None
    error: tuple[str, str] | None = None  # a cause and advice: the worker could not tell what the result is


@dataclass(frozen=True)
class Kept:
    """A build, as the client keeps it for all workers of a kind."""

    key: str
    tree: str
    manifest: dict[str, Any]

    @property
    def blobs(self) -> list[str]:
        inputs = (blob for link in self.manifest["links"].values() for blob in link.get("inputs", {}).values())
        return sorted({*inputs, *(entry[1] for entry in self.manifest["files"].values())} - {""})
