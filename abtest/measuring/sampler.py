"""Turn the pairs that want a trial into a trial job, and hand its runs back to them."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from abtest.errors import Untestable
from abtest.execution.executor import run
from abtest.execution.jobs import CluesJob, Failure, TrialJob, Unmovable
from abtest.harnesses import units
from abtest.measuring.budget import Budget
from abtest.measuring.context import Context
from abtest.measuring.layouts import widest_gap
from abtest.measuring.tally import Side, Tally
from abtest.model import CPU, Arm, Build, Clues, Metric, Scenario, Trial
from abtest.stats import diagnostics
from abtest.stats.rounds import Pace

# Sharing a core has been measured against running in turn for no more arms than this.
MOST_TOGETHER = 4
# In so many trials in a row, each function starts once at each offset within a cache line.
_CYCLE = 4

# Where a trial stands in the experiment, such as ("steps", 3). Its seed follows from that alone.
Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Manner:
    """How a trial is to be run."""

    patient: bool = False  # a timeout is a slow result, not a failure
    share: float = 1.0  # of the budget that may be used
    number: int = 0  # among the trials of its measurement
    sought: float = 0  # the size of the effect as a log ratio, where a search knows it
    fresh_builds: bool = False
    metrics: tuple[Metric, ...] = ()  # those that are wanted, if not all are
    share_of_time: float = 1.0  # of what one trial may take. With 0 it has the fewest rounds
    as_built: bool = True  # the unpadded builds may join it


class Sampler:
    """Of one scenario. It learns from each trial how the next must be run."""

    def __init__(self, context: Context, scenario: Scenario, budget: Budget) -> None:
        self._executor = context.executor
        self._builds = context.builds
        self._layouts = context.layouts
        self._seed = context.plan.seed
        self._pace = Pace(context.plan.threshold)
        self._budget = budget
        self._clues: dict[tuple[str, str, str], Clues] = {}
        self.cpus = context.cpus[scenario.name]
        self.scenario = scenario
        self.together = context.plan.together and scenario.metrics == (CPU,)
        self.pause_idle = False
        self.fresh_builds = False
        self.trials: list[Trial] = []  # those whose runs were used
        self.all_trials: list[Trial] = []  # with try-outs, and those that had to be repeated

    def build_anew_for_each_trial(self) -> None:
        self.fresh_builds = True

    def sample(self, place: Place, wanted: Sequence[Tally], manner: Manner, others: Iterable[Tally] = ()) -> None:
        """One trial with the sides of `wanted`. Those of `others` whose sides are in it gain by it too."""
        sides = list(dict.fromkeys(side for tally in wanted for side in tally.sides))
        seconds, trial = self._budget.left(manner.share), None
        while trial is None:
            trial = self._attempt(self._job(place, sides, manner, seconds))
            place = (*place, "again")
        self._hand_out(trial, sides, [*wanted, *others])
        padded = [tally for tally in wanted if tally.sides[0].padded]
        self._pace.learn(trial, [comparison for tally in padded for comparison in tally.measured_in(trial)])

    def adopt(self, trial: Trial, builds: Sequence[Build], tallies: Iterable[Tally]) -> None:
        """One of an earlier experiment. Only the first arm of each build counts, and not an unpadded one beside it."""
        if trial.scenario != self.scenario.name or (trial.together and diagnostics.distorted_by_sharing(trial)):
            return
        known = {build.digest: build for build in builds}
        sides: list[Side] = []
        for digest, layout in zip(trial.builds, trial.layouts, strict=True):
            side = Side(
                digest, known.get(digest, Build("", digest)), padded=layout is not None or not any(trial.layouts)
            )
            sides.append(replace(side, copy=len(sides)) if side in sides else side)
        self._layouts.note_trial([known[digest] for digest in trial.builds if digest in known])
        self._hand_out(trial, sides, tallies)

    def _hand_out(self, trial: Trial, sides: list[Side], tallies: Iterable[Tally]) -> None:
        if not any(earlier.units for earlier in self.trials):
            metrics = tuple(_as_printed(metric, trial.units.get(metric.name, "")) for metric in self.scenario.metrics)
            self.scenario = replace(self.scenario, metrics=metrics)
        self.trials.append(trial)
        for tally in dict.fromkeys(tallies):
            if all(side in sides for side in tally.sides):
                tally.add(trial, sides, self.scenario)

    def try_out(self, seed: int, build: Build, patient: bool, metrics: Sequence[Metric] = ()) -> Trial:
        """Raises Untestable unless it gets through set-up, a run and the check."""
        return self._run(TrialJob(self.scenario.only(metrics), (Arm(build),), self.cpus, seed, patient=patient))

    def clues(self, before: Build, after: Build, metric: Metric) -> Clues:
        """A search does without them if they cannot be had."""
        key, scenario = (before.digest, after.digest, metric.benchmark), self.scenario.only([metric])
        if key not in self._clues:
            found = run(self._executor, CluesJob(scenario, self.cpus, before, after, self.seed_of(("clues",))))
            self._budget.spend(found.seconds)
            self._clues[key] = Clues() if isinstance(found, Failure) else found
        return self._clues[key]

    def seed_of(self, place: Place) -> int:
        return random.Random(repr((self._seed, self.scenario.name, *place))).randrange(1, 2**31)

    def _attempt(self, job: TrialJob) -> Trial | None:
        """None if the trial shows that it must be run in another way."""
        try:
            trial = self._run(job)
        except Untestable:
            if not job.together:
                raise
            self.together = False
            return None
        distorted = trial.together and diagnostics.distorted_by_sharing(trial)
        if job.together and (distorted or not trial.together):
            self.together = False
        if not trial.paused and diagnostics.worked_while_idle(trial):
            self.pause_idle = True
            return None
        return None if distorted else trial

    def _job(self, place: Place, sides: list[Side], manner: Manner, seconds: float) -> TrialJob:
        seed = self.seed_of(place)
        varies = bool(self._layouts.varying([side.build for side in sides]))
        layout = self.seed_of((*place, "layout"))
        arms = [Arm(side.build, layout if side.padded and varies else None) for side in sides]
        cycle, phase = divmod(manner.number, _CYCLE)
        rebuilt = sides if self.fresh_builds or manner.fresh_builds else []
        return TrialJob(
            self.scenario.only(manner.metrics),
            tuple(arms),
            self.cpus,
            seed,
            rounds=self._pace.rule(len(arms), seconds * manner.share_of_time, manner.sought),
            seconds=seconds,
            cycle=(self.seed_of((place[0], "cycle", cycle)), phase),
            together=self.together and len(arms) <= MOST_TOGETHER,
            patient=manner.patient,
            pause_idle=self.pause_idle,
            rebuilds=tuple(self._builds.job_for_copy(side.build, seed) for side in rebuilt),
        )

    def _run(self, job: TrialJob) -> Trial:
        builds = [arm.build for arm in job.arms]
        while True:
            paths = self._layouts.varying(builds)
            result = run(self._executor, replace(job, padded=tuple(paths), widest=widest_gap(builds, paths)))
            if not isinstance(result, Unmovable):
                break
            self._layouts.note_unmovable(result.path, result.reason)
        self._budget.spend(result.seconds)
        if isinstance(result, Failure):
            raise result.error()
        self._layouts.note_trial(builds)
        self.all_trials.append(result)
        return result


def _as_printed(metric: Metric, printed_unit: str) -> Metric:
    """A regex's unit, and so its direction, may show only in the output."""
    unit = units.parse(printed_unit)
    if metric.regex and (unit.better or unit.scale != 1):
        metric = replace(metric, unit=metric.unit or printed_unit)
    if metric.regex and unit.better and metric.assumed:
        metric = replace(metric, better=unit.better, assumed=False)
    return metric
