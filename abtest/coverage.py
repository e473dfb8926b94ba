"""What a traced run has shown of the code that differs between two builds."""

from dataclasses import dataclass, field
from typing import NamedTuple


class ChangedFunction(NamedTuple):
    """Its machine code differs, or data that it refers to does."""

    symbol: str
    name: str  # as its source has it, without a class or package
    source: str  # the name of the file that was compiled; empty if that is not known
    calls: list[str]  # by their names in the source


@dataclass(frozen=True)
class ChangedCode:
    """Of one build, against the other."""

    functions: list[ChangedFunction] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)  # the names of the other functions in the objects that differ
    sources: list[str] = field(default_factory=list)  # of those objects


@dataclass(frozen=True)
class Observed:
    """In the timed part of one workload."""

    entered: list[str] = field(default_factory=list)  # symbols. One that was asked for by its name is `name symbol`
    reached: list[str] = field(default_factory=list)  # the symbols of those in which an instruction that differs ran
    instructions: list[str] = field(default_factory=list)  # those, as `symbol+offset`, where they are known
    branches: list[str] = field(default_factory=list)  # that ran, and that decide whether such an instruction does
    python: list[str] = field(default_factory=list)  # each Python file that ran, and each watched `file:line`
    samples: dict[str, int] = field(default_factory=dict)  # by symbol. The empty one stands for all other code
    python_share: float = 0  # of the time, in functions with a watched line
    runs: int = 0  # none if it could not be traced


@dataclass(frozen=True)
class FilesUsed:
    """Those that differ between the builds and were opened, from the set-up to the end."""

    unwatched: list[str]  # nothing shows which part of these ran
    imported: list[str]  # Python's, whose lines were watched


@dataclass(frozen=True)
class Watched:
    """What to watch besides the machine code that differs."""

    functions: tuple[str, ...] = ()  # by their names in the source
    lines: dict[str, list[int]] = field(default_factory=dict)  # by Python file


@dataclass(frozen=True)
class Sighting:
    """All that is known of one workload at one end of the series."""

    changed: ChangedCode
    observed: Observed
    used: FilesUsed | None  # None if some process could not be traced
