"""What the user asks for. Each field is the command-line option of the same name."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike, fspath
from typing import Any, Literal

from abtest.model import Progress

Path = str | PathLike[str]
Assignments = Mapping[str, str] | str | Sequence[str]  # a text is NAME=VALUE


def _silent(message: str) -> None:
    pass


@dataclass(frozen=True)
class Request:
    series: Path | Sequence[Path] = ()
    _: KW_ONLY
    repo: Path = "."
    base: str | None = None
    on: Path | Sequence[Path] = ()
    vs: Path | Sequence[Path] = ()
    vs_env: Assignments = ()
    vs_set: Assignments = ()
    vs_image: str | Sequence[str] = ()
    vs_build: str | Sequence[str] = ()
    vs_run: str | Sequence[str] = ()
    only: str | Sequence[str] = ()
    without: str | Sequence[str] = ()
    from_: str | None = None
    alone: bool = False
    squash: bool = False
    series_version: float | None = None
    bench_from_tip: Path | Sequence[Path] = ()
    config: Path | None = None
    scenario: Path | Sequence[Path] = ()
    setup_script: Path | None = None
    build: str | None = None
    run: str | None = None
    metric: str | None = None
    set: Mapping[str, str] = field(default_factory=dict)
    sweep: Mapping[str, Sequence[str | float]] = field(default_factory=dict)
    set_twice: Mapping[str, Sequence[str]] = field(default_factory=dict)  # on a command line, with all its values
    runner: Literal["docker", "local"] | None = None
    image: str | None = None
    cpus: str | None = None
    lanes: int | Literal["auto"] = 1
    cluster: Any = None  # a scheduler's address, or a `distributed.Client`
    tls: Path | None = None
    insecure: bool = False  # on the command line, --let-anyone-run-code
    threshold: float | None = None
    precision: float | None = None
    budget: str | float | None = None
    seed: int | None = None
    layouts: bool = True
    together: bool = True
    same_benchmarks: bool = True
    gate: bool = False
    profile: bool = False
    explain: bool = False
    find: Literal["slower", "faster", "both", "hidden"] = "slower"
    until: Literal["decided", "found"] = "decided"
    claim: str | None = None
    time: str | float | None = None
    no_explain: bool = False
    name: str | None = None
    progress: Progress = _silent


def several(value: Path | Sequence[Path] | Assignments) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{name}={each}" for name, each in value.items()]
    return [fspath(value)] if isinstance(value, str | PathLike) else [fspath(item) for item in value]


def address_of(cluster: Any) -> str:
    return cluster if isinstance(cluster, str) else str(cluster.scheduler.address)
