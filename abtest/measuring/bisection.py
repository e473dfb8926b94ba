"""Search each step that moved the number, as soon as it is known to have."""

import random
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace

from abtest.errors import AbtestError, OutOfBudget
from abtest.harnesses import units
from abtest.hunk_ids import HunkId
from abtest.measuring import outputs
from abtest.measuring.budget import SEARCH_SHARE
from abtest.measuring.context import Context
from abtest.measuring.oracle import MeasuringOracle
from abtest.measuring.questions import Questions
from abtest.measuring.sampler import Sampler
from abtest.measuring.steps import Steps
from abtest.measuring.subset_builds import SubsetBuilds, Target
from abtest.measuring.variants import BuiltVariants
from abtest.model import CPU, UNMEASURED, WALL, Effect, Metric, Span, Subset
from abtest.result import FileShare
from abtest.search import priors
from abtest.search.confirming import Culprit
from abtest.search.oracle import Broke, Pair, hunks_of
from abtest.search.step_search import Brief, StepSearch, narrowed
from abtest.search.subsets import Subsets, Weights
from abtest.series.hunks import dependencies, marks
from abtest.series.hunks.series_hunks import SeriesHunks, Split
from abtest.stats.alpha import ConfirmationAlpha
from abtest.stats.comparison import log_ratio
from abtest.stats.stopping import ENOUGH_TRIALS, SETTLED

_NARROWING_BUILDS = 8
_FILES_MEASURED = 12
# Halving finds one among so few hunks in three builds.
_TOO_FEW_FOR_PRIORS = 8


@dataclass(frozen=True)
class SearchedStep:
    """One step's search, and all that it works with."""

    span: Span
    hunks: SeriesHunks
    effect: Effect
    target: Target
    builds: SubsetBuilds
    oracle: MeasuringOracle
    subsets: Subsets
    search: StepSearch
    marks: dict[HunkId, tuple[int, ...]] = field(default_factory=dict)  # the lines that carry a hunk's effect
    spread: list[FileShare] = field(default_factory=list)


class Bisection:
    def __init__(
        self,
        context: Context,
        sampler: Sampler,
        variants: BuiltVariants,
        questions: Questions,
        steps: Steps,
        split: Split,
    ) -> None:
        self._context = context
        self._plan = context.plan
        self._sampler = sampler
        self._variants = variants
        self._questions = questions
        self._steps = steps
        self.hunks_of = split  # a series in which nothing moves is never split
        self.searched: dict[Span, SearchedStep] = {}
        self.cut_short = False
        self.found = ""  # the culprits' names, for the progress line
        self.elsewhere: dict[Pair, dict[str, Effect]] = defaultdict(dict)  # by confirmed pair and class of machine
        self.without: Subset | None = None  # the series less its slow hunks, if that works

    def search_next(self, steps_are_settled: bool) -> bool:
        """Search one step. False if none is waiting for that."""
        # A step that is slower as a whole will mostly have shown it after some trials, and is searched as such.
        span = self._next_span() or self._next_to_look_inside(0 if steps_are_settled else ENOUGH_TRIALS)
        if span is None or self.cut_short:
            return False
        try:
            self._search(span)
        except OutOfBudget:
            self.cut_short = True
        self.found = ", ".join(unit for _, culprit in self.culprits() for unit in sorted(culprit.blamed))
        self.without = None
        if not self._next_span():
            with suppress(OutOfBudget):
                self._find_without()
        return True

    def has_found_enough(self) -> bool:
        """With `--until found`: something is confirmed, and every step that is known to have moved is searched."""
        return self._plan.until == "found" and bool(self.found) and self.moved().keys() <= self.searched.keys()

    def measure_elsewhere(self, name: str, context: Context, sampler: Sampler, seconds: float) -> None:
        """Each finding on another class of machine, within these seconds in all."""
        culprits = self.culprits()
        for number, (step, culprit) in enumerate(culprits):
            sampler.budget.allow(seconds / len(culprits))
            builds = SubsetBuilds(context.builds, sampler, step.hunks.tree, step.target)
            oracle = MeasuringOracle(context, sampler, builds, step.target, ("finding", number))
            self.elsewhere[culprit.pair][name] = UNMEASURED
            with suppress(Broke, AbtestError):  # a subset need not work on every class
                self.elsewhere[culprit.pair][name] = oracle.settled_effect(culprit.pair)

    def moved(self) -> dict[Span, tuple[Metric, Effect]]:
        """The steps that went the way sought. Of several metrics, each is searched by the one that moved most."""
        moved = {}
        for span, question in self._steps.by_span().items():
            measured = zip(self._sampler.scenario.metrics, self._questions.effects(question), strict=True)
            candidates = [
                (m, effect) for m, effect in measured if effect.verdict in self._plan.sought and not m.assumed
            ]
            if candidates and self._is_searched_as_moved(span):
                moved[span] = max(candidates, key=lambda candidate: _size(candidate[1]))
        return moved

    def culprits(self) -> list[tuple[SearchedStep, Culprit]]:
        """Largest first."""
        conclusions = [(step, step.search.conclusion) for step in self.searched.values()]
        found = [(step, culprit) for step, each in conclusions for culprit in (*each.culprits, *each.hidden)]
        return sorted(found, key=lambda pair: -_size(pair[1].effect))

    def _next_span(self) -> Span | None:
        """The largest step that has moved and cannot be halved further."""
        sizes = {span: _size(effect) for span, (_, effect) in self.moved().items() if span not in self.searched}
        ready = [span for span in sizes if not self._variants.next_between(*span)]
        return max(ready, key=lambda span: sizes[span], default=None)

    def _search(self, span: Span) -> None:
        """A step that has not moved is searched for hidden slowdowns, by the scenario's first metric."""
        had_moved = span in self.moved()
        metric = self.moved()[span][0] if had_moved else self._sampler.scenario.metrics[0]
        self._questions.measure_twins(SEARCH_SHARE, metric)
        if had_moved and span not in self.moved():  # the twins differ, so the steps are measured again
            return
        effect, threshold = self._questions.effect(self._steps.by_span()[span], metric), self._plan.threshold
        target = self._target(span, metric, effect)
        builds, oracle, subsets = self._tools("search", span, target if had_moved else replace(target, sign=1, size=0))
        likely = self._priors(span, metric, effect, sought=effect.percent if had_moved else SETTLED * threshold)
        brief = Brief(
            self._ends(span),
            effect if had_moved else None,
            log_ratio(threshold),
            likely,
            seeks_hidden=self._plan.find == "hidden",
            may_have_saved=self._may_have_saved(span, metric, effect, likely),
            blur=log_ratio(effect.rounding) + log_ratio(effect.accident),
        )
        search = StepSearch(oracle, subsets, brief)
        step = SearchedStep(span, self.hunks_of(span), effect, target, builds, oracle, subsets, search)
        self.searched[span] = step
        search.run()
        conclusion = search.conclusion
        if conclusion.thin and had_moved:
            with suppress(Broke):
                self._measure_by_file(step, conclusion.thin, conclusion.remainder or UNMEASURED)
        for culprit in (*conclusion.culprits, *conclusion.hidden):
            self._narrow(step, culprit)

    def _is_searched_as_moved(self, span: Span) -> bool:
        """False if it was searched for hidden slowdowns before it had moved."""
        return all(step.search.brief.effect for step in self._searched_around(span))

    def _searched_around(self, span: Span) -> list[SearchedStep]:
        return [step for (first, last), step in self.searched.items() if first <= span[0] and span[1] <= last]

    def _next_to_look_inside(self, trials: int) -> Span | None:
        """A step that has had so many trials, and that no other search is waiting for."""
        waiting = self.moved().keys() - self.searched.keys()
        for span, question in self._steps.by_span().items() if self._plan.find == "hidden" else ():
            is_ready = not question.identical and len(question.across) >= trials and span not in waiting
            if is_ready and not self._searched_around(span):
                return span
        return None

    def _ends(self, span: Span) -> Pair:
        return self.hunks_of(span).through(span[0]), self.hunks_of(span).through(span[1])

    def _tools(self, purpose: str, span: Span, target: Target) -> tuple[SubsetBuilds, MeasuringOracle, Subsets]:
        hunks = self.hunks_of(span)
        builds = SubsetBuilds(self._context.builds, self._sampler, hunks.tree, target)
        oracle = MeasuringOracle(self._context, self._sampler, builds, target, (purpose, *span))
        rng, working = random.Random(self._plan.seed), [frozenset(), *self._ends(span)]
        return (
            builds,
            oracle,
            Subsets(list(hunks.hunks), hunks.relations, builds, rng, working, hunks.commits_in_merges()),
        )

    def _priors(self, span: Span, metric: Metric, effect: Effect, sought: float) -> Weights:
        hunks, ids = self.hunks_of(span), hunks_of([self._ends(span)])
        if len(ids) <= _TOO_FEW_FOR_PRIORS or effect.basis == "timeout":
            return {}
        clues = self._sampler.clues(*self._steps.by_span()[span].builds, metric)
        return priors.weights(hunks.named(ids), hunks.relations.inert, clues, effect.percent, sought)

    def _may_have_saved(self, span: Span, metric: Metric, effect: Effect, likely: Weights) -> bool:
        """Samples speak only of time, and are at hand only where they have given priors."""
        if not likely or not (metric in (WALL, CPU) or units.parse(metric.unit).is_timed):
            return True
        clues = self._sampler.clues(*self._steps.by_span()[span].builds, metric)
        return not clues.samples or priors.may_hide_the_opposite(clues, effect.percent, abs(effect.percent) / 2)

    def _target(self, span: Span, metric: Metric, effect: Effect) -> Target:
        before, after = (self._variants.points[number] for number in span)
        expected = outputs.expected(self._sampler.trials, before, after, self._variants.base)
        return Target(
            metric,
            sign=1 if effect.percent > 0 else -1,
            size=_size(effect),
            basis=effect.basis,
            start=self._ends(span)[0],
            outputs=expected if self._sampler.scenario.compare_output else [],
            doubts_builds=self._questions.doubts_builds(metric),
            accident=self._questions.accidents.get(metric.name, 0),
        )

    def _narrow(self, step: SearchedStep, culprit: Culprit) -> None:
        """The same search, over the lines of one hunk. It blames no hunk, so it may be quicker and less sure."""
        if len(culprit.groups[0]) > 1:
            return
        (unit,) = culprit.groups[0]
        edits = {edit.id: edit for edit in step.hunks.edits(unit)}
        hunk = step.hunks.hunks[unit]
        step.marks[unit] = marks.of(hunk, [row for edit in edits.values() for row in edit.rows], narrowed=False)
        if len(edits) < 2 or marks.is_short(hunk) or self._plan.until == "found":
            return
        context = replace(
            self._context, plan=replace(self._plan, precision=None), confirmation_alpha=ConfirmationAlpha()
        )
        target = replace(step.target, most_builds=_NARROWING_BUILDS)
        builds = SubsetBuilds(context.builds, self._sampler, step.hunks.tree, target)
        oracle = MeasuringOracle(context, self._sampler, builds, target, ("lines", unit))
        low = culprit.whole - {unit}
        ends = low, low.union(edits)
        relations = dependencies.relations(step.hunks.edits_as_hunks(unit), {})
        subsets = Subsets([*low, *edits], relations, builds, random.Random(self._plan.seed), working=ends)
        least = max(log_ratio(self._plan.threshold), _size(culprit.effect) / 2)
        if part := narrowed(oracle, subsets, ends, least):
            step.marks[unit] = marks.of(hunk, [row for name in part.blamed for row in edits[name].rows], narrowed=True)

    def _measure_by_file(self, step: SearchedStep, thin: Pair, remainder: Effect) -> None:
        low, high = thin
        by_file = defaultdict(set)
        for hunk in step.hunks.named(high - low - step.subsets.inert):
            by_file[hunk.file].add(hunk.id)
        for rank, (file, ids) in enumerate(sorted(by_file.items(), key=lambda item: -len(item[1]))):
            effect = UNMEASURED
            if len(by_file) == 1:
                effect = remainder
            elif rank < _FILES_MEASURED and step.subsets.works(low | ids):
                effect = step.oracle.settled_effect((low, low | ids))
            elif rank < _FILES_MEASURED and step.subsets.works(high - ids):
                effect = step.oracle.settled_effect((high - ids, high))
            step.spread.append(FileShare(file, len(ids), effect))

    def _find_without(self) -> None:
        slow = [(step, culprit) for step, culprit in self.culprits() if culprit.effect.percent > 0]
        if not slow or not all(step.hunks.is_whole for step, _ in slow):
            return
        subsets, everything = slow[0][0].subsets, frozenset(slow[0][0].hunks.hunks)
        blamed = [unit for _, culprit in slow for unit in culprit.groups[0]]
        options = (subsets.minus(everything, blamed, frozenset(), guessing) for guessing in (False, True))
        self.without = next(filter(subsets.works, options), None)


def _size(effect: Effect) -> float:
    return abs(log_ratio(effect.percent))
