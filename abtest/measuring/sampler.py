"""Turn the pairs that want a trial into a trial job, and hand its runs back to them."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from abtest.errors import Untestable
from abtest.execution.executor import run
from abtest.execution.jobs import CluesJob, Failure, TrialJob, Unmovable
from abtest.harnesses import directions, regex, units
from abtest.measuring.budget import Budget
from abtest.measuring.context import Context
from abtest.measuring.layouts import widest_gap
from abtest.measuring.pipeline import Flight, Pipeline
from abtest.measuring.tally import Side, Tally
from abtest.model import CPU, Arm, Build, Clues, Metric, Scenario, Trial
from abtest.stats import diagnostics, horizon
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
    measurement: Place = ()  # where there are lanes, further trials of this one are begun ahead
    alone: bool = False
    is_long: bool = False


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
        self._has_seen_units = False
        self._is_parallel = context.plan.is_parallel
        self._trying: dict[tuple[int, str, tuple[Metric, ...]], Flight] = {}
        self.pipeline = Pipeline(context.executor, scenario.name, self._is_parallel)
        self.cpus = context.cpus_of(scenario)
        self.scenario = scenario
        self.together = context.plan.together and scenario.metrics == (CPU,)
        self.pause_idle = False
        self.fresh_builds = False
        self.long_trials = False
        self._long_seconds = 0.0  # for each arm. It is fixed at the first long trial, so that all look equally far
        self.trials: list[Trial] = []  # those whose runs were used
        self.all_trials: list[Trial] = []  # with try-outs, and those that had to be repeated

    def build_anew_for_each_trial(self) -> None:
        self.fresh_builds = True

    def make_every_trial_long(self) -> None:
        self.long_trials = True

    def sample(self, place: Place, wanted: Sequence[Tally], manner: Manner, others: Iterable[Tally] = ()) -> None:
        """A trial with the sides of `wanted`, or one for each lane. Any of `others` with its sides in it gains too."""
        seconds, others = self._budget.left(manner.share), list(others)

        def launch(extra: int, number: int) -> Flight:
            own = (*place, "lane", extra) if extra else place
            return self._launch(own, wanted, replace(manner, number=number), seconds)

        while True:
            if manner.measurement and self._is_parallel:
                flights, width = self.pipeline.next(manner.measurement, launch)
            else:
                self.pipeline.drop()
                flights, width = [self._launch(place, wanted, manner, seconds)], 1
            if self._use(flights, width, others):
                return
            place = (*place, "again")

    def sample_apart(self, place: Place, wanted: Sequence[Tally], manner: Manner) -> None:
        """Each in trials of its own, all at once."""
        seconds, width = self._budget.left(manner.share), self.pipeline.width
        self.pipeline.drop()
        repeats = max(1, width // len(wanted))
        flights = [
            self._launch(
                (*place, index, repeat), [tally], replace(manner, number=manner.number * repeats + repeat), seconds
            )
            for repeat in range(repeats)
            for index, tally in enumerate(wanted)
        ]
        self._use(flights, min(width, len(flights)), ())

    def _use(self, flights: Sequence[Flight], at_once: int, others: Sequence[Tally]) -> bool:
        """False if each has shown that it must be run in another way."""
        is_used = False
        try:
            for flight in flights:
                if trial := self._attempt(flight, share_of_time=1 / at_once):
                    is_used = True
                    self._hand_out(trial, list(flight.sides), [*flight.wanted, *others])
                    padded = [tally for tally in flight.wanted if tally.sides[0].padded]
                    if not trial.is_long:
                        self._pace.learn(trial, [each for tally in padded for each in tally.measured_in(trial)])
        finally:
            for flight in flights:
                flight.future.cancel()
            if not is_used:
                self.pipeline.drop()
        return is_used

    def adopt(self, trial: Trial, builds: Sequence[Build], tallies: Iterable[Tally]) -> None:
        """One of an earlier experiment. Only the first arm of each build counts, and not an unpadded one beside it."""
        is_other = trial.scenario != self.scenario.name or trial.is_long
        if is_other or (trial.together and diagnostics.distorted_by_sharing(trial)):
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
        if not self._has_seen_units:
            self._has_seen_units = bool(trial.units)
            metrics = tuple(_as_printed(metric, trial.units.get(metric.name, "")) for metric in self.scenario.metrics)
            self.scenario = replace(self.scenario, metrics=metrics)
        self.trials.append(trial)
        for tally in dict.fromkeys(tallies):
            if all(side in sides for side in tally.sides):
                tally.add(trial, sides, self.scenario)

    def try_out(self, seed: int, build: Build, patient: bool, metrics: Sequence[Metric] = ()) -> Trial:
        """Raises Untestable unless it gets through set-up, a run and the check."""
        self.begin_try_out(seed, build, patient, metrics)
        share_of_time = 1 / min(len(self._trying), self.pipeline.width)
        return self._finished(
            self._trying.pop((seed, build.digest, self.scenario.only(metrics).metrics)), share_of_time
        )

    def begin_try_out(self, seed: int, build: Build, patient: bool, metrics: Sequence[Metric]) -> None:
        """So that several go side by side."""
        scenario = self.scenario.only(metrics)
        if (seed, build.digest, scenario.metrics) not in self._trying:
            self.pipeline.drop()
            job = TrialJob(scenario, (Arm(build),), self.cpus, seed, patient=patient)
            self._trying[seed, build.digest, scenario.metrics] = self._submit(job)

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

    def _attempt(self, flight: Flight, share_of_time: float) -> Trial | None:
        """None if the trial shows that it must be run in another way."""
        job = flight.job
        try:
            trial = self._finished(flight, share_of_time)
        except Untestable:
            if not job.together:
                raise
            self.together = False
            return None
        distorted = trial.together and diagnostics.distorted_by_sharing(trial)
        if job.together and (distorted or not trial.together):
            self.together = False
        if not trial.paused and (self.pause_idle or diagnostics.worked_while_idle(trial)):
            self.pause_idle = True
            return None
        is_outdated = self.fresh_builds and not job.rebuilds  # it was begun before the twins were shown to differ
        is_outdated = is_outdated or (self.long_trials and not trial.is_long)
        return None if distorted or is_outdated else trial

    def _job(self, place: Place, sides: list[Side], manner: Manner, seconds: float) -> TrialJob:
        seed = self.seed_of(place)
        varies = bool(self._layouts.varying([side.build for side in sides]))
        layout = self.seed_of((*place, "layout"))
        arms = [Arm(side.build, layout if side.padded and varies else None) for side in sides]
        cycle, phase = divmod(manner.number, _CYCLE)
        rebuilt = sides if self.fresh_builds or manner.fresh_builds else []
        is_long = manner.is_long or self.long_trials
        if is_long and not self._long_seconds:
            self._long_seconds = min(horizon.LONGEST_SECONDS, horizon.LONGEST_SHARE * seconds)
        return TrialJob(
            self.scenario.only(manner.metrics),
            tuple(arms),
            self.cpus,
            seed,
            rounds=self._pace.rule(len(arms), seconds * manner.share_of_time, manner.sought),
            seconds=seconds,
            cycle=(self.seed_of((*(manner.measurement or place[:1]), "cycle", cycle)), phase),
            together=self.together and len(arms) <= MOST_TOGETHER,
            patient=manner.patient,
            pause_idle=self.pause_idle,
            alone=manner.alone,
            long_seconds=self._long_seconds if is_long else 0,
            rebuilds=tuple(self._builds.job_for_copy(side.build, seed) for side in rebuilt),
        )

    def _launch(self, place: Place, wanted: Sequence[Tally], manner: Manner, seconds: float) -> Flight:
        sides = list(dict.fromkeys(side for tally in wanted for side in tally.sides))
        return replace(self._submit(self._job(place, sides, manner, seconds)), sides=sides, wanted=wanted)

    def _submit(self, job: TrialJob) -> Flight:
        builds = [arm.build for arm in job.arms]
        paths = self._layouts.varying(builds)
        job = replace(job, padded=tuple(paths), widest=widest_gap(builds, paths))
        return Flight(job, self._executor.submit(job))

    def _finished(self, flight: Flight, share_of_time: float = 1) -> Trial:
        builds = [arm.build for arm in flight.job.arms]
        while isinstance(result := flight.future.result(), Unmovable):
            self._layouts.note_unmovable(result.path, result.reason)
            flight = self._submit(flight.job)
        self._budget.spend(result.seconds * share_of_time)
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
    if metric.regex and unit.better:
        metric = replace(metric, is_count=not unit.is_timed)
    if metric.regex and unit.better and (metric.assumed or metric.by_a_word):
        metric = replace(metric, better=unit.better, assumed=False)
    if metric.regex and metric.assumed and (better := directions.of(printed_unit) or regex.direction(metric.regex, "")):
        metric = replace(metric, better=better, assumed=False)
    return metric
