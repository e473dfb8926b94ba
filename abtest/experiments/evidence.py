"""The search's oracle: subsets become trees, builds and trials."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from statistics import fmean

from abtest.errors import OutOfBudget, Untestable
from abtest.experiments.bench import Bench, Side, Tally
from abtest.model import UNMEASURED, Build, Effect, Metric, Subset
from abtest.result import Purpose
from abtest.search.oracle import Broke, Pair
from abtest.stats.comparison import Comparison, log_ratio
from abtest.stats.stopping import ALPHA, Goal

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
        self.clean = True
        self.builds_left = math.inf
        self.tried: set[str] = set()
        self.guesses: list[Comparison] = []
        self.path: list[tuple[Purpose, Subset, Comparison]] = []

    def _build(self, subset: Subset, clean: bool = False) -> Build:
        label = ", ".join(sorted(subset)) if 0 < len(subset) <= 3 else f"a subset of {len(subset)} hunks"
        return self.bench.lab.build(self.tree(subset), label + " (clean)" * clean, clean)

    def failure(self, subset: Subset) -> frozenset[str] | None:
        if self.bench.spent >= self.bench.budget * SEARCH_SHARE:
            raise OutOfBudget
        self.builds_left -= 1
        if self.builds_left < 0:
            return frozenset()
        try:
            build = self._build(subset)
            if build.digest not in self.tried:
                self.bench.try_out(build, self.quarry.patient, SEARCH_SHARE)
                self.tried.add(build.digest)
        except Untestable as error:
            lines = (found[0] for found in map(_ERROR_LINE.match, error.output.splitlines()[-500:]) if found)
            return frozenset(name for line in lines for name in _QUOTED.findall(line))
        return None

    def _trials(
        self, pairs: Sequence[Pair], purpose: Purpose, doing: str, size: float = 0
    ) -> Iterator[list[Comparison | None]]:
        """Yields after each trial. None stands for a pair with identical artifacts."""
        confirming, fresh = purpose == "confirm", purpose in ("confirm", "remainder")
        builds: dict[Subset, Build] = {}
        for subset in dict.fromkeys(subset for pair in pairs for subset in pair):
            try:
                builds[subset] = self._build(subset, clean=confirming and self.clean)
            except Untestable:
                raise Broke(subset) from None
        sides = [(Side.of(builds[before]), Side.of(builds[after])) for before, after in pairs]
        tallies: list[Tally | None] = [None if a == b else self.bench.tally(a, b) for a, b in sides]
        wanted = [tally for tally in tallies if tally is not None]
        comparisons = [None if tally is None else tally.by_metric[self.quarry.metric.name] for tally in tallies]
        self.guesses += [comparison for comparison in comparisons if comparison is not None]
        self.path += [(purpose, b - a, c) for (a, b), c in zip(pairs, comparisons, strict=True) if c is not None]
        if not wanted:
            yield comparisons
            return
        for number in count(1):
            self.bench.lab.progress(f"{self.bench.scenario.name}: {doing}, trial {number}")
            try:
                self.bench.sample(
                    wanted,
                    patient=self.quarry.patient,
                    reuse=None if fresh else f"{self.care} {number}",
                    share=1.0 if confirming else SEARCH_SHARE,
                    sought=size / 100,
                )
            except Untestable as error:
                raise Broke(next(s for s, build in builds.items() if build.digest == error.build)) from None
            if len(wanted[0]):
                yield comparisons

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
        digests = [self._build(subset).digest for subset in (low, middle, high)]
        if len(set(digests)) < 3:
            return size * (digests[0] != digests[1]), size * (digests[1] != digests[2])
        for first, second in self._trials(
            [(low, middle), (middle, high)], "halve", f"halving {len(high - low)} hunks", size
        ):
            assert first is not None and second is not None
            sizes = self._size(first), self._size(second)
            error = max(self._error(first), self._error(second))
            # The log odds that the larger half holds the effect; the halves share an arm, hence the 3.
            odds = 2 * min(size, max(sizes)) * abs(sizes[0] - sizes[1]) / (3 * error**2)
            chosen = odds > 7 or error < size / 8
            known = abs(max(sizes) - self.threshold) > 2.5 * error
            if (chosen and known and self._enough(first, size)) or len(first) >= 12 * self.care:
                break
        return sizes

    def estimate(self, pair: Pair, size: float) -> float:
        for (comparison,) in self._trials([pair], "weigh", "weighing a suspect", size):
            found = self._size(comparison)
            if comparison is None:
                break
            odds = size * abs(found - size / 2) / self._error(comparison) ** 2
            if (odds > 7 and self._enough(comparison, size)) or len(comparison) >= 16 * self.care:
                break
        return found

    def _enough(self, comparison: Comparison, size: float) -> bool:
        """One layout can fake a small effect, but hardly a doubling."""
        return len(comparison) >= self.care + (size < 50)

    def confirm(self, pairs: Sequence[Pair], least: float) -> list[Effect | None]:
        alpha = self.attempts.next_alpha() / len(pairs)
        rulings: list[tuple[bool, Effect | None]] = []
        try:
            for comparisons in self._trials(pairs, "confirm", "confirming"):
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
        effect = comparison.effect(alpha, self.goal.threshold)
        size = self._size(comparison)
        near = 100 * self.quarry.sign * log_ratio(effect.low if self.quarry.sign > 0 else effect.high)
        # An estimate that only just reaches the threshold, on a wide interval, got there by being chosen.
        if effect.verdict in ("slower", "faster") and size >= 0.7 * least and near > self.threshold / 2:
            tight = near > max(self.threshold, size / 2) or len(comparison) >= 20
            return tight and self.goal.settled(effect), effect
        hopeless = len(comparison) >= 4 and size + 2.5 * self._error(comparison) < max(self.threshold, 0.7 * least)
        return hopeless or len(comparison) >= 80, None

    def settle(self, pair: Pair) -> tuple[Effect, float]:
        effect, size = UNMEASURED, 0.0
        try:
            for (comparison,) in self._trials([pair], "remainder", "measuring the remainder"):
                if comparison is None:
                    return Effect("same", 0.0, 0.0, 0.0, 1.0, basis="identical"), 0.0
                effect, size = comparison.effect(ALPHA, self.goal.threshold), self._size(comparison)
                far = effect.high if self.quarry.sign > 0 else -effect.low
                if effect.verdict in ("slower", "faster") or far < self.goal.threshold or len(comparison) >= 40:
                    break
                error = self._error(comparison)
                if len(comparison) >= 12 and size < max(self.threshold - 2 * error, error):  # no hint of more
                    break
        except OutOfBudget:
            if not effect.bounded:
                raise
        return effect, size if effect.verdict in ("slower", "faster") and size > 0 else 0.0

    def start_over(self) -> None:
        self.care += 1
