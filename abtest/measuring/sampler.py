"""Turn the pairs that want a trial into a trial job, and hand its runs back to them."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from statistics import fmean, median

from abtest.errors import Untestable
from abtest.execution.executor import run
from abtest.execution.jobs import CluesJob, Failure, TrialJob, Unmovable
from abtest.measuring.budget import Budget
from abtest.measuring.context import Context
from abtest.measuring.pipeline import Flight, Pipeline
from abtest.measuring.tally import Side, Tally
from abtest.model import CPU, Arm, Build, Clues, Metric, Scenario, Trial
from abtest.stats import diagnostics
from abtest.stats.comparison import FEW_TRIALS, MIN_RUNS, NEGLIGIBLE, LogRatio, log_ratio
from abtest.stats.cost_model import CostModel
from abtest.stats.rounds import LARGE, RoundsRule
from abtest.stats.stopping import ENOUGH_TRIALS, SLOW_SCENARIO, WANTED_RUNS

# Sharing a core has been measured against running in turn for no more arms than this.
MOST_TOGETHER = 4
# In so many trials in a row, each function starts once at each offset within a cache line.
_CYCLE = 4
# Of the budget, for each arm.
_SHARE_OF_A_LONG_TRIAL = 1 / 8

# Where a trial stands in the experiment, such as ("steps", 3). Its seed follows from that alone.
Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Manner:
    """How a trial is to be run."""

    patient: bool = False  # a timeout is a slow result, not a failure
    share: float = 1.0  # of the budget that may be used
    number: int = 0  # among the trials of its measurement
    sought: LogRatio = 0  # the size of the effect, where a search knows it
    fresh_builds: bool = False
    metrics: tuple[Metric, ...] = ()  # those that are wanted, if not all are
    is_brief: bool = False  # it has the fewest rounds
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
        self._threshold = log_ratio(context.plan.threshold)
        self._finest = min(self._threshold, log_ratio(context.plan.precision or context.plan.threshold))
        self.budget = budget
        self._clues: dict[tuple[str, str, str], Clues] = {}
        self._is_parallel = context.plan.is_parallel
        self._trying: dict[tuple[int, str, tuple[Metric, ...]], Flight] = {}
        self.pipeline = Pipeline(context.executor, scenario.name, self._is_parallel)
        self.cpus = context.cpus_of(scenario)
        self.scenario = scenario
        # Two commands that write in the user's one folder would get in each other's way.
        would_collide = scenario.folder and scenario.traits.has_state
        self.together = context.plan.may_share_a_core and scenario.metrics == (CPU,) and not would_collide
        self.pause_idle = False
        self.fresh_builds = False
        self.long_trials = False
        self._long_seconds = 0.0  # for each arm. It is fixed at the first long trial, so that all look equally far
        self.trials: list[Trial] = []  # those whose runs were used
        self.all_trials: list[Trial] = []  # with try-outs, and those that had to be repeated
        self._modelled: list[tuple[Trial, dict[str, int]]] = []  # with the arm of each build
        self._models: dict[tuple[str, str], CostModel] = {}

    def model(self, metric: Metric, basis: str = "typical") -> CostModel:
        """Fitted to all trials that have been run in the way that now holds."""
        if (metric.name, basis) not in self._models:
            model = self._models[metric.name, basis] = CostModel(metric, basis)
            for trial, arms in self._modelled:
                model.add(trial, arms)
        return self._models[metric.name, basis]

    def forget_trials(self) -> None:
        self._modelled, self._models = [], {}

    def build_anew_for_each_trial(self) -> None:
        self.fresh_builds = True

    def make_every_trial_long(self) -> None:
        self.long_trials = True

    def sample(self, place: Place, wanted: Sequence[Tally], manner: Manner, others: Iterable[Tally] = ()) -> None:
        """A trial with the sides of `wanted`, or one for each lane. Any of `others` with its sides in it gains too."""
        seconds, others = self.budget.left(manner.share), list(others)

        def launch(extra: int, number: int) -> Flight:
            return self._launch((*place, "lane", extra), wanted, replace(manner, number=number), seconds)

        while True:
            if manner.measurement and self._is_parallel:
                flights, width = self.pipeline.next(manner.measurement, launch)
            else:
                self.pipeline.drop()
                flights, width = [self._launch(place, wanted, manner, seconds)], 1
            if self._use(flights, width, others):
                return
            place = (*place, "again")

    def sample_apart(
        self, place: Place, trials: Sequence[Sequence[Tally]], manner: Manner, others: Sequence[Tally]
    ) -> None:
        """One trial on each lane, all at once. Each is for the next of `trials`, which start over if they run out."""
        seconds, width = self.budget.left(manner.share), self.pipeline.width
        self.pipeline.drop()
        flights = [
            self._launch((*place, lane), wanted, replace(manner, number=manner.number * width + lane), seconds)
            for lane, wanted in zip(range(width), cycle(trials))
        ]
        self._use(flights, width, others)

    def _use(self, flights: Sequence[Flight], at_once: int, others: Sequence[Tally]) -> bool:
        """False if each has shown that it must be run in another way."""
        is_used = False
        try:
            for flight in flights:
                if trial := self._attempt(flight, share_of_time=1 / at_once):
                    is_used = True
                    self._hand_out(trial, list(flight.sides), [*flight.wanted, *others])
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
        self.trials.append(trial)
        if trial.is_long == self.long_trials:
            arms = {side.digest: arm for arm, side in enumerate(sides) if side.padded and not side.copy}
            self._modelled.append((trial, arms))
            for model in self._models.values():
                model.add(trial, arms)
        for tally in dict.fromkeys(tallies):
            if all(side in sides for side in tally.sides):
                tally.add(trial, sides)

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

    def clues(self, ends: Sequence[Build], metric: Metric) -> Clues:
        """A search does without them if they cannot be had."""
        before, after = ends
        key, scenario = (before.digest, after.digest, metric.benchmark), self.scenario.only([metric])
        if key not in self._clues:
            found = run(self._executor, CluesJob(scenario, self.cpus, before, after, self.seed_of(("clues",))))
            self.budget.spend(found.seconds)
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

    def _rounds(self, wanted: Sequence[Tally], arms: int, manner: Manner, seconds: float) -> RoundsRule:
        """From the cost of recent set-ups and from the model's two variances. A pair has twice those of an arm."""
        metrics = manner.metrics or self.scenario.metrics
        models = [self.model(metric) for metric in metrics]
        within = [2 * model.within for model in models if model.within is not None]
        between = [2 * model.between for model in models if model.between is not None]
        setups = [trial.overhead / len(trial.builds) for trial in self.trials[-ENOUGH_TRIALS:]]
        measured = [tally.by_metric[metric.name] for tally in wanted if tally.sides[0].padded for metric in metrics]
        size = manner.sought or min((fmean(each.typical) for each in measured if each), default=0)
        rule = RoundsRule(
            arms,
            seconds=0 if manner.is_brief else seconds / max(FEW_TRIALS, ENOUGH_TRIALS - len(self.trials)),
            setup=median(setups) if setups else None,
            within=median(within) if within else None,
            between=max(median(between), (NEGLIGIBLE / 2 * self._threshold) ** 2 + 1e-12) if between else None,
            large_effect=size if size > max(LARGE, 2 * self._threshold) else None,
            runs_wanted=WANTED_RUNS if setups and not manner.sought and size < self._threshold else MIN_RUNS,
        )
        scenario = self.scenario.only(metrics)
        if not scenario.takes_turns:
            return rule
        # A turn is many iterations, so few rounds are needed for their own sake.
        iterations = min(scenario.turn_of(metric).iterations for metric in scenario.metrics)
        return replace(rule, runs_wanted=rule.runs_wanted // iterations, enough=self._finest / 2)

    def _job(self, place: Place, wanted: Sequence[Tally], manner: Manner, seconds: float) -> TrialJob:
        sides = _sides_of(wanted)
        # A tally that has had trials with the arms in turn would not pool one with them together.
        together = self.together and all(tally.together is not False for tally in wanted)
        seed = self.seed_of(place)
        varies = bool(self._layouts.varying([side.build for side in sides]))
        layout = self.seed_of((*place, "layout"))
        arms = [Arm(side.build, layout if side.padded and varies else None) for side in sides]
        turn, phase = divmod(manner.number, _CYCLE)
        rebuilt = sides if self.fresh_builds or manner.fresh_builds else []
        is_long = manner.is_long or self.long_trials
        if is_long and not self._long_seconds:
            self._long_seconds = min(SLOW_SCENARIO, _SHARE_OF_A_LONG_TRIAL * seconds)
        return TrialJob(
            self.scenario.only(manner.metrics),
            tuple(arms),
            self.cpus,
            seed,
            rounds=self._rounds(wanted, len(arms), manner, seconds),
            seconds=seconds,
            cycle=(self.seed_of((*(manner.measurement or place[:1]), "cycle", turn)), phase),
            together=together and len(arms) <= MOST_TOGETHER,
            patient=manner.patient,
            pause_idle=self.pause_idle,
            alone=manner.alone,
            long_seconds=self._long_seconds if is_long else 0,
            rebuilds=tuple(self._builds.job_for_copy(side.build, seed) for side in rebuilt),
        )

    def _launch(self, place: Place, wanted: Sequence[Tally], manner: Manner, seconds: float) -> Flight:
        return replace(self._submit(self._job(place, wanted, manner, seconds)), sides=_sides_of(wanted), wanted=wanted)

    def _submit(self, job: TrialJob) -> Flight:
        builds = [arm.build for arm in job.arms]
        paths = self._layouts.varying(builds)
        used = [path for path in paths if path not in self.scenario.traits.unused_binaries]
        job = replace(job, padded=tuple(used or paths))
        return Flight(job, self._executor.submit(job))

    def _finished(self, flight: Flight, share_of_time: float = 1) -> Trial:
        builds = [arm.build for arm in flight.job.arms]
        while isinstance(result := flight.future.result(), Unmovable):
            self._layouts.note_unmovable(result.path, result.reason)
            flight = self._submit(flight.job)
        self.budget.spend(result.seconds * share_of_time)
        if isinstance(result, Failure):
            raise result.error()
        self._layouts.note_trial(builds)
        self.all_trials.append(result)
        return result


def _sides_of(tallies: Sequence[Tally]) -> list[Side]:
    return list(dict.fromkeys(side for tally in tallies for side in tally.sides))
