"""Search each step that moved the number, as soon as it is known to have."""

import math
import random
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from abtest.errors import OutOfBudget
from abtest.experiments import outputs
from abtest.experiments.evidence import SEARCH_SHARE, Attempts, Evidence, Quarry
from abtest.experiments.steps import Steps
from abtest.model import UNMEASURED, Effect, Metric, Subset
from abtest.result import FileShare
from abtest.search.confirming import Culprit
from abtest.search.hunt import Hunt, narrowed
from abtest.search.oracle import Broke, Pair
from abtest.search.subsets import Subsets
from abtest.series import dependencies
from abtest.series.units import Units
from abtest.stats.comparison import log_ratio
from abtest.stats.stopping import Goal

_NARROWING_BUILDS = 8
_FILES_MEASURED = 12


@dataclass
class Search:
    last: int
    effect: Effect
    evidence: Evidence
    hunt: Hunt
    marks: dict[str, tuple[int, ...]] = field(default_factory=dict)
    spread: list[FileShare] = field(default_factory=list)


class Bisection:
    def __init__(self, steps: Steps, split: Callable[[], Units], attempts: Attempts) -> None:
        self.steps = steps
        self.split = split
        self.attempts = attempts
        self.searches: dict[tuple[int, int], Search] = {}
        self.cut_short = False
        self.without: Subset | None = None  # the series less its slow hunks, if that works

    @cached_property
    def units(self) -> Units:
        return self.split()

    def run(self) -> None:
        try:
            while self._search_next() or self.steps.advance(SEARCH_SHARE):
                pass
        except OutOfBudget:
            self.cut_short = True
        with suppress(OutOfBudget):
            self._find_without()
        while self.steps.advance():  # with what confirming did not need
            pass

    def guilty(self) -> dict[tuple[int, int], tuple[Metric, Effect]]:
        """Of several metrics, each step is searched by the one that moved most."""
        sought = ("slower", "faster") if self.steps.plan.find == "both" else (self.steps.plan.find,)
        guilty = {}
        for span, question in self.steps.segments().items():
            measured = zip(self.steps.bench.scenario.metrics, self.steps.survey.effects(question), strict=True)
            moved = [(metric, effect) for metric, effect in measured if effect.verdict in sought]
            if moved:
                guilty[span] = max(moved, key=lambda pair: _size(pair[1]))
        return guilty

    def _search_next(self) -> bool:
        ready = {
            s: found for s, found in self.guilty().items() if s not in self.searches and not self.steps.divisible(*s)
        }
        if not ready:
            return False
        doubts_builds = self.steps.survey.doubts_builds(SEARCH_SHARE)
        if not ready.keys() <= self.guilty().keys():  # the steps have to be measured again, on fresh builds
            return False
        span = max(ready, key=lambda span: _size(ready[span][1]))
        metric, effect = ready[span]
        plan, units = self.steps.plan, self.units
        step = units.through(span[0]), units.through(span[1])
        bench, ends = self.steps.bench, [self.steps.points[number] for number in span]
        expected = (
            outputs.expected(bench.trials, ends[0], ends[1], self.steps.base) if bench.scenario.compare_output else []
        )
        quarry = Quarry(
            metric, 1 if effect.percent > 0 else -1, effect.basis == "timeout", step[0], expected, doubts_builds
        )
        evidence = Evidence(bench, units.tree, quarry, Goal(plan.threshold, plan.precision), self.attempts)
        subsets = Subsets(list(units.hunks), units.relations, evidence, random.Random(plan.seed))
        subsets.assume_working(frozenset(), *step)
        hunt = Hunt(evidence, subsets, step, effect, plan.threshold)
        search = self.searches[span] = Search(span[1], effect, evidence, hunt)
        hunt.run()
        outcome = hunt.outcome()
        if outcome.culprits:
            blamed = ", ".join(sorted(unit for culprit in outcome.culprits for unit in culprit.blamed))
            self.steps.confirmed.append(blamed)
        with suppress(Broke):
            if outcome.thin:
                self._by_file(search, outcome.thin)
        for culprit in outcome.culprits:
            if len(culprit.groups[0]) == 1:
                self._narrow(search, culprit)
        return True

    def _narrow(self, search: Search, culprit: Culprit) -> None:
        """The same search, over the lines of one hunk, for a part that carries at least half of its effect."""
        (unit,) = culprit.groups[0]
        edits = {edit.id: edit for edit in self.units.edits[unit]}
        search.marks[unit] = tuple(sorted(row for edit in edits.values() for row in edit.rows))
        if len(edits) < 2:
            return
        plan, outer = self.steps.plan, search.evidence
        evidence = Evidence(outer.bench, outer.tree, outer.quarry, Goal(plan.threshold), Attempts())
        evidence.clean, evidence.builds_left, evidence.guesses = False, _NARROWING_BUILDS, outer.guesses
        low = culprit.whole - {unit}
        relations = dependencies.relations(self.units.edits_as_hunks(unit), {})
        subsets = Subsets([*low, *edits], relations, evidence, random.Random(plan.seed))
        step = low, low.union(edits)
        subsets.assume_working(*step)
        if part := narrowed(evidence, subsets, step, _size(culprit.effect), plan.threshold):
            search.marks[unit] = tuple(sorted(row for name in part.blamed for row in edits[name].rows))

    def _by_file(self, search: Search, thin: Pair) -> None:
        (low, high), subsets = thin, search.hunt.subsets
        by_file = defaultdict(set)
        for hunk in self.units.named(high - low - self.units.relations.inert):
            by_file[hunk.file].add(hunk.id)
        for rank, (file, units) in enumerate(sorted(by_file.items(), key=lambda item: -len(item[1]))):
            effect = UNMEASURED
            if len(by_file) == 1:
                effect = search.hunt.outcome().remainder or UNMEASURED
            elif rank < _FILES_MEASURED and subsets.works(low | units):
                effect = search.evidence.settle([(low, low | units)], math.inf)[0]
            elif rank < _FILES_MEASURED and subsets.works(high - units):
                effect = search.evidence.settle([(high - units, high)], math.inf)[0]
            search.spread.append(FileShare(file, len(units), effect))

    def _find_without(self) -> None:
        slow = [(search, culprit) for search, culprit in self.culprits() if culprit.effect.percent > 0]
        if not slow:
            return
        subsets, everything = slow[0][0].hunt.subsets, frozenset(self.units.hunks)
        blamed = [unit for _, culprit in slow for unit in culprit.groups[0]]
        options = (subsets.minus(everything, blamed, frozenset(), guessing) for guessing in (False, True))
        self.without = next(filter(subsets.works, options), None)

    def culprits(self) -> list[tuple[Search, Culprit]]:
        """Largest first."""
        found = [(search, culprit) for search in self.searches.values() for culprit in search.hunt.outcome().culprits]
        return sorted(found, key=lambda pair: -_size(pair[1].effect))


def _size(effect: Effect) -> float:
    return 100 * abs(log_ratio(effect.percent))
