"""Why a finding or a series moved the number. These values are part of the JSON report. Times are seconds in a run."""

from dataclasses import dataclass, field
from typing import Literal

Cause = Literal[
    "more_instructions",
    "more_calls",
    "not_inlined",
    "not_vectorised",
    "cache_misses",
    "branch_misses",
    "system",
    "waiting",
    "placement",
    "plan",
    "unexplained",
]
BeforeAndAfter = tuple[float, float]


@dataclass(frozen=True)
class TimeChange:
    before: float
    after: float
    change: float
    low: float  # of the change, at 95% for this row by itself
    high: float


@dataclass(frozen=True)
class CodeChange:
    size: tuple[int, int]  # bytes, without what is inlined into it
    calls_gained: list[str]
    calls_lost: list[str]
    now_inlined: list[str]  # into it
    no_longer_inlined: list[str]
    vector_instructions: BeforeAndAfter  # executed
    diff: str  # of the disassembly, without addresses


@dataclass(frozen=True)
class FunctionChange:
    """With what libraries do on its behalf, but not the project's functions that it calls. Counts are of one run."""

    name: str  # in brackets if it is no function
    time: TimeChange
    instructions: BeforeAndAfter | None = None
    calls: BeforeAndAfter | None = None
    simulated_cache_misses: BeforeAndAfter | None = None
    simulated_branch_misses: BeforeAndAfter | None = None
    code: CodeChange | None = None


@dataclass(frozen=True)
class LineCost:
    """A line of the diff between the two builds, with all that it calls."""

    file: str
    line: int
    text: str  # begins with +, - or a space
    before: float
    after: float


@dataclass(frozen=True)
class Flame:
    """One box of the flame graph. Each is followed by the boxes that it calls."""

    depth: int
    name: str
    before: float
    after: float


@dataclass(frozen=True)
class Wait:
    """What a server's busy sessions were found waiting for, in percent of their time."""

    name: str
    before: float
    after: float


@dataclass(frozen=True)
class Explanation:
    cause: Cause  # of a speedup: what the slower side does
    text: str
    functions: list[FunctionChange]  # the largest change first
    total: TimeChange | None = None  # of a whole run, in the profiled trials
    rest: float = 0  # what the measured effect has beyond `functions`
    trials: int = 0
    counters: dict[str, BeforeAndAfter] = field(default_factory=dict)  # the machine's own
    lines: list[LineCost] = field(default_factory=list)
    flames: list[Flame] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # raw profiles
    missing: list[str] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)  # the largest change first
