"""Jobs and their results.

A job is a frozen description of some work, and names the type of its result. Both are plain data, so that they can
be sent to another process.
"""

from dataclasses import astuple, dataclass, field
from typing import Any, Generic, TypeVar

from abtest.coverage import ChangedCode, FilesUsed, Observed, Watched
from abtest.errors import TimedOut, Untestable
from abtest.evidence import Evidence
from abtest.harnesses.reading import Reading
from abtest.model import Arm, Build, Clues, Effect, Harness, Metric, Scenario, Setting, Trial, Turn
from abtest.stats.rounds import RoundsRule

JobResult = TypeVar("JobResult")
_OUTPUT_KEPT = 100_000  # characters of a failure's


class Job(Generic[JobResult]):
    pass


@dataclass(frozen=True)
class Failure:
    """A variant does not build or run."""

    phase: str
    problem: str
    output: str
    build: str = ""
    log: str = ""
    seconds: float = 0
    timed_out: bool = False

    @classmethod
    def of(cls, error: Untestable, seconds: float = 0) -> "Failure":
        output, timed_out = error.output[-_OUTPUT_KEPT:], isinstance(error, TimedOut)
        return cls(error.phase, error.problem, output, error.build, error.log, seconds, timed_out)

    def error(self) -> Untestable:
        kind = TimedOut if self.timed_out else Untestable
        return kind(self.phase, self.problem, self.output, build=self.build, log=self.log)


@dataclass(frozen=True)
class Site:
    """The machine and the tools that an executor works with."""

    runner: str
    image: str | None
    image_id: str | None
    engine: str | None
    tools: dict[str, str]
    packages: dict[str, str]
    present: list[str]  # of the tools for profiles
    host: dict[str, Any]
    idleness: list[tuple[int, float]]  # of each core
    lanes: tuple[tuple[int, ...], ...] = ()  # the cores of each, if the executor chooses them


@dataclass(frozen=True)
class SiteJob(Job[Site]):
    watch_seconds: float  # for idle cores


@dataclass(frozen=True)
class Width:
    lanes: int  # that are at hand now, on all hosts


@dataclass(frozen=True)
class WidthJob(Job[Width]):
    """Workers come and go. The answer is kept, so that a resumed experiment asks for the same trials."""

    scenario: str
    number: int


@dataclass(frozen=True)
class Built:
    build: Build
    compiled: bool = False  # else it was in the cache
    seconds: float = 0


@dataclass(frozen=True)
class BuildJob(Job[Built | Failure]):
    tree: str
    label: str
    copy: int = 0  # each copy of a tree is a clean build of its own
    attempt: int = 0  # a build can fail by chance, and another attempt is another job
    retry_on_resume: bool = False
    setting: Setting | None = None

    @property
    def product(self) -> tuple[str | int, ...]:
        """Equal for the jobs that give one build."""
        return self.tree, self.copy, *(astuple(self.setting) if self.setting else ())


@dataclass(frozen=True)
class StartingPointJob(BuildJob):
    """The next incremental build starts from this one, whatever has been built since it was stored."""


@dataclass(frozen=True)
class Unmovable:
    """A binary's layout cannot vary, so the trial did not run."""

    path: str
    reason: str


@dataclass(frozen=True)
class TrialJob(Job[Trial | Failure | Unmovable]):
    scenario: Scenario
    arms: tuple[Arm, ...]
    cpus: tuple[int, ...]
    seed: int
    rounds: RoundsRule | None = None  # with None, it ends after the warm-up
    seconds: float = 0  # after which no further batch of rounds begins
    padded: tuple[str, ...] = ()  # the binaries that a layout relinks
    cycle: tuple[int, int] = (0, 0)  # the seed of a cycle of layouts, and this trial's place in it
    together: bool = False  # if the program turns out to be single-threaded
    patient: bool = False  # a timeout is a slow result, not a failure
    pause_idle: bool = False  # stop each arm's processes while another runs
    in_detail: bool = False  # instructions are counted for each address, with simulated misses
    rebuilds: tuple[BuildJob, ...] = ()  # one for each arm, whose build it replaces
    alone: bool = False  # the host's other lanes stand still meanwhile
    long_seconds: float = 0  # it is a long trial, in which one arm's runs may take so long


@dataclass(frozen=True)
class TwinDifference:
    used: bool


@dataclass(frozen=True)
class TwinJob(Job[TwinDifference | Failure]):
    """Do two builds of one tree differ in a file that the scenario opens?"""

    scenario: Scenario
    cpus: tuple[int, ...]
    first: Build
    second: Build


@dataclass(frozen=True)
class Inspection:
    """What one traced run has shown. The defaults stand for a run that could not be traced."""

    is_traced: bool = False
    units: dict[str, str] = field(default_factory=dict)  # by printed metric; it needs no trace
    stranger: str | None = None  # a copy of a changed file, outside the arm, that it used
    omitted: str | None = None  # a changed file that it looked for, and that `artifacts` leaves out
    missed_by_run: list[str] = field(default_factory=list)  # of the files that the checkout lacks
    missed_by_build: list[str] = field(default_factory=list)
    crashed: list[str] = field(default_factory=list)  # processes, though the run as a whole succeeded
    failed: list[str] = field(default_factory=list)  # likewise, of the arm's own programs
    uses_threads: bool = False
    has_state: bool = True  # it has servers or leaves files, so a later run may cost something else
    reads_seed: bool = False
    uses_changed_files: bool = False  # other than binaries
    uses_changes: bool = True  # binaries too
    other_servers: list[str] = field(default_factory=list)  # that it connects to, and has not started
    surroundings: str = ""  # a digest of the variables and of the outside files that it used
    unused_binaries: list[str] = field(default_factory=list)  # of those that differ between the ends


@dataclass(frozen=True)
class InspectionJob(Job[Inspection | Failure]):
    scenario: Scenario
    cpus: tuple[int, ...]
    build: Build
    other: Build  # at the other end
    with_traps: bool = False  # each function that differs between the two crashes when it is called


@dataclass(frozen=True)
class Benchmarks:
    by_source: dict[str, Reading] = field(default_factory=dict)
    seconds: float = 0  # of the run
    printed: str = ""  # where no harness was named


@dataclass(frozen=True)
class DiscoveryJob(Job[Benchmarks | Failure]):
    """Which benchmarks does this build's harness have?"""

    scenario: Scenario
    cpus: tuple[int, ...]
    build: Build
    harness: Harness | None


@dataclass(frozen=True)
class Turns:
    by_benchmark: dict[str, Turn]


@dataclass(frozen=True)
class TurnsJob(Job[Turns | Failure]):
    """Which benchmarks can be measured in short turns, and how short may those be?"""

    scenario: Scenario
    cpus: tuple[int, ...]
    before: Build
    after: Build
    together: bool = True  # the arms may share a core


@dataclass(frozen=True)
class Coverage:
    changed: ChangedCode
    observed: list[Observed | Failure]  # by workload
    used: FilesUsed | None  # None if some process could not be traced


@dataclass(frozen=True)
class CoverageJob(Job[Coverage | Failure]):
    """Which of the code that differs from `other` does each workload run? With no `other`, which functions at all?"""

    scenario: Scenario
    cpus: tuple[int, ...]
    build: Build
    other: Build | None
    watched: Watched
    workloads: tuple[dict[str, str], ...]  # each has values for the scenario's parameters. They share one set-up
    seconds: float = 0  # for which each is repeated


@dataclass(frozen=True)
class FirstLook:
    size: float  # the log ratio of the two builds' costs
    error: float  # its standard error, within one layout
    seconds: float  # of one run


@dataclass(frozen=True)
class FirstLooks:
    by_workload: list[FirstLook | Failure]


@dataclass(frozen=True)
class FirstLookJob(Job[FirstLooks | Failure]):
    """Time each workload briefly on two builds, to choose among them. No verdict rests on it."""

    scenario: Scenario
    cpus: tuple[int, ...]
    before: Build
    after: Build
    workloads: tuple[dict[str, str], ...]


@dataclass(frozen=True)
class CluesJob(Job[Clues | Failure]):
    scenario: Scenario
    cpus: tuple[int, ...]
    before: Build
    after: Build
    seed: int


@dataclass(frozen=True)
class ProfileJob(Job[Evidence | Failure]):
    """Why do these two builds differ by `effect`?"""

    scenario: Scenario
    cpus: tuple[int, ...]
    trees: tuple[str, str]
    builds: tuple[Build, Build]
    seed: int
    subject: str
    metric: Metric
    effect: Effect
    padded: tuple[str, ...] = ()
    pause_idle: bool = False
    seconds: float = 120  # about the longest that it may take, builds apart
