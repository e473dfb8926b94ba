"""Answer the search's questions with trials. When each answer is good enough is decided in `stats/`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise

from abtest.errors import OutOfBudget, Untestable
from abtest.measuring import inspection
from abtest.measuring.budget import SEARCH_SHARE
from abtest.measuring.context import Context
from abtest.measuring.sampler import Manner, Place, Sampler
from abtest.measuring.subset_builds import SubsetBuilds, Target
from abtest.measuring.tally import Side, Tally
from abtest.model import IDENTICAL, UNMEASURED, Build, Effect, Estimate, Subset
from abtest.progress import TrialStarted
from abtest.result import Purpose
from abtest.search.ledger import hunks_of
from abtest.search.oracle import Broke, Pair
from abtest.stats import accounting, confirmation, guesses
from abtest.stats.alpha import ALPHA
from abtest.stats.comparison import Comparison, points
from abtest.stats.confirmation import Standing


@dataclass(frozen=True)
class Asked:
    """One measurement on the search's path."""

    purpose: Purpose
    hunks: Subset
    comparison: Comparison


class MeasuringOracle:
    def __init__(
        self,
        context: Context,
        sampler: Sampler,
        builds: SubsetBuilds,
        target: Target,
        place: Place,
        earlier: Sequence[Asked] = (),
    ) -> None:
        """The spread of `earlier` measurements stands in for that of its own first ones."""
        self._context = context
        self._goal = context.goal
        self._threshold = points(self._goal.threshold)
        self._alpha = context.confirmation_alpha
        self._layouts = context.layouts
        self._listener = context.listener
        self._sampler = sampler
        self._builds = builds
        self._target = target
        self._place = place
        self._care = 1
        self._misled = False  # a guess has proved wrong
        self._earlier = [asked.comparison for asked in earlier]
        self.path: list[Asked] = []
        self.unmoved: dict[Pair, list[str]] = {}  # by confirmed pair: binaries whose layout could not vary
        self.never_ran: Subset = frozenset()  # hunks that cost only by where they put other code

    def start_over(self) -> None:
        self._care += 1
        self._misled = True

    def split(self, low: Subset, middle: Subset, high: Subset, size: float) -> tuple[Estimate, Estimate]:
        digests = [build.digest for build in self._builds.of([low, middle, high])]
        if len(set(digests)) < 3:  # a half that changes no artifact has none of it
            return Estimate(0 if digests[0] == digests[1] else size), Estimate(0 if digests[1] == digests[2] else size)
        halves, doing = [[(low, middle)], [(middle, high)]], f"halving {len(high - low)} hunks"
        for comparisons in self._trials(halves, "halve", doing, size, fresh=False):
            first, second = map(self._estimate, comparisons)
            if guesses.split_is_clear(first, second, size, self._threshold, self._care):
                break
        return first, second

    def divide(self, chain: Sequence[Subset], size: float) -> list[Estimate]:
        digests = [build.digest for build in self._builds.of(chain)]
        changes = [before != after for before, after in pairwise(digests)]
        if sum(changes) < 2:
            return [Estimate(size * does) for does in changes]
        parts, doing = (
            [[link] for link in pairwise(chain)],
            f"dividing {len(chain[-1] - chain[0])} hunks in {len(changes)}",
        )
        for comparisons in self._trials(parts, "halve", doing, size, fresh=False, apart=True):
            estimates = list(map(self._estimate, comparisons))
            first, second, *_ = sorted((each for each in estimates if each.trials), key=lambda each: -each.size * size)
            if guesses.split_is_clear(first, second, size, self._threshold, self._care):
                break
        return estimates

    def estimate(self, pair: Pair, size: float) -> Estimate:
        for (comparison,) in self._trials([[pair]], "weigh", "measuring what a suspect costs", size, fresh=False):
            found = self._estimate(comparison)
            if comparison is None or guesses.estimate_is_clear(found, size, self._care):
                break
        return found

    def weigh(self, pair: Pair, least: float) -> float:
        # `least` is at most a quarter of what is expected.
        for (comparison,) in self._trials([[pair]], "weigh", "measuring what a suspect costs", 4 * least):
            found = self._estimate(comparison)
            costs = comparison is not None and accounting.costs(found, least, self._care)
            if costs:
                return found.size
            if costs is False:
                break
        self._misled = True
        return 0

    def may_cancel(self, pairs: Sequence[Pair], below: float, above: float) -> bool:
        for (comparison,) in self._trials([pairs], "weigh", "checking whether a saving takes a cost back"):
            effect, found = self._effect(comparison, accounting.CANCELLING_ALPHA), self._estimate(comparison)
            answer = accounting.may_cancel(effect, found, self._target.sign, (below, above), self._threshold)
            if answer is not None:
                return answer
        return True

    def confirm(self, pairs: Sequence[Pair], least: float) -> list[Effect | None]:
        alpha = self._alpha.spend() / len(pairs)
        confirmed: list[Effect | None] = []
        try:
            for comparisons in self._trials([[pair] for pair in pairs], "confirm", "confirming a suspect"):
                effects = [self._effect(comparison, alpha) for comparison in comparisons]
                standings = [self._standing(c, effect, least) for c, effect in zip(comparisons, effects, strict=True)]
                confirmed = [e if each.confirmed else None for e, each in zip(effects, standings, strict=True)]
                suspect_is_cleared = standings[0].final and not standings[0].confirmed
                if suspect_is_cleared or all(each.final for each in standings):
                    break
        except OutOfBudget:
            if not confirmed or confirmed[0] is None:
                raise
        self.unmoved[pairs[0]] = list(self._layouts.unmoved(self._builds.of(pairs[0])))
        return [
            effect if effect and not self._only_moves_code(pair) else None
            for pair, effect in zip(pairs, confirmed, strict=True)
        ]

    def _only_moves_code(self, pair: Pair) -> bool:
        """Where layouts cannot vary, a hunk whose code never runs can still cost, by moving other code."""
        builds = self._builds.of(pair)
        scenario = self._sampler.scenario.only([self._target.metric])
        # Code that never runs does take memory, and the loader has work with it.
        if not self._layouts.unmoved(builds) or self._target.metric.is_memory or self._target.metric.counts_work:
            return False
        if inspection.changed_code_never_runs(self._context, scenario, *builds):
            self.never_ran |= hunks_of([pair])
            return True
        return False

    def _standing(self, comparison: Comparison | None, effect: Effect, least: float) -> Standing:
        if comparison is None:
            return Standing(confirmed=False, final=True)
        return confirmation.standing(effect, self._estimate(comparison), least, self._goal)

    def settle(self, pairs: Sequence[Pair], saving: float) -> tuple[Effect, float]:
        effect, found = UNMEASURED, Estimate(0)
        try:
            for (comparison,) in self._trials([pairs], "remainder", "measuring the other hunks"):
                effect, found = self._effect(comparison, ALPHA), self._estimate(comparison)
                if accounting.remainder_is_clear(effect, found, self._target.sign, saving, self._threshold):
                    break
        except OutOfBudget:
            if not effect.bounded:
                raise
        return effect, found.size if accounting.worth_a_search(effect, found, self._threshold) else 0.0

    def _effect(self, comparison: Comparison | None, alpha: float) -> Effect:
        return (
            IDENTICAL if comparison is None else comparison.effect(alpha, self._goal.threshold, self._target.accident)
        )

    def _estimate(self, comparison: Comparison | None) -> Estimate:
        if comparison is None:
            return Estimate(0)
        size = 100 * self._target.sign * comparison.estimate(self._goal.threshold)
        error = guesses.standard_error(comparison, self._earlier)
        return Estimate(size, error, len(comparison), comparison.is_exact(self._goal.threshold))

    def _trials(
        self,
        sums: Sequence[Sequence[Pair]],
        purpose: Purpose,
        doing: str,
        size: float = 0,
        fresh: bool = True,
        apart: bool = False,
    ) -> Iterator[list[Comparison | None]]:
        """Yields after each trial, for each sum of pairs. None stands for one with identical artifacts.

        Trials that are not `fresh` are guesses, and may use builds again that do not repeat. With `apart`, each
        sum has trials of its own.
        """
        subsets = list(dict.fromkeys(subset for pairs in sums for pair in pairs for subset in pair))
        builds = dict(zip(subsets, self._builds.of(subsets), strict=True))
        place = (*self._place, "measurement", len(self.path))
        tallies = [self._start_tally(pairs, builds, purpose) for pairs in sums]
        wanted = [tally for tally in tallies if tally is not None]
        comparisons = [None if tally is None else tally.by_metric[self._target.metric.name] for tally in tallies]
        if not wanted:
            yield comparisons
            return
        failed_once: set[str] = set()
        for number in count(1):
            self._listener(TrialStarted(self._sampler.scenario.name, number, doing))
            manner = Manner(
                self._target.patient,
                share=1.0 if purpose == "confirm" else SEARCH_SHARE,
                number=number - 1,
                sought=abs(size) / 100,
                fresh_builds=self._target.doubts_builds and (fresh or self._misled),
                metrics=(self._target.metric,),
                measurement=place,
            )
            try:
                (self._sampler.sample_apart if apart else self._sampler.sample)((*place, number), wanted, manner)
            except Untestable as error:
                if error.build in failed_once:
                    raise Broke(next(s for s, build in builds.items() if build.digest == error.build)) from None
                failed_once.add(error.build)
            else:
                if all(len(tally) for tally in wanted):
                    yield comparisons

    def _start_tally(self, pairs: Sequence[Pair], builds: dict[Subset, Build], purpose: Purpose) -> Tally | None:
        sides = [(Side.of(builds[a]), Side.of(builds[b])) for a, b in pairs if builds[a].digest != builds[b].digest]
        if not sides:
            return None
        tally = Tally(sides, self._sampler.scenario.only([self._target.metric]))
        comparison = tally.by_metric[self._target.metric.name]
        self.path.append(Asked(purpose, hunks_of(pairs), comparison))
        if len(sides) == 1:  # a sum of several has more spread
            self._earlier.append(comparison)
        return tally
