"""The search's oracle: subsets become trees, builds and trials."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from statistics import fmean

from abtest.errors import OutOfBudget, Untestable
from abtest.experiments.bench import Bench, Side, Tally
from abtest.experiments.outputs import Expected
from abtest.model import UNMEASURED, Build, Effect, Metric, Subset
from abtest.result import Purpose
from abtest.search.ledger import hunks_of
from abtest.search.oracle import Broke, Pair
from abtest.stats.comparison import Comparison, log_ratio
from abtest.stats.stopping import ALPHA, Goal, too_coarse

SEARCH_SHARE = 0.75  # of the budget; the rest is kept for confirming
_ERROR_LINE = re.compile(r".*(error|undefined|undeclared|not defined|no attribute|cannot find|No such|No rule).*", re.I)
_QUOTED = re.compile(r"""[`'"\N{LEFT SINGLE QUOTATION MARK}](?:struct )?(?:[\w/]+/)?([A-Za-z_]\w*)""")


@dataclass
class Attempts:
    """Attempt k to confirm may err with probability 0.01 / 2^k, so that all of a report's stay below 1%."""

    made: int = 0

    def next_alpha(self) -> float:
        self.made += 1
        return 0.01 * 0.5**self.made


@dataclass(frozen=True)
class Quarry:
    """What is being searched for."""

    metric: Metric
    sign: int  # +1 for a slowdown
    patient: bool = False  # the whole step times out, so a subset that does is slow
    start: Subset = frozenset()  # the hunks of the earlier patches
    outputs: Sequence[Expected] = ()
    doubts_builds: bool = False  # two builds of one tree differ, and were not shown to cost the same


class Evidence:
    def __init__(
        self, bench: Bench, tree: Callable[[Subset], str], quarry: Quarry, goal: Goal, attempts: Attempts
    ) -> None:
        self.bench = bench
        self.tree = tree
        self.quarry = quarry
        self.goal = goal
        self.attempts = attempts
        self.threshold = 100 * log_ratio(goal.threshold)
        self.care = 1
        self.misled = False  # a guess has proved wrong
        self.clean = True
        self.builds_left = math.inf
        self.tried: set[str] = set()
        self.misprinting: set[Subset] = set()
        self.guesses: list[Comparison] = []
        self.path: list[tuple[Purpose, Subset, Comparison]] = []

    def _build(self, subset: Subset, clean: bool = False, attempt: int = 0) -> Build:
        label = ", ".join(sorted(subset)) if 0 < len(subset) <= 3 else f"a subset of {len(subset)} hunks"
        return self.bench.lab.build(self.tree(subset), label + " (clean)" * clean, clean, attempt)

    def _known_build(self, subset: Subset, clean: bool = False) -> Build:
        """Of a subset that has worked."""
        for attempt in (0, 1):
            with suppress(Untestable):
                return self._build(subset, clean, attempt)
        raise Broke(subset)

    def failure(self, subset: Subset, attempt: int = 0) -> frozenset[str] | None:
        if self.bench.spent >= self.bench.budget * SEARCH_SHARE:
            raise OutOfBudget
        self.builds_left -= 1
        if self.builds_left < 0:
            raise Broke(subset)
        try:
            build = self._build(subset, attempt=attempt)
            if build.digest not in self.tried:
                expected = self.quarry.outputs[attempt % len(self.quarry.outputs)] if self.quarry.outputs else None
                trial = self.bench.try_out(
                    build, self.quarry.patient, SEARCH_SHARE, expected.seed if expected else None
                )
                if expected and not expected.fits(trial, subset >= self.quarry.start):
                    self.misprinting.add(subset)
                    return frozenset()
                self.tried.add(build.digest)
        except Untestable as error:
            lines = (found[0] for found in map(_ERROR_LINE.match, error.output.splitlines()[-500:]) if found)
            return frozenset(name for line in lines for name in _QUOTED.findall(line))
        return None

    def unmoved(self, pair: Pair) -> list[str]:
        """The binaries in which its confirmation could not tell code from placement."""
        return self.bench.lab.unmoved([self._known_build(subset, self.clean) for subset in pair])

    def _trials(
        self, sums: Sequence[Sequence[Pair]], purpose: Purpose, doing: str, size: float = 0, fresh: bool = True
    ) -> Iterator[list[Comparison | None]]:
        """Yields after each trial, for each sum of pairs. None stands for one with identical artifacts."""
        confirming = purpose == "confirm"
        subsets = dict.fromkeys(subset for pairs in sums for pair in pairs for subset in pair)
        builds = {subset: self._known_build(subset, clean=confirming and self.clean) for subset in subsets}
        wanted: list[Tally] = []
        comparisons: list[Comparison | None] = []
        for pairs in sums:
            sides = [(Side.of(builds[a]), Side.of(builds[b])) for a, b in pairs if builds[a].digest != builds[b].digest]
            comparisons.append(None)
            if sides:
                wanted.append(Tally(sides, self.bench.scenario))
                comparison = comparisons[-1] = wanted[-1].by_metric[self.quarry.metric.name]
                self.guesses += [comparison] if len(sides) == 1 else []
                self.path.append((purpose, hunks_of(pairs), comparison))
        if not wanted:
            yield comparisons
            return
        failed: set[str] = set()
        for number in count(1):
            self.bench.lab.progress(f"{self.bench.scenario.name}: {doing}, trial {number}")
            try:
                self.bench.sample(
                    wanted,
                    patient=self.quarry.patient,
                    reuse=None if fresh else f"{self.care} {number}",
                    share=1.0 if confirming else SEARCH_SHARE,
                    sought=abs(size) / 100,
                    fresh_builds=self.quarry.doubts_builds and (fresh or self.misled),
                )
            except Untestable as error:
                if error.build in failed:
                    raise Broke(next(s for s, build in builds.items() if build.digest == error.build)) from None
                failed.add(error.build)
                continue
            if all(wanted):
                yield comparisons

    def _effect(self, comparison: Comparison, alpha: float) -> Effect:
        return comparison.effect(alpha, self.goal.threshold, self.bench.accidents.get(self.quarry.metric.name, 0))

    def _size(self, comparison: Comparison | None) -> float:
        return 0.0 if comparison is None else 100 * self.quarry.sign * comparison.estimate(self.goal.threshold)

    def _error(self, comparison: Comparison) -> float:
        """A standard error, with the spread of earlier guesses standing in while there are few trials."""
        known = [guess for guess in self.guesses[-12:] if len(guess) > 1]
        if not known:
            return math.inf
        pooled = fmean([guess.spread() ** 2 for guess in known], [len(guess) - 1 for guess in known])
        own = comparison.spread() ** 2 if len(comparison) > 2 else 0
        return 100 * math.sqrt(max(pooled, own) / len(comparison)) + 1e-9

    def split(self, low: Subset, middle: Subset, high: Subset, size: float) -> tuple[float, float]:
        digests = [self._known_build(subset).digest for subset in (low, middle, high)]
        if len(set(digests)) < 3:
            return size * (digests[0] != digests[1]), size * (digests[1] != digests[2])
        halves, doing = [[(low, middle)], [(middle, high)]], f"halving {len(high - low)} hunks"
        for first, second in self._trials(halves, "halve", doing, size, fresh=False):
            assert first is not None and second is not None
            sizes = self._size(first), self._size(second)
            larger = max(sizes) if size > 0 else -min(sizes)
            error = max(self._error(first), self._error(second))
            # The log odds that the larger half holds the effect; the halves share an arm, hence the 3.
            odds = 2 * min(abs(size), larger) * abs(sizes[0] - sizes[1]) / (3 * error**2)
            chosen = odds > 7 or error < abs(size) / 8
            known = abs(larger - self.threshold) > 2.5 * error
            if (chosen and known and self._enough(first, size)) or len(first) >= 12 * self.care:
                break
        return sizes

    def estimate(self, pair: Pair, size: float) -> float:
        for (comparison,) in self._trials([[pair]], "weigh", "weighing a suspect", size, fresh=False):
            found = self._size(comparison)
            if comparison is None:
                break
            odds = abs(size * (found - size / 2)) / self._error(comparison) ** 2
            if (odds > 7 and self._enough(comparison, size)) or len(comparison) >= 16 * self.care:
                break
        return found

    def weigh(self, pair: Pair, least: float) -> float:
        for (comparison,) in self._trials([[pair]], "weigh", "weighing a suspect", 4 * least):
            if comparison is None or (len(comparison) >= 40 * self.care):
                break
            size, error = self._size(comparison), self._error(comparison)
            if len(comparison) >= 2 + (size < 50):
                if size >= least and size > 4 * error:
                    return size
                if size + 2.5 * error < least:
                    break
        self.misled = True
        return 0

    def may_cancel(self, pairs: Sequence[Pair], below: float, above: float) -> bool:
        for (comparison,) in self._trials([pairs], "weigh", "weighing a cost against a saving"):
            if comparison is None:
                break
            effect = self._effect(comparison, 0.002)
            low, high = sorted(100 * self.quarry.sign * log_ratio(bound) for bound in (effect.low, effect.high))
            most_saved, most_lost, size = below + self.threshold, above + self.threshold, self._size(comparison)
            if (low > above and size >= most_lost) or (high < -below and size <= -most_saved):
                return False
            if (-most_saved < low and high < most_lost) or len(comparison) >= 40:
                break
        return True

    def _enough(self, comparison: Comparison, size: float) -> bool:
        """One layout can fake a small effect, but hardly a doubling."""
        return len(comparison) >= self.care + (abs(size) < 50)

    def confirm(self, pairs: Sequence[Pair], least: float) -> list[Effect | None]:
        alpha = self.attempts.next_alpha() / len(pairs)
        rulings: list[tuple[bool, Effect | None]] = []
        try:
            for comparisons in self._trials([[pair] for pair in pairs], "confirm", "confirming"):
                rulings = [self._ruling(comparison, alpha, least) for comparison in comparisons]
                if all(final for final, _ in rulings) or rulings[0] == (True, None):
                    break
        except OutOfBudget:
            if not rulings or rulings[0][1] is None:
                raise
        return [effect for _, effect in rulings]

    def _ruling(self, comparison: Comparison | None, alpha: float, least: float) -> tuple[bool, Effect | None]:
        """Whether to stop, and the effect if it stands confirmed."""
        if comparison is None:
            return True, None
        effect = self._effect(comparison, alpha)
        size = self._size(comparison)
        near = 100 * self.quarry.sign * log_ratio(effect.low if self.quarry.sign > 0 else effect.high)
        # An estimate that only just reaches the threshold, on a wide interval, got there by being chosen.
        if effect.verdict in ("slower", "faster") and size >= 0.7 * least and near > self.threshold / 2:
            tight = near > max(self.threshold, size / 2) or len(comparison) >= 20
            return tight and self.goal.settled(effect), effect
        hopeless = len(comparison) >= 4 and size + 2.5 * self._error(comparison) < max(self.threshold, 0.7 * least)
        return hopeless or too_coarse(effect) or len(comparison) >= 80, None

    def settle(self, pairs: Sequence[Pair], saving: float) -> tuple[Effect, float]:
        effect, size, saves = UNMEASURED, 0.0, False
        try:
            for (comparison,) in self._trials([pairs], "remainder", "measuring the remainder"):
                if comparison is None:
                    return Effect("same", 0.0, 0.0, 0.0, 1.0, basis="identical"), 0.0
                effect, size, error = self._effect(comparison, ALPHA), self._size(comparison), self._error(comparison)
                far = effect.high if self.quarry.sign > 0 else -effect.low
                saves = size < -max(self.threshold, 2.5 * error)
                if effect.verdict in ("slower", "faster") or too_coarse(effect) or len(comparison) >= 40:
                    break
                no_hint = len(comparison) >= 12 and size < max(self.threshold - 2 * error, error)
                no_more = far < self.goal.threshold or (no_hint and far < 3 * self.goal.threshold)
                if no_more and size - 4 * error > -saving and size - 3 * error > -3 * self.threshold:
                    break
        except OutOfBudget:
            if not effect.bounded:
                raise
        return effect, size if saves or effect.verdict in ("slower", "faster") else 0.0

    def start_over(self) -> None:
        self.care += 1
        self.misled = True
