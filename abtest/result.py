"""What an experiment found. The JSON report is these values, field for field."""

from dataclasses import dataclass, field
from typing import Any, Literal

from abtest.explanation import Explanation
from abtest.hunk_ids import HunkId
from abtest.model import Effect, Exercised, Hunk, Metric, Notice, Origin, QueryPlans, labelled

Purpose = Literal["halve", "weigh", "confirm", "remainder"]


@dataclass(frozen=True)
class Step:
    number: int
    title: str
    step: Effect
    cumulative: Effect
    since: int  # `step` is against the tree after this patch; 0 is the base
    size: int | None = None  # bytes of native code and data
    alone: Effect | None = None
    note: str | None = None
    by_trial: list[float] = field(default_factory=list)  # the step's percent in each trial
    commit: str | None = None
    since_commit: str | None = None
    is_setting: bool = False  # there is no series, and `title` is what the rival has in the place of the base's


@dataclass(frozen=True)
class Rival:
    name: str
    effect: Effect  # against the base
    against_series: Effect  # for another setting: the series under it, against the series under the usual one
    size: int | None = None
    series_effect: Effect | None = None  # for another setting: the series against the base, both under it
    difference: Effect | None = None  # between that and the series' effect under the usual setting


@dataclass(frozen=True)
class MachineEffect:
    """On one kind of machine."""

    kind: str
    overall: Effect
    status: int | None = None  # of a scenario
    error: str | None = None


@dataclass(frozen=True)
class Finding:
    patch: int
    kind: Literal["single", "interaction", "inseparable"]
    hunks: list[Hunk]
    needs: list[Hunk]
    effect: Effect
    given: list[Hunk] = field(default_factory=list)
    patch_file: str | None = None
    needs_file: str | None = None
    caveats: list[Notice] = field(default_factory=list)
    commit: str | None = None  # of `patch`, or the one within it if it is a merge
    explanation: Explanation | None = None
    title: str = ""  # of that commit or patch
    merge: str | None = None  # the commit of `patch`, if `commit` is one that it brings
    machines: list[MachineEffect] = field(default_factory=list)


@dataclass(frozen=True)
class FileShare:
    file: str
    hunks: int
    effect: Effect


@dataclass(frozen=True)
class Remainder:
    """What a searched step still does without its findings."""

    patch: int
    effect: Effect
    suspects: list[Hunk] = field(default_factory=list)
    spread: list[FileShare] = field(default_factory=list)
    cancelling: list[Hunk] = field(default_factory=list)  # some of these take back what the others cost
    balanced: bool = True  # the findings and this remainder add up to the step


@dataclass(frozen=True)
class MovedWork:
    """`costs` only does what `saves` no longer does, so neither is to blame."""

    costs: list[Hunk]
    saves: list[Hunk]


@dataclass(frozen=True)
class LookInside:
    """What `--find hidden` has made of one step, besides its findings."""

    patch: int
    since: int
    would_see: float | None  # a further slowdown of so many percent, hidden by one saving; None if it did not get there
    chance: float  # of seeing that
    moved: list[MovedWork] = field(default_factory=list)
    suspects: list[Hunk] = field(default_factory=list)


@dataclass(frozen=True)
class Probe:
    """One measurement on the search's path."""

    purpose: Purpose
    count: int  # of hunks
    first: HunkId
    last: HunkId
    percent: float
    trials: int


@dataclass(frozen=True)
class Ruling:
    text: str
    verdict: Literal["confirmed", "overstated", "refuted", "inconclusive"]
    needed: float  # the interval must lie below this many percent


@dataclass(frozen=True)
class FunctionShare:
    name: str
    binary: str
    before: float  # percent of samples
    after: float


@dataclass(frozen=True)
class Counter:
    name: str
    before: float  # per run
    after: float


@dataclass(frozen=True)
class Profile:
    of: str
    functions: list[FunctionShare]
    samples: tuple[int, int]
    counters: list[Counter]
    missing_counters: list[str]
    explanation: Explanation | None = None


@dataclass(frozen=True)
class Layouts:
    varied: list[str]
    fixed: dict[str, str]  # binary -> why
    spread: float | None = None  # one build's standard deviation over layouts, in percent
    level: float | None = None  # padded builds' cost against their unpadded cost, in percent


@dataclass(frozen=True)
class Horizon:
    """How far the measuring has looked."""

    longest: int  # runs or turns in a row, of one arm
    unit: Literal["run", "turn"]
    seeds: int
    cores: int
    start_up: tuple[float, float] | None = None  # the seconds of `setup` and the first run, before and after


@dataclass(frozen=True)
class ScenarioResult:
    name: str
    metric: Metric
    overall: Effect
    status: int
    patches: list[Step] = field(default_factory=list)
    rivals: list[Rival] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    remainders: list[Remainder] = field(default_factory=list)
    series_without: str | None = None
    claim: Ruling | None = None
    profile: Profile | None = None
    layouts: Layouts | None = None
    base_size: int | None = None
    method: Literal["alternating", "together"] = "alternating"
    cpus: list[int] = field(default_factory=list)
    affinity: list[int] = field(default_factory=list)
    error: str | None = None
    untestable: bool = False  # the error is the series', not the base's or abtest's
    path: list[Probe] = field(default_factory=list)
    ends: list[str] = field(default_factory=list)  # the digests of the base and of the whole series
    explanation: Explanation | None = None  # of the series, where there is no finding
    hidden: list[LookInside] = field(default_factory=list)
    params: dict[str, str] = field(default_factory=dict)  # its values in a sweep
    machines: list[MachineEffect] = field(default_factory=list)  # `status` is the worst of theirs
    machine: str | None = None  # the kind of which all else here speaks
    lanes: int = 1  # on one host, at most
    horizon: Horizon | None = None
    gaps: list[Notice] = field(default_factory=list)  # what could not be measured; each rules out a pass
    exercised: Exercised | None = None
    plan: QueryPlans | None = None
    origin: Origin | None = None  # this and the next two are a review's
    repeat: str | None = None  # a command that measures it again
    file: str | None = None  # where it is written out
    recovered: float | None = None  # in a recheck: the share of the slowdown that is gone, from 0 to 1
    recovered_range: tuple[float, float] | None = None

    @property
    def label(self) -> str:
        return labelled(self.name, self.params)

    @property
    def is_left_out(self) -> bool:
        """It is a benchmark that was not timed, since it runs none of the changed code."""
        return (
            self.overall.basis == "unmeasured"
            and not self.patches
            and bool(self.exercised and self.exercised.is_nothing)
            and not self.error
        )

    def step_with(self, patch: int) -> Step:
        """The one that was measured."""
        return next(step for step in self.patches if step.since < patch <= step.number and not step.note)


@dataclass(frozen=True)
class GeometricMean:
    """Of each benchmark's first metric."""

    effect: Effect
    count: int


@dataclass(frozen=True)
class Conditions:
    base: str
    series: str
    on: list[str]
    runner: str
    image: str | None
    image_id: str | None
    engine: str | None
    tools: dict[str, str]
    packages: dict[str, str]
    host: dict[str, Any]
    threshold: float
    seed: int
    repeat: str
    tools_used: list[str] | None = None  # of `tools`


@dataclass(frozen=True)
class Cost:
    builds: int
    trials: int
    runs: int
    seconds: float
    compiled: int = 0  # builds that were not in the cache
    build_seconds: float = 0
    repeated: int = 0  # further builds of those variants, to see or to average out how two builds of one tree differ


@dataclass(frozen=True)
class Difference:
    name: str
    original: str
    here: str


@dataclass(frozen=True)
class Replay:
    """The experiment that this one repeats."""

    id: str
    scenarios: list[ScenarioResult]
    differences: list[Difference]


@dataclass(frozen=True)
class Reviewed:
    """How far a review has looked."""

    considered: int  # workloads
    reaching: int  # those of them that were seen to run changed code, and can be timed
    unknown: list[HunkId]  # it cannot be told whether any workload runs these
    unmeasured: list[HunkId]  # some workload runs these, but none that was measured


@dataclass(frozen=True)
class Result:
    id: str
    command: str
    status: int  # the exit status: one of abtest.status.Status
    warnings: list[Notice]
    conditions: Conditions
    cost: Cost
    scenarios: list[ScenarioResult]
    variants: dict[str, str] = field(default_factory=dict)  # what each build's digest stands for
    replay: Replay | None = None
    format: int = 1
    geometric_mean: GeometricMean | None = None
    changed_code: list[Hunk] = field(default_factory=list)  # the hunks that `exercised` can name, without their text
    uncovered: list[HunkId] | None = None  # of a review: the hunks of code that no workload ran
    review: Reviewed | None = None


@dataclass(frozen=True)
class ListedPatch:
    number: int
    title: str
    tree: str
    hunks: list[Hunk]


@dataclass(frozen=True)
class Listing:
    """What `abtest hunks` shows."""

    base: str
    patches: list[ListedPatch]
    warnings: list[Notice]
    format: int = 1


@dataclass(frozen=True)
class Check:
    """One line of `abtest doctor`."""

    name: str
    ok: bool
    state: str
    fix: str = ""


@dataclass(frozen=True)
class Diagnosis:
    checks: list[Check]
    against_itself: Effect
    resolves_in_a_minute: float  # percent
    format: int = 1
