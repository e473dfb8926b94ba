"""Answer the search's questions with trials."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from abtest.errors import OutOfBudget, Untestable
from abtest.execution.executor import run
from abtest.execution.jobs import Inspection, InspectionJob
from abtest.measuring.budget import SEARCH_SHARE
from abtest.measuring.context import Context
from abtest.measuring.sampler import MOST_TOGETHER, Manner, Place, Sampler
from abtest.measuring.subset_builds import SubsetBuilds, Target
from abtest.measuring.tally import Side, Tally
from abtest.model import IDENTICAL, Effect, Subset
from abtest.progress import TrialStarted
from abtest.result import Purpose
from abtest.search.oracle import Broke, Pair, hunks_of
from abtest.search.subsets import MOST_ATTEMPTS
from abtest.stats.alpha import ALPHA
from abtest.stats.comparison import Comparison, LogRatio
from abtest.stats.cost_model import MOST_TRIALS, Estimate
from abtest.stats.stopping import too_coarse

_DOING: dict[Purpose, str] = {
    "halve": "searching {}",
    "weigh": "measuring what a suspect costs",
    "confirm": "confirming a suspect",
    "remainder": "measuring the other hunks",
}


@dataclass
class Asked:
    """One measurement on the search's path."""

    purpose: Purpose
    pairs: tuple[Pair, ...]
    tally: Tally
    comparison: Comparison
    turns: int = 0  # how often trials were run for it


class MeasuringOracle:
    def __init__(self, context: Context, sampler: Sampler, builds: SubsetBuilds, target: Target, place: Place) -> None:
        self._context = context
        self._goal = context.goal
        self._sampler = sampler
        self._builds = builds
        self._target = target
        self._place = place
        self._scenario = sampler.scenario.only([target.metric])
        self._asked: dict[tuple[Pair, ...], Asked] = {}  # each gains from every later trial that has its builds
        self._failures: Counter[str] = Counter()  # by digest
        self.path: list[Asked] = []  # those, and the confirmations
        self.unmoved: dict[Pair, list[str]] = {}  # by confirmed pair: binaries whose layout could not vary
        self.never_ran: Subset = frozenset()  # hunks that cost only by where they put other code

    @property
    def sign(self) -> int:
        return self._target.sign

    @property
    def lanes(self) -> int:
        return self._sampler.pipeline.width

    def estimate(self, *pairs: Pair) -> Estimate:
        digests = [(before.digest, after.digest) for before, after in map(self._builds.of, pairs)]
        return self._sampler.model(self._target.metric, self._target.basis).estimate(*digests).times(self._target.sign)

    def measure(self, sums: Sequence[Sequence[Pair]], purpose: Purpose) -> None:
        trials: list[list[Asked]] = [[]]
        for pairs in map(tuple, sums):
            if trials[-1] and not self._fits(trials[-1], pairs):
                if len(trials) == self.lanes:
                    break
                trials.append([])
            trials[-1].append(self._about(pairs, purpose))
        self._run(trials, purpose)

    def effect(self, pairs: Sequence[Pair]) -> Effect:
        if self._is_identical(pairs):
            return IDENTICAL
        return self._effect(self._about(tuple(pairs), "remainder"), ALPHA)

    def settle(self, pairs: Sequence[Pair]) -> bool:
        effect = self.effect(pairs)
        if self._goal.is_worth_reporting(effect, self._target.sign) or effect.trials >= MOST_TRIALS:
            return False
        self.measure([pairs], "remainder")
        return True

    def settled_effect(self, pair: Pair) -> Effect:
        with suppress(OutOfBudget):
            while self.settle([pair]):
                pass
        return self.effect([pair])

    def confirm(self, pairs: Sequence[Pair], least: LogRatio, beside: Sequence[Pair]) -> list[Effect | None]:
        alpha = self._context.confirmation_alpha.spend() / len(pairs)
        if any(self._is_identical([pair]) for pair in pairs):
            return [None] * len(pairs)
        fresh = [self._begin((pair,), "confirm") for pair in pairs]
        trial = list(fresh)
        for pair in beside:
            if not self._is_identical([pair]) and self._fits(trial, (pair,)):
                trial.append(self._about((pair,), "remainder"))
        confirmed: list[Effect | None] = [None] * len(pairs)
        try:
            while True:
                self._run([trial], "confirm")
                confirmed, final = map(list, zip(*(self._standing(each, alpha, least) for each in fresh), strict=True))
                if all(final) or (final[0] and not confirmed[0]):
                    break
        except OutOfBudget:
            if confirmed[0] is None:
                raise
        self.unmoved[pairs[0]] = list(self._context.layouts.unmoved(self._builds.of(pairs[0])))
        return [
            effect if effect and not self._only_moves_code(pair) else None
            for pair, effect in zip(pairs, confirmed, strict=True)
        ]

    def _standing(self, asked: Asked, alpha: float, least: LogRatio) -> tuple[Effect | None, bool]:
        """Its effect if that is confirmed, and whether further trials would add nothing."""
        effect = self._effect(asked, alpha)
        if self._goal.confirms(effect, self._target.sign, least):
            return effect, self._goal.is_quotable(effect) or effect.trials >= MOST_TRIALS
        return None, self.estimate(*asked.pairs).high < least or too_coarse(effect) or effect.trials >= MOST_TRIALS

    def _only_moves_code(self, pair: Pair) -> bool:
        """Where layouts cannot vary, a hunk whose code never runs can still cost, by moving other code."""
        context, builds, metric = self._context, self._builds.of(pair), self._target.metric
        # Code that never runs does take memory, and the loader has work with it.
        if not context.layouts.unmoved(builds) or metric.is_memory or metric.counts_work:
            return False
        for build, other in (builds[::-1], builds):
            job = InspectionJob(self._scenario, self._sampler.cpus, build, other, with_traps=True)
            found = run(context.executor, job)
            if not (isinstance(found, Inspection) and found.is_traced):
                return False
            if found.crashed or found.failed or found.uses_changed_files:
                return False
        self.never_ran |= hunks_of([pair])
        return True

    def _effect(self, asked: Asked, alpha: float) -> Effect:
        return asked.comparison.effect(alpha, self._goal.threshold, self._target.accident)

    def _sides(self, pairs: Sequence[Pair]) -> list[tuple[Side, Side]]:
        """Of those whose artifacts differ."""
        return [(Side.of(a), Side.of(b)) for a, b in map(self._builds.of, pairs) if a.digest != b.digest]

    def _is_identical(self, pairs: Sequence[Pair]) -> bool:
        return not self._sides(pairs)

    def _fits(self, trial: Sequence[Asked], pairs: Sequence[Pair]) -> bool:
        sides = {side for asked in trial for side in asked.tally.sides}.union(*self._sides(pairs))
        return len(sides) <= MOST_TOGETHER

    def _about(self, pairs: tuple[Pair, ...], purpose: Purpose) -> Asked:
        if pairs not in self._asked:
            self._asked[pairs] = self._begin(pairs, purpose)
        return self._asked[pairs]

    def _begin(self, pairs: tuple[Pair, ...], purpose: Purpose) -> Asked:
        tally = Tally(self._sides(pairs), self._scenario)
        self.path.append(Asked(purpose, pairs, tally, tally.by_metric[self._target.metric.name]))
        return self.path[-1]

    def _run(self, trials: list[list[Asked]], purpose: Purpose) -> None:
        first, target = trials[0][0], self._target
        place = (*self._place, "measurement", next(n for n, asked in enumerate(self.path) if asked is first))
        manner = Manner(
            patient=target.basis == "timeout",
            share=1.0 if purpose == "confirm" else SEARCH_SHARE,
            number=first.turns,
            sought=self._size_sought(first),
            # A build that does not repeat may mislead the halving, which later trials put right.
            fresh_builds=target.doubts_builds and (purpose != "halve" or first.turns > 1),
            metrics=(target.metric,),
            measurement=place,
        )
        first.turns += 1
        count = len(hunks_of(pair for trial in trials for asked in trial for pair in asked.pairs))
        doing = _DOING[purpose].format("1 hunk" if count == 1 else f"{count} hunks")
        self._context.listener(TrialStarted(self._scenario.name, first.turns, doing))
        wanted = [[asked.tally for asked in trial] for trial in trials]
        try:
            self._sampler.sample_apart((*place, first.turns), wanted, manner, [a.tally for a in self._asked.values()])
        except Untestable as error:
            self._failures[error.build] += 1
            if self._failures[error.build] >= MOST_ATTEMPTS:
                raise Broke(self._builds.subset_of(error.build), in_trials=True) from None

    def _size_sought(self, asked: Asked) -> LogRatio:
        """A first look need only tell whether it has about the effect of the step."""
        return (abs(self.estimate(*asked.pairs).size) if asked.turns else self._target.size) / 2
