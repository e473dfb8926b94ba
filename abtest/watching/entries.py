"""What a watch knows of each series, and the file in which it keeps that."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from abtest.errors import AbtestError

State = Literal["queued", "slower", "faster", "same", "not-exercised", "undecided", "error"]
# A second look is the independent experiment that has to bear out a `slower` or a `faster`.
Kind = Literal["quick", "long", "second"]


@dataclass(frozen=True)
class Case:
    workload: str
    change: str  # in words, with its interval
    percent: float


@dataclass(frozen=True)
class Look:
    """One experiment on a series."""

    kind: Kind
    state: State  # that it would give by itself
    base: str = ""
    ended: str = ""  # in ISO format
    seconds: float = 0
    experiment: str | None = None
    error: str | None = None
    moved: tuple[tuple[str, str], ...] = ()  # the scenarios and metrics that have that state as their verdict
    worst: Case | None = None
    best: Case | None = None
    hunks: tuple[str, ...] = ()  # that it blames
    ran: int = 0  # hunks of code
    changed: int = 0


@dataclass
class Entry:
    """One version of a series, or one commit of the branch that is followed."""

    ref: str
    commit: str
    series: str  # a range of commits
    fingerprint: str  # it stays the same when the series is only rebased
    title: str
    version: int = 1
    arrived: float = 0  # the time at which this version was first seen
    looks: list[Look] = field(default_factory=list)
    is_announced: bool = False


@dataclass
class Branch:
    start: str  # the commit from which it is plotted
    tip: str = ""  # up to which it has been measured
    history: str | None = None  # that experiment
    error: str | None = None
    steps: dict[str, Entry] = field(default_factory=dict)  # by commit: where its speed seems to change


@dataclass
class Watched:
    entries: dict[str, Entry] = field(default_factory=dict)  # by ref
    base: str = ""  # the commit that the series share
    base_chosen: float = 0  # the time
    branch: Branch | None = None
    format: int = 1

    @property
    def with_steps(self) -> list[Entry]:
        return [*self.entries.values(), *(self.branch.steps.values() if self.branch else ())]


def load(path: Path) -> Watched:
    try:
        return TypeAdapter(Watched).validate_json(path.read_bytes()) if path.exists() else Watched()
    except ValidationError:
        raise AbtestError(f"{path} is damaged.", "Remove it. The finished experiments are then found again.") from None


def save(watched: Watched, path: Path) -> None:
    replace_file(path, json.dumps(asdict(watched)).encode())


def replace_file(path: Path, content: bytes) -> None:
    """Whole or not at all, even if the power fails."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
