"""Frozen values that pass between the rooms of the package."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from abtest.hunk_ids import HunkId

Progress = Callable[[str], None]
Verdict = Literal["slower", "faster", "same", "not-slower", "inconclusive"]
Subset = frozenset[HunkId]
Span = tuple[int, int]  # the number of patches applied before a step, and after it
Direction = Literal["lower", "higher"]
Origin = Literal["config", "bundled", "test", "derived"]
Harness = Literal[
    "google-benchmark",
    "pytest-benchmark",
    "go",
    "pgbench",
    "criterion",
    "libtest",
    "asv",
    "pyperf",
    "jmh",
    "hyperfine",
    "catch2",
    "wrk",
    "oha",
    "redis-benchmark",
    "memtier",
    "sysbench",
    "fio",
]

# An interval without bounds still has to be two JSON numbers.
NO_LOW, NO_HIGH = -100.0, 1e9
_IN_THE_BACKGROUND = re.compile(r"(?<![&<>])&(?![&>])")
_OF_MEMORY = re.compile(r"(?i)(([kmgt]i?)?(b|bytes?)|allocs)( ?/ ?(op|iter))?")


@dataclass(frozen=True)
class Notice:
    """A warning. `code` is one of those in docs/reports.md."""

    code: str
    text: str


@dataclass(frozen=True)
class Hunk:
    """One unit of a patch: a hunk of `git diff -U3`, or a change to a file as a whole."""

    id: HunkId
    file: str
    function: str | None
    line: int
    diff: str
    kind: Literal["text", "new", "deleted", "renamed", "mode", "binary"] = "text"
    marked: tuple[int, ...] = ()  # in a finding: the lines of `diff`, from 0, that carry the effect


@dataclass(frozen=True)
class Patch:
    number: int
    title: str
    tree: str  # the git tree after it
    commit: str | None = None  # if it is one
    is_merge: bool = False


@dataclass(frozen=True)
class Setting:
    """The one thing in which a rival differs from the base, where that is not its source."""

    kind: Literal["env", "set", "image", "build", "run"]  # as in the option, such as --vs-env
    value: str
    name: str = ""  # of the variable or the parameter

    @property
    def label(self) -> str:
        return f"{self.name}={self.value}" if self.name else f"{self.kind}: {self.value}"

    @property
    def is_of_the_recipe(self) -> bool:
        return self.kind in ("env", "image", "build")


@dataclass(frozen=True)
class Relations:
    """What is known or guessed about how hunks depend on each other."""

    required: dict[HunkId, Subset] = field(default_factory=dict)  # the text cannot be spliced without these
    guessed: dict[HunkId, Subset] = field(default_factory=dict)  # from identifiers; may be wrong
    mentions: dict[HunkId, frozenset[str]] = field(default_factory=dict)  # identifiers in changed lines
    moved_from: dict[HunkId, Subset] = field(default_factory=dict)  # these hunks remove code that the key adds
    inert: Subset = frozenset()  # probably documentation or tests


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str
    better: Direction = "lower"
    regex: str | None = None
    format: Harness | None = None  # with no unit yet, it stands for all of that harness's, or for the one named
    assumed: bool = False  # neither the config nor a known unit says which way is better
    exact: bool | None = None  # a count, not a rounded number; None leaves that to the way it is printed
    source: str = ""  # the Go package or the program that it comes from, then its name there
    counts_work: bool = False  # such as instructions or allocations, which the machine's noise does not move
    benchmark: str = ""  # the name by which its harness can be asked for it
    is_count: bool = False  # of anything but time, so that a timeout says nothing of it
    by_a_word: bool = False  # its direction comes from a word in the config, and a printed unit overrules that
    percentile: float | None = None  # of the latencies of all requests in a trial

    @property
    def printed(self) -> bool:
        return bool(self.regex or self.format or self.percentile)

    @property
    def is_memory(self) -> bool:
        return bool(_OF_MEMORY.fullmatch(self.unit))


WALL = Metric("wall", "s")
CPU = Metric("cpu", "s")
QUEUED = "wait for the core"  # a table of a trial whose wall times are net of it
_INSTRUCTIONS = Metric("instructions", "instructions", counts_work=True)
BUILT_IN_METRICS = {metric.name: metric for metric in (WALL, CPU, Metric("rss", "bytes"), _INSTRUCTIONS)}
PERCENTILES = {f"p{rank}": Metric(f"p{rank}", "ms", percentile=rank) for rank in (50, 99, 99.9)}


# How long a harness is asked to run a benchmark: about 20 ms, about ten times that, or as it would by itself.
SHORT, LONGER, OWN_LENGTH = range(3)
# Or about 2 ms, where its number does not count. Only harnesses with a turn driver tell that from SHORT.
BRIEF = -1


@dataclass(frozen=True)
class Turn:
    """What one benchmark runs, each time that an arm's harness has its turn."""

    iterations: int
    seconds: float  # with its untimed set-up
    on_one_core: bool = True  # it does its work in one thread, so further cores would only add noise
    at_once: bool = False  # all arms take it at the same time, on that core


@dataclass(frozen=True)
class Asking:
    """How a harness takes abtest's options."""

    way: int  # which of its `ways_to_ask` works
    group: int = 0  # benchmarks for one process, whose start they share; 0 if it always runs all
    seconds: float = 0  # that one benchmark takes
    first_looks: dict[str, float] = field(
        default_factory=dict
    )  # by metric: the log ratio of the two runs that listed it
    lengths: dict[str, int] = field(default_factory=dict)  # by benchmark, where the short run gives another number
    usual_length: int = SHORT  # of the others. It is BRIEF until the scenario is ready to be measured
    shared_names: tuple[str, ...] = ()  # by each of these, several benchmarks are asked for
    turns: dict[str, Turn] = field(default_factory=dict)  # by benchmark, where turns give what a long run does


@dataclass(frozen=True)
class Traits:
    """What a traced run at each end of the series has shown of a scenario."""

    is_traced: bool | None = None  # None until that has been tried
    uses_threads: bool = False  # and may have more cores
    has_state: bool = False  # a later run may cost something else than the first
    reads_seed: bool = False
    uses_changes: bool = True  # it opens a file that differs between the ends
    surroundings: str = ""  # a digest of the variables and of the outside files that it used
    unused_binaries: tuple[str, ...] = ()  # they differ between the ends, but it opens none, so none is relinked


@dataclass(frozen=True)
class Exercised:
    """Which of the series' hunks of code a scenario runs."""

    ran: list[HunkId]
    not_run: list[HunkId]
    unknown: list[HunkId]
    share: float | None  # of a run's time that is spent in changed functions, from 0 to 1

    @property
    def is_nothing(self) -> bool:
        return bool(self.not_run) and not (self.ran or self.unknown)


@dataclass(frozen=True)
class QueryPlans:
    """What a scenario's `plan` prints at the two ends of the series, where that differs."""

    before: str
    after: str


@dataclass(frozen=True)
class WorkloadFile:
    """A workload, written out so that it can be read, run and attached."""

    name: str
    text: str


@dataclass(frozen=True)
class Scenario:
    name: str
    run: str
    metrics: tuple[Metric, ...] = (WALL,)
    template: str | None = None
    setup: str | None = None
    prepare: str | None = None
    check: str | None = None
    teardown: str | None = None
    timeout: float = 60
    cores: int = 1
    params: dict[str, str] = field(default_factory=dict)
    reuse_template: bool = False
    compare_output: bool = True
    resident: bool = False  # `run` stays, and takes a turn of work for each line that it reads
    unjudged: tuple[Metric, ...] = ()  # a harness's benchmarks that the whole series gives no number for
    asking: Asking | None = None  # with None, `run` is run as it is written
    swept: dict[str, str] = field(default_factory=dict)  # those of `params` that tell it from the rest of its sweep
    may_get_more_cores: bool = False  # `cores` was not given
    traits: Traits = Traits()
    gaps: tuple[Notice, ...] = ()  # what it cannot measure, each of which rules out a pass
    plan: str | None = None  # a command that prints how the program means to do the work
    plans: QueryPlans | None = None
    exercised: Exercised | None = None
    workloads: str | None = None  # a command that lists the workloads which this scenario can run, by its `params`
    family: str | None = None  # of such a workload: that scenario's name
    origin: Origin | None = None  # in a review
    file: WorkloadFile | None = None
    ready: str | None = None  # a command that succeeds once the server of `setup` is up
    waits: str | None = None  # a command that does the work for a while, and prints what the program waited for
    rival_runs: dict[str, str] = field(default_factory=dict)  # by each --vs-run as it was typed
    folder: str | None = None  # the user's, where its commands run if there is no project
    metrics_as_given: tuple[Metric, ...] = ()  # of a harness, before its benchmarks were listed

    @property
    def has_a_server(self) -> bool:
        """`setup` starts one that abtest waits for, and `run` is its client."""
        setup = self.setup or ""
        return bool(self.ready) or "ABTEST_PORT" in setup + (self.run if _IN_THE_BACKGROUND.search(setup) else "")

    def under(self, setting: Setting | None) -> "Scenario":
        if setting and setting.kind == "set":
            return replace(self, params={**self.params, setting.name: setting.value})
        if setting and setting.kind == "run":
            return replace(self, run=self.rival_runs.get(setting.value, self.run))
        return self

    def running(self, command: str) -> "Scenario":
        """With this in the place of `run`, whatever the build."""
        return replace(self, run=command, resident=False, asking=None, rival_runs={})

    @property
    def stage(self) -> str:
        """The workloads of one family have their cores and their template in common, under this name."""
        return self.family or self.name

    @property
    def is_selective(self) -> bool:
        """Some of its metrics can be measured without the others."""
        return self.asking is not None and self.asking.group > 0

    @property
    def takes_turns(self) -> bool:
        """It is a harness, and all its benchmarks can."""
        return self.asking is not None and all(metric.benchmark in self.asking.turns for metric in self.metrics)

    def turn_of(self, metric: Metric) -> Turn:
        assert self.asking is not None
        return self.asking.turns[metric.benchmark]

    def at_length(self, length: int) -> "Scenario":
        """With a harness that runs all its benchmarks so long."""
        return replace(self, asking=self.asking and replace(self.asking, lengths={}, usual_length=length))

    def only(self, metrics: Iterable[Metric]) -> "Scenario":
        """With no more than has to run for these."""
        benchmarks = {metric.benchmark for metric in metrics}
        if not (benchmarks and self.is_selective):
            return self
        return replace(self, metrics=tuple(metric for metric in self.metrics if metric.benchmark in benchmarks))


@dataclass(frozen=True)
class Recipe:
    """How a tree becomes artifacts, and where."""

    image: str | None = None  # None: the local runner
    build: str | None = None
    artifacts: tuple[str, ...] = ()
    incremental: bool = False
    fetch: str | None = None
    locks: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    shm: str = "1g"
    memory: str = "8g"
    layouts: bool = True
    is_native: bool = False  # its flags depend on the processor that builds
    fetches_anew: bool = False  # the variants have different lock files, so none may use an earlier experiment's fetch

    def under(self, setting: Setting | None) -> "Recipe":
        if setting is None or not setting.is_of_the_recipe:
            return self
        if setting.kind == "env":
            return replace(self, env={**self.env, setting.name: setting.value})
        if setting.kind == "image":
            return replace(self, image=setting.value)
        return replace(self, build=setting.value, incremental=False)  # the promise was the other build's


@dataclass(frozen=True)
class Binary:
    """A native program or shared library among the artifacts."""

    content: str
    size: int
    functions: int = 0  # those that a layout can move apart
    fixed: str | None = None  # why its layout cannot vary


@dataclass(frozen=True)
class Build:
    key: str
    digest: str  # equal for identical artifacts that are run alike
    binaries: dict[str, Binary] = field(default_factory=dict)
    setting: Setting | None = None
    # It needs no twin: it is a clean build that has had one with the same artifacts, or was built on top of such a one.
    repeats: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Arm:
    build: Build
    layout: int | None = None  # the padding's seed; None is the build as it was linked


@dataclass(frozen=True)
class Trial:
    """Raw samples. Each table has one row per arm and one column per round, but a percentile has only one column."""

    scenario: str
    seed: int
    builds: tuple[str, ...]  # digests
    layouts: tuple[int | None, ...]
    values: dict[str, list[list[float]]]  # by metric; `wall` and `cpu` always
    seconds: float
    overhead: float  # the part of `seconds` outside the rounds
    starts: list[list[float]] = field(default_factory=list)
    together: bool = False  # the arms shared one core
    timed_out: tuple[int, ...] = ()  # these arms have empty rows
    timeout: float = 0
    failures: tuple[int, ...] = ()  # per arm; a round with a failed run is left out
    threads: int = 1  # runnable at once, in warm-up
    servers: bool = False
    foreign_load: float = 0  # the share of the cores that other processes took
    affinity: tuple[int, ...] = ()  # every core that an arm's thread was allowed, read back
    units: dict[str, str] = field(default_factory=dict)  # by printed metric: the unit that `values` are in
    resolutions: dict[str, list[float]] = field(default_factory=dict)  # by metric and arm: the last digit's worth
    outputs: list[list[str | None]] = field(default_factory=list)  # per arm: digests of stdout and stderr, less metrics
    idle_cpu: tuple[float, ...] = ()  # per arm: the CPU seconds that it used between its runs
    paused: bool = False  # each arm was stopped between its runs
    template_redrawn: bool = False
    rebuilt: bool = False  # each arm had a build of its own
    turns: int = 0  # of a resident scenario: in each run, whose values are their averages
    host: str = ""  # the machine that ran it
    machine: str = ""  # the kind of that, in a cluster
    cpus: tuple[int, ...] = ()  # those of its lane
    is_long: bool = False  # only the mean of its later half counts
    memory: tuple[int, ...] = ()  # per arm: the peak bytes of its servers
    start_up: tuple[float, ...] = ()  # per arm: the seconds of its `setup` and its first run
    first_values: dict[str, list[float]] = field(default_factory=dict)  # by metric and arm: of that run
    iterations: dict[str, int] = field(default_factory=dict)  # by metric: in each run, if that is a harness's turn
    failed_work: tuple[int, ...] = ()  # per arm: the requests or transactions that its runs reported as failed
    requests: tuple[int, ...] = ()  # per arm: how many a load tool has sent, or the percentiles rest on
    latencies: tuple[str, ...] = ()  # per arm: the histogram of those, in HdrHistogram's encoding
    busy: tuple[float, ...] = ()  # the shares of the runs' time for which the clients and the servers were at work


@dataclass(frozen=True)
class Effect:
    """A change in cost, in percent. Positive is worse, whichever way the metric points."""

    verdict: Verdict
    percent: float
    low: float
    high: float
    confidence: float
    before: float | None = None  # in the metric's unit
    after: float | None = None
    trials: int = 0
    runs: int = 0  # per arm
    basis: Literal["typical", "means", "timeout", "identical", "unmeasured"] = "typical"
    tail_checked: bool = True  # enough runs, and no hint of rare slow ones that the interval leaves out
    as_built: "Effect | None" = None  # of the unpadded builds, when this one is across layouts
    placement: bool = False  # only the unpadded builds differ
    more_seconds: float | None = None  # about how much more measuring would settle it
    more_seconds_range: tuple[float, float | None] | None = None  # the second is None if it may take any time
    typical: "Effect | None" = None  # with `mean`: both, where they are shown to differ
    mean: "Effect | None" = None
    seconds: float = 0  # that one arm's runs took
    failures: tuple[int, int] = (0, 0)  # failed runs before and after, which are not among `runs`
    rounding: float = 0  # the interval is this many points wider each way, since the metric is printed rounded
    accident: float = 0  # and this many, since two builds of one tree differ
    from_zero: bool = False  # a side counted zero, so one is added to both before they are divided
    exact: bool = False  # of a count that came out the same in every run, so that two trials settle it
    few_seeds: bool = False  # the scenario reads its seed, and has had too few for a pass
    iterations: int = 0  # per arm, in those runs that were a harness's turns or a load of requests

    @property
    def repetitions(self) -> int:
        """How often the work was done by each arm, and so had the chance to be slow."""
        return max(self.runs, self.iterations)

    @property
    def bounded(self) -> bool:
        return self.basis in ("typical", "means") and self.high < NO_HIGH


@dataclass(frozen=True)
class Clues:
    """Where the two ends of a step differ, and where they spend their time. They only order a search."""

    changed: dict[str, str] = field(default_factory=dict)  # functions whose machine code differs, with their objects
    unchanged: list[str] = field(default_factory=list)  # the other functions of those objects
    samples: dict[str, tuple[int, int]] = field(default_factory=dict)  # by function, before and after
    lines: dict[str, dict[str, int]] = field(default_factory=dict)  # by Python file and line: how often it ran, after
    seconds: float = 0


IDENTICAL = Effect("same", 0.0, 0.0, 0.0, 1.0, basis="identical")
UNMEASURED = Effect("inconclusive", 0.0, NO_LOW, NO_HIGH, 0.95, basis="unmeasured")


def labelled(scenario: str, swept: dict[str, str]) -> str:
    """The name of one scenario of a sweep."""
    return " ".join([scenario, *(f"{name}={value}" for name, value in swept.items())])
