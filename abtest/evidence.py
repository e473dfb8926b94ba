"""What was seen of two builds in runs of their own. `explaining/` turns it into an explanation.

Each pair holds the build before and the build after. A run of a resident scenario is one turn here.
"""

from dataclasses import dataclass, field
from typing import NamedTuple


class Frame(NamedTuple):
    function: str
    file: str  # below the tree, for the project's own; empty with no debug information
    line: int
    is_own: bool


@dataclass(frozen=True)
class Samples:
    """Of one arm in one trial."""

    wall: list[float]  # by round
    cpu: list[float]
    user: float  # seconds of a run that perf saw in user space
    stacks: list[tuple[list[Frame], int]]  # each from its outermost frame, with its number of samples
    symbols: list[tuple[str, str, int]]  # samples by the symbol and the binary that they fell in
    faults: dict[str, float]  # page faults in a run, by function


@dataclass(frozen=True)
class Counted:
    """Of one run under callgrind."""

    work: dict[str, dict[str, float]]  # by function: instructions, misses and so on
    calls: dict[str, dict[str, float]]  # by callee and caller
    dumps: list[str]  # as callgrind wrote them

    def of(self, function: str | None, event: str) -> float:
        """None stands for the whole run."""
        rows = self.work.values() if function is None else [self.work.get(function, {})]
        return sum(row.get(event, 0) for row in rows)

    def calls_to(self, function: str) -> float:
        return sum(self.calls.get(function, {}).values())


@dataclass(frozen=True)
class Code:
    """The machine code of one source function, without what was inlined into it."""

    size: int
    listing: list[str]
    calls: list[str]
    inlines: list[str]
    inlined_into: list[str]
    vector_instructions: float  # executed


@dataclass(frozen=True)
class Evidence:
    trials: list[tuple[Samples, Samples]]
    is_python: bool = False  # the stacks are Python's, by the wall clock
    counted: tuple[Counted, Counted] | None = None
    code: dict[str, tuple[Code, Code]] = field(default_factory=dict)  # of the few functions that matter
    counters: dict[str, tuple[float, float] | None] = field(
        default_factory=dict
    )  # per run; None if the machine lacks it
    missing: list[str] = field(default_factory=list)  # what could not be had, and how to get it
