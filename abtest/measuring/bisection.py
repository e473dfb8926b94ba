"""Search each step that moved the number, as soon as it is known to have."""

from contextlib import suppress
from dataclasses import replace

from abtest.errors import OutOfBudget
from abtest.harnesses import units
from abtest.measuring import outputs
from abtest.measuring.budget import SEARCH_SHARE
from abtest.measuring.context import Context
from abtest.measuring.questions import Questions
from abtest.measuring.sampler import Sampler
from abtest.measuring.searched_step import SearchedStep
from abtest.measuring.steps import Steps
from abtest.measuring.subset_builds import Target
from abtest.measuring.variants import BuiltVariants
from abtest.model import CPU, WALL, Clues, Effect, Metric, Span, Subset
from abtest.search import priors
from abtest.search.confirming import Culprit
from abtest.search.oracle import Pair, hunks_of
from abtest.search.step_search import Brief
from abtest.series.hunks.series_hunks import Split
from abtest.stats.comparison import log_ratio
from abtest.stats.stopping import ENOUGH_TRIALS, SETTLED

# Halving finds one among so few hunks in three builds.
_TOO_FEW_FOR_PRIORS = 8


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

    def is_due(self) -> bool:
        """Whether a step that has moved is waiting for its search."""
        return not self.cut_short and self._next_span() is not None

    def has_found_enough(self) -> bool:
        """With `--until found`: something is confirmed, and every step that is known to have moved is searched."""
        return self._plan.until == "found" and bool(self.found) and self.moved().keys() <= self.searched.keys()

    def measure_elsewhere(self, name: str, context: Context, sampler: Sampler, seconds: float) -> None:
        """Each finding on another class of machine, within these seconds in all."""
        culprits = self.culprits()
        for step, culprit in culprits:
            sampler.budget.allow(seconds / len(culprits))
            step.measure_elsewhere(culprit, name, context, sampler)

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
        found = [(step, culprit) for step in self.searched.values() for culprit in step.culprits]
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
        target = target if had_moved else replace(target, sign=1, size=0)
        hunks, seen, clues = self.hunks_of(span), self._sampler.scenario.exercised, self._clues(span, metric, effect)
        sought = effect.percent if had_moved else SETTLED * threshold
        own = hunks.named(hunks_of([self._ends(span)]))
        brief = Brief(
            self._ends(span),
            effect if had_moved else None,
            log_ratio(threshold),
            priors.weights(own, hunks.relations.inert, clues, effect.percent, sought, seen),
            seeks_hidden=self._plan.find == "hidden",
            may_have_saved=_may_have_saved(metric, effect, clues),
            blur=log_ratio(effect.rounding) + log_ratio(effect.accident),
            rests_on_a_finding=self._plan.policy.rests_on_a_finding or self._plan.until == "found",
            not_run=frozenset() if self._plan.find == "hidden" else self._not_run(),
        )
        self.searched[span] = SearchedStep(self._context, self._sampler, span, hunks, target, brief)
        self.searched[span].run()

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

    def _not_run(self) -> Subset:
        seen = self._sampler.scenario.exercised
        return frozenset(seen.not_run if seen else ())

    def _clues(self, span: Span, metric: Metric, effect: Effect) -> Clues:
        """None are gathered where halving is as quick."""
        if len(hunks_of([self._ends(span)]) - self._not_run()) <= _TOO_FEW_FOR_PRIORS or effect.basis == "timeout":
            return Clues()
        return self._sampler.clues(self._steps.by_span()[span].builds, metric)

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

    def _find_without(self) -> None:
        slow = [(step, culprit) for step, culprit in self.culprits() if culprit.effect.percent > 0]
        if not slow or not all(step.hunks.is_whole for step, _ in slow):
            return
        subsets, everything = slow[0][0].subsets, frozenset(slow[0][0].hunks.hunks)
        blamed = [unit for _, culprit in slow for unit in culprit.groups[0]]
        options = (subsets.needs.minus(everything, blamed, frozenset(), guessing) for guessing in (False, True))
        self.without = next(filter(subsets.works, options), None)


def _may_have_saved(metric: Metric, effect: Effect, clues: Clues) -> bool:
    """Samples speak only of time."""
    if not clues.samples or not (metric in (WALL, CPU) or units.parse(metric.unit).is_timed):
        return True
    return priors.may_hide_the_opposite(clues, effect.percent, abs(effect.percent) / 2)


def _size(effect: Effect) -> float:
    return abs(log_ratio(effect.percent))
