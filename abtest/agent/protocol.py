"""What abtest may ask of its agent, and what it gets back.

A request is a dataclass that names the type of its reply. It travels as one line of JSON, so its fields and its
reply hold only plain values and typed dicts. A request that cannot be met raises a `Refusal` on both sides.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Dict, Generic, List, Literal, Optional, Tuple, TypedDict, TypeVar

Reply = TypeVar("Reply")

# What can be observed of a command at some cost, and so only on request.
Observation = Literal[
    "stdout",
    "output",
    "large",
    "merged",
    "digests",
    "leftovers",
    "threads",
    "cpu",
    "rss",
    "instructions",
    "work",
    "log",
    "turn times",
]
UntimedPhase = Literal["template", "setup", "ready", "prepare", "check", "teardown"]
Phase = Literal[UntimedPhase, "run"]
# In the output of a resident scenario's run.
BETWEEN_TURNS = "\0"
# In the agent's environment: the bytes that a stranger's series may write.
QUOTA = "ABTEST_QUOTA"
# By path: the mode, the blob, the time in nanoseconds, and whether it names the build path.
PlainFiles = Dict[str, Tuple[int, str, int, bool]]


class CommandResult(TypedDict):
    phase: str
    arm: int
    status: int  # below zero for a signal
    timed_out: bool
    overflowed: int  # the limit in bytes, if the output passed it
    left_running: bool
    start: float
    wall: float
    queued: float | None  # the wait for a core, where that is known
    cpu: float
    rss: int
    instructions: int
    threads: int
    stdout: str
    stderr: str
    digests: list[str | None]
    turn_times: list[float]  # the seconds of each turn of a resident scenario


class Refusal(Exception):
    """Its `args` are plain values."""


class CommandFailed(Refusal):
    def __init__(self, result: CommandResult) -> None:
        super().__init__(result)
        self.result = result


class ArtifactAbsent(Refusal):
    def __init__(self, pattern: str) -> None:
        super().__init__(pattern)
        self.pattern = pattern


class SurroundingsChanged(Refusal):
    """A file outside the tree, which earlier builds of this experiment have used."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path


class CannotMove(Refusal):
    """A binary's layout cannot vary."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason


class CannotTrace(Refusal):
    """That needs Linux 5.3, and the right to use ptrace."""


class TurnsBroken(Refusal):
    """A harness has not kept to its turns. The trial is closed."""

    def __init__(self, failed_arm: int | None = None) -> None:
        super().__init__(failed_arm)
        self.failed_arm = failed_arm  # if it ended with an error


class AgentRequest(Generic[Reply]):
    pass


# The machine


@dataclass(frozen=True)
class DescribeHost(AgentRequest[Dict[str, Any]]):
    """The reply is the report's `conditions.host`."""


@dataclass(frozen=True)
class MeasureIdleness(AgentRequest[List[Tuple[int, float]]]):
    """Each allowed core, and the share of these seconds in which it was idle."""

    seconds: float


class Tools(TypedDict):
    versions: dict[str, str]
    present: list[str]  # of the tools for profiles
    packages: dict[str, str]
    env: dict[str, str]


@dataclass(frozen=True)
class ListTools(AgentRequest[Tools]):
    names: list[str]
    variables: str  # a regex for the names of the environment variables to report


# The cache


@dataclass(frozen=True)
class FindMissingBlobs(AgentRequest[List[str]]):
    names: list[str]


@dataclass(frozen=True)
class PutBlobs(AgentRequest[None]):
    blobs: dict[str, str]  # by name, in base64


@dataclass(frozen=True)
class AddToBlob(AgentRequest[None]):
    """For one that is too large for a message."""

    name: str
    piece: str  # in base64
    is_last: bool


@dataclass(frozen=True)
class GetBlobs(AgentRequest[Dict[str, str]]):
    """The reply has them in base64: the first ones, up to so many bytes. It is empty if the first has more."""

    names: list[str]
    most: int


@dataclass(frozen=True)
class GetPiece(AgentRequest[str]):
    """Of a blob that is too large for a message. The reply is in base64, and empty beyond its end."""

    name: str
    start: int
    size: int


@dataclass(frozen=True)
class GetManifest(AgentRequest[Dict[str, Any]]):
    """All that is recorded of a build."""

    key: str


@dataclass(frozen=True)
class PutManifest(AgentRequest[None]):
    key: str
    manifest: dict[str, Any]


@dataclass(frozen=True)
class ShrinkCache(AgentRequest[Tuple[int, int]]):
    """The reply is its bytes before and after."""

    limit: int


# Building


class BinaryRecord(TypedDict):
    content: str
    size: int
    functions: int
    fixed: str | None


class BuildRecord(TypedDict):
    key: str
    digest: str
    binaries: dict[str, BinaryRecord]
    repeats: bool  # the clean build that it rests on has had a twin with the same artifacts


class BuildKeys(TypedDict):
    toolchain: str
    recipe: str
    surroundings: str  # the epoch
    tree: str  # to build in
    fetch: str | None
    build: str
    incremental: bool  # it may be built on top of the last one, where that is safe
    is_copy: bool  # of a tree that has a build already
    twin_of: str | None  # the key of that build, if this one is to show whether it repeats


class BuildInputs(TypedDict):
    build: str | None
    fetch: str | None
    artifacts: list[str]
    layouts: bool
    debug: bool  # add debug information
    env: dict[str, str]
    inherit: list[str]  # names of the agent's own environment variables
    epoch: int
    absent: list[str]  # files that Git LFS has not fetched; and with a slash, submodules that are not checked out
    sources: PlainFiles
    files: PlainFiles


@dataclass(frozen=True)
class FindEpoch(AgentRequest[Optional[str]]):
    """A name that changes with any outside file that the recipe's builds have used. None if that cannot be known."""

    recipe: str


@dataclass(frozen=True)
class FindBuild(AgentRequest[Optional[BuildRecord]]):
    key: str


@dataclass(frozen=True)
class MakeBuild(AgentRequest[BuildRecord]):
    keys: BuildKeys
    inputs: BuildInputs


@dataclass(frozen=True)
class ReturnTree(AgentRequest[None]):
    """Build these sources in the recipe's tree, unless they are what it holds. Nothing is stored."""

    keys: BuildKeys
    inputs: BuildInputs


@dataclass(frozen=True)
class ListDifferences(AgentRequest[List[str]]):
    """The paths at which two builds differ in more than a time of day."""

    first: str
    second: str


@dataclass(frozen=True)
class HaveSameCode(AgentRequest[bool]):
    first: str
    second: str


class CodeDifference(TypedDict):
    changed: dict[str, str]  # functions, each with the stem of its object's name, where that is known
    unchanged: list[str]  # the other functions of the objects that differ
    python_files: list[str]  # that differ


@dataclass(frozen=True)
class CompareCode(AgentRequest[CodeDifference]):
    first: str
    second: str


@dataclass(frozen=True)
class IsFetched(AgentRequest[bool]):
    key: str


@dataclass(frozen=True)
class Fetch(AgentRequest[None]):
    key: str
    inputs: BuildInputs


# Trials


class LayoutSpec(TypedDict):
    files: list[str]
    seed: int
    widest: int  # gap between two functions
    cycle: int  # a seed that four trials in a row share
    phase: int  # which of the four this is
    draws_addresses: bool


class ArmSpec(TypedDict):
    build: str  # a key
    slot: int
    padded: bool
    run: str
    params: dict[str, str]  # as variables
    settings: dict[str, str]  # the config's `env`
    variant: str  # arms of one build share a template only if this is equal too


class ScenarioSpec(TypedDict):
    name: str
    commands: dict[UntimedPhase, str]  # each arm has its own `run`; empty where the scenario has none
    has_a_server: bool
    folder: str | None  # where commands run, if not in the arm's own
    timeout: float
    reuse_template: bool
    resident: bool
    checkout: str  # the user's, which no run may use
    wanted: list[Observation]


class Watched(TypedDict):
    other: str | None  # the build whose differences are watched; with None, every function is
    functions: list[str]  # further ones, by their names in the source
    lines: dict[str, list[int]]  # by Python file


@dataclass(frozen=True)
class OpenTrial(AgentRequest[None]):
    arms: list[ArmSpec]
    layout: LayoutSpec  # of the arms that are padded
    scenario: ScenarioSpec
    cpus: list[int]
    env: dict[str, str]
    files: PlainFiles
    watched: list[str]  # artifacts of the first arm
    confined: bool = False  # other lanes are timing, so even the set-up keeps to `cpus`
    traced: bool = False
    trap_unlike: str | None = None  # a build: in the first arm, each function that differs from it crashes
    coverage: Watched | None = None  # it takes one arm, and `traced`


@dataclass(frozen=True)
class SwitchWorkload(AgentRequest[None]):
    """Give all arms these variables, and start a resident `run` anew. The servers of `setup` stay."""

    variables: dict[str, str]


class WarmedUp(TypedDict):
    run: CommandResult  # or the `prepare` or `check` that failed
    start_up: float  # the seconds of the arm's `setup`, and of this run
    lost_reader: bool  # a command of a pipeline was killed by SIGPIPE
    servers: bool
    own_words: list[str]  # the arm's folders and its port, which it may print


@dataclass(frozen=True)
class WarmUp(AgentRequest[WarmedUp]):
    arm: int


class Inspected(TypedDict):
    """The fields are those of `jobs.Inspection`."""

    stranger: str | None
    omitted: str | None
    missed_by_run: list[str]
    missed_by_build: list[str]
    crashed: list[str]
    failed: list[str]
    uses_threads: bool
    has_state: bool
    reads_seed: bool
    uses_changed_files: bool
    uses_changes: bool
    other_servers: list[str]
    surroundings: str
    unused_binaries: list[str]


class InspectedRun(TypedDict):
    run: CommandResult
    found: Inspected | None  # None if it could not be traced


@dataclass(frozen=True)
class Inspect(AgentRequest[InspectedRun]):
    """Run the one arm of a traced trial, and close the trial."""

    other: str  # the build at the other end
    absent: list[str]


@dataclass(frozen=True)
class WouldTrapsTell(AgentRequest[bool]):
    """Whether traps can show that nothing which differs between these builds is used."""

    first: str
    second: str


class RoundsDone(TypedDict):
    rounds: list[list[CommandResult]]
    seconds: float
    others: float  # CPU seconds that other processes took on the trial's cores
    cpu: float  # of all arms' servers and runs; zero unless the scenario has a server


@dataclass(frozen=True)
class RunRounds(AgentRequest[RoundsDone]):
    """It stops early at a timeout."""

    order: list[list[int]]
    together: bool
    pause: bool  # only the processes of the arm whose turn it is may run
    turns: int  # in each run of a resident scenario
    lines: list[str] | None = None  # by arm: from now on, in the place of its `run`
    in_a_row: bool = False  # each arm takes all turns of its run before the next arm's begin


@dataclass(frozen=True)
class StartHarnesses(AgentRequest[None]):
    """On all arms, with their turn drivers switched on."""

    lines: list[str]  # by arm
    timeout: float  # for the whole of a process, but for its turns


@dataclass(frozen=True)
class NextBenchmark(AgentRequest[Optional[str]]):
    """The reply is the name of the next one at which all harnesses wait, or None once they have ended."""


class TurnTaken(TypedDict):
    start: float
    seconds: float  # that the whole turn would have taken on a core of its own
    call: float  # the part of them in the benchmark's own function
    timed: float  # the part of those that the harness has timed
    cpu: float
    in_one_thread: float  # the share of the work that one thread did by itself
    printed: str  # each number that the harness gives, followed by its unit


@dataclass(frozen=True)
class TakeTurns(AgentRequest[List[List[TurnTaken]]]):
    """The reply has a row for each arm."""

    order: list[list[int]]
    iterations: int
    on_one_core: bool
    at_once: bool = False  # the arms of a round share the core
    keeps_its_thread: bool = False  # Go may not move the benchmark, which would look like work in several threads


@dataclass(frozen=True)
class CountOthersCpu(AgentRequest[float]):
    """A running count of the CPU seconds that other processes take on the trial's cores."""


@dataclass(frozen=True)
class SampleFunctions(AgentRequest[Dict[str, int]]):
    """How often each function was found running. The empty name stands for all that is not the project's."""

    arm: int
    seconds: float


@dataclass(frozen=True)
class CountLines(AgentRequest[Dict[str, Dict[str, int]]]):
    """How often each line of these Python files runs, in one run."""

    arm: int
    files: list[str]


class TrialClosed(TypedDict):
    affinity: list[int]
    idle_cpu: list[float]
    template_redrawn: bool
    opened_watched: bool
    memory: list[int]  # for each arm, the peak bytes of its servers


@dataclass(frozen=True)
class CloseTrial(AgentRequest[TrialClosed]):
    pass


# Coverage


class ChangedCode(TypedDict):
    """The fields are those of `coverage.ChangedCode`."""

    functions: list[tuple[str, str, str, list[str]]]
    unchanged: list[str]
    sources: list[str]


@dataclass(frozen=True)
class FindChangedCode(AgentRequest[ChangedCode]):
    own: str
    other: str


class Observed(TypedDict):
    """The fields are those of `coverage.Observed`."""

    entered: list[str]
    reached: list[str]
    instructions: list[str]
    branches: list[str]
    python: list[str]
    samples: dict[str, int]
    python_share: float
    runs: int


@dataclass(frozen=True)
class Observe(AgentRequest[Observed]):
    """Run the arm of a trial with `coverage` once, and again until these seconds are over."""

    seconds: float


class FilesUsed(TypedDict):
    """The fields are those of `coverage.FilesUsed`."""

    unwatched: list[str]
    imported: list[str]


@dataclass(frozen=True)
class CloseCoverage(AgentRequest[Optional[FilesUsed]]):
    """It closes the trial. The reply is None if some process could not be traced."""


# Profiles, of the two arms of an open trial

# A function, its file, a line in that, and whether it is the project's own.
PlainFrame = Tuple[str, str, int, bool]
# Each stack, from its outermost frame, and its number of samples.
Stacks = List[Tuple[List[PlainFrame], int]]


class ArmSampled(TypedDict):
    """The fields are those of `evidence.Samples`."""

    wall: list[float]
    cpu: list[float]
    user: float
    stacks: Stacks
    symbols: list[tuple[str, str, int]]
    faults: dict[str, float]


@dataclass(frozen=True)
class SampleRounds(AgentRequest[List[ArmSampled]]):
    seconds: float  # for each arm
    pause: bool
    with_perf: bool
    py_spy: str | None  # the blob of that program, if the stacks are to be Python's


@dataclass(frozen=True)
class CountEvents(AgentRequest[Tuple[int, List[str]]]):
    """The reply is a number of runs, and the text of `perf stat` for each arm."""

    seconds: float
    pause: bool


class ArmCounted(TypedDict):
    """The fields are those of `evidence.Counted`."""

    work: dict[str, dict[str, float]]
    calls: dict[str, dict[str, float]]
    dumps: list[str]


@dataclass(frozen=True)
class CountWork(AgentRequest[ArmCounted]):
    arm: int
    turns: int  # to average over; 1 unless the scenario is resident
    python: bool


class CodeOfFunction(TypedDict):
    """The fields are those of `evidence.Code`."""

    size: int
    listing: list[str]
    calls: list[str]
    inlines: list[str]
    inlined_into: list[str]
    vector_instructions: float


@dataclass(frozen=True)
class DescribeCode(AgentRequest[Dict[str, CodeOfFunction]]):
    """Of an arm whose work has just been counted."""

    arm: int
    functions: list[str]


REQUESTS: dict[str, type] = {kind.__name__: kind for kind in AgentRequest.__subclasses__()}
REFUSALS = {kind.__name__: kind for kind in Refusal.__subclasses__()}
