"""The search of one step on real builds, and the measurements that follow from what it finds."""

import random
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from abtest.errors import AbtestError
from abtest.hunk_ids import HunkId
from abtest.measuring.context import Context
from abtest.measuring.oracle import MeasuringOracle
from abtest.measuring.sampler import Sampler
from abtest.measuring.subset_builds import SubsetBuilds, Target
from abtest.model import UNMEASURED, Effect, Span
from abtest.result import FileShare
from abtest.search.confirming import Culprit
from abtest.search.oracle import Broke, Pair
from abtest.search.step_search import Brief, StepSearch, narrowed
from abtest.search.subsets import Subsets
from abtest.series.hunks import dependencies, marks
from abtest.series.hunks.series_hunks import SeriesHunks
from abtest.stats.alpha import ConfirmationAlpha
from abtest.stats.comparison import log_ratio

_NARROWING_BUILDS = 8
_FILES_MEASURED = 12


class SearchedStep:
    def __init__(
        self, context: Context, sampler: Sampler, span: Span, hunks: SeriesHunks, target: Target, brief: Brief
    ) -> None:
        self._context = context
        self._sampler = sampler
        self.span = span
        self.hunks = hunks
        self.target = target
        self.builds = SubsetBuilds(context.builds, sampler, hunks.tree, target)
        self.oracle = MeasuringOracle(context, sampler, self.builds, target, ("search", *span))
        rng, working = random.Random(context.plan.seed), [frozenset(), *brief.step]
        self.subsets = Subsets(list(hunks.hunks), hunks.relations, self.builds, rng, working, hunks.commits_in_merges())
        self.search = StepSearch(self.oracle, self.subsets, brief)
        self.marks: dict[HunkId, tuple[int, ...]] = {}  # the lines that carry a hunk's effect
        self.spread: list[FileShare] = []
        self.elsewhere: dict[Culprit, dict[str, Effect]] = defaultdict(dict)  # by class of machine

    @property
    def culprits(self) -> list[Culprit]:
        return [*self.search.conclusion.culprits, *self.search.conclusion.hidden]

    def run(self) -> None:
        self.search.run()
        conclusion = self.search.conclusion
        if conclusion.thin and conclusion.remainder:
            with suppress(Broke):
                self._measure_by_file(conclusion.thin, conclusion.remainder)
        for culprit in self.culprits:
            if len(culprit.groups[0]) == 1:
                self._narrow(culprit, *culprit.groups[0])

    def measure_elsewhere(self, culprit: Culprit, name: str, context: Context, sampler: Sampler) -> None:
        builds = SubsetBuilds(context.builds, sampler, self.hunks.tree, self.target)
        oracle = MeasuringOracle(context, sampler, builds, self.target, ("finding", *sorted(culprit.blamed)))
        self.elsewhere[culprit][name] = UNMEASURED
        with suppress(Broke, AbtestError):  # a subset need not work on every class
            self.elsewhere[culprit][name] = oracle.settled_effect(culprit.pair)

    def _narrow(self, culprit: Culprit, unit: HunkId) -> None:
        """The same search, over the lines of one hunk. It blames no hunk, so it may be quicker and less sure."""
        plan, hunk = self._context.plan, self.hunks.hunks[unit]
        edits = {edit.id: edit for edit in self.hunks.edits(unit)}
        self.marks[unit] = marks.of(hunk, [row for edit in edits.values() for row in edit.rows], narrowed=False)
        if len(edits) < 2 or marks.is_short(hunk) or plan.until == "found":
            return
        context = replace(self._context, plan=replace(plan, precision=None), confirmation_alpha=ConfirmationAlpha())
        target = replace(self.target, most_builds=_NARROWING_BUILDS)
        builds = SubsetBuilds(context.builds, self._sampler, self.hunks.tree, target)
        oracle = MeasuringOracle(context, self._sampler, builds, target, ("lines", unit))
        low = culprit.whole - {unit}
        ends = low, low.union(edits)
        relations = dependencies.relations(self.hunks.edits_as_hunks(unit), {})
        subsets = Subsets([*low, *edits], relations, builds, random.Random(plan.seed), working=ends)
        least = max(log_ratio(plan.threshold), abs(log_ratio(culprit.effect.percent)) / 2)
        if part := narrowed(oracle, subsets, ends, least):
            self.marks[unit] = marks.of(hunk, [row for name in part.blamed for row in edits[name].rows], narrowed=True)

    def _measure_by_file(self, thin: Pair, remainder: Effect) -> None:
        low, high = thin
        by_file = defaultdict(set)
        for hunk in self.hunks.named(high - low - self.subsets.inert):
            by_file[hunk.file].add(hunk.id)
        for rank, (file, ids) in enumerate(sorted(by_file.items(), key=lambda item: -len(item[1]))):
            effect = UNMEASURED
            if len(by_file) == 1:
                effect = remainder
            elif rank < _FILES_MEASURED and self.subsets.works(low | ids):
                effect = self.oracle.settled_effect((low, low | ids))
            elif rank < _FILES_MEASURED and self.subsets.works(high - ids):
                effect = self.oracle.settled_effect((high - ids, high))
            self.spread.append(FileShare(file, len(ids), effect))
