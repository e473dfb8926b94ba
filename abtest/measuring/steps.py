"""The series step by step, with its rivals: which questions are asked, and when they are answered."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from abtest.errors import TimedOut, Untestable
from abtest.measuring import known_so_far
from abtest.measuring.context import Context
from abtest.measuring.focus import Focus, Unsettled
from abtest.measuring.horizon import LongTrials
from abtest.measuring.questions import Question, Questions
from abtest.measuring.sampler import Manner, Sampler
from abtest.measuring.variants import BASE, BuiltVariants, fatal
from abtest.model import Metric, Span
from abtest.planning.plan import Plan
from abtest.progress import TrialStarted
from abtest.search import priors
from abtest.stats import alpha, claims, failures

# bisect halves a series longer than this, rather than build every patch.
_LONG = 8
# It looks for steps that cancel at no more than this many points.
_MOST_POINTS = 33
# It follows no more benchmarks than this through such a series.
_MOST_FOLLOWED = 4
# After so many trials, two halves that have not moved are no longer put first.
_TRIALS_FOR_A_HALF = 30
# Unpadded builds decide no verdict, and are not worth running for more metrics of a suite than this.
_FEW_METRICS = 8


def alpha_per_interval(plan: Plan) -> float:
    variants, metrics = plan.variants, sum(len(scenario.metrics) for scenario in plan.scenarios)
    return alpha.per_interval(
        len(variants.patches), _is_halved(plan), len(variants.rivals), len(variants.alone), metrics * plan.alpha_shares
    )


def _is_halved(plan: Plan) -> bool:
    return plan.command in ("bisect", "history") and len(plan.variants.patches) > _LONG


class Steps:
    def __init__(self, context: Context, sampler: Sampler, variants: BuiltVariants, questions: Questions) -> None:
        self._plan = context.plan
        self._goal = context.goal
        self._listener = context.listener
        self._sampler = sampler
        self._variants = variants
        self._questions = questions
        self._failed_once: set[str] = set()  # digests
        self._earlier_trials = context.earlier_trials
        self._halves: list[tuple[Span, Span]] = []  # of each step that had moved
        self.focus = Focus(context.plan, sampler.scenario, questions)
        self.horizon = LongTrials(sampler, questions, context.plan.threshold)
        self.claim = claims.parse(self._plan.claim) if self._plan.claim else None

    def build(self) -> None:
        self._variants.build(self._plan.points if _is_halved(self._plan) else range(1, self._variants.last))
        self._ask()
        self._questions.adopt(self._earlier_trials)

    def _ask(self) -> None:
        variants, questions = self._variants, self._questions
        for build in (*variants.points.values(), *variants.rivals, *variants.alone.values()):
            questions.ask(variants.base, build)
        for rival in variants.rivals:
            questions.ask(variants.tip, rival)
        for first, last in pairwise(sorted(variants.points)):
            questions.ask(variants.points[first], variants.points[last])

    @property
    def overall(self) -> Question:
        return self._questions.about(self._variants.base, self._variants.tip)

    def by_span(self) -> dict[Span, Question]:
        points = self._variants.points
        return {(a, b): self._questions.about(points[a], points[b]) for a, b in pairwise(sorted(points))}

    def is_claimed(self, metric: Metric) -> bool:
        """A claim of speed says nothing of the memory that is measured beside it."""
        return not metric.is_memory or all(other.is_memory for other in self._sampler.scenario.metrics)

    def advance(self, share: float = 1.0, found: str = "") -> bool:
        """Halve a step or run one trial. False when nothing is left to learn. `found` is for the progress line."""
        if self.horizon.is_due(self.overall):
            self._listener(TrialStarted(self._sampler.scenario.name, len(self._sampler.trials) + 1, "a long trial"))
            try:
                self.horizon.look(self.overall, share)
            except Untestable as error:
                self._handle(error)
            return True
        unsettled, manner = self._unsettled(), Manner(share=share)
        if just_halved := self._undecided_halves(unsettled):
            unsettled, manner = just_halved, replace(manner, as_built=False)
        if self._sampler.scenario.is_selective:
            attention = self.focus.next(self.overall, unsettled)
            chosen, is_brief = set(attention.metrics), not attention.share_of_time
            unsettled = {question: metrics for question, metrics in unsettled.items() if chosen.intersection(metrics)}
            unsettled = unsettled or ({self.overall: attention.metrics} if chosen else {})
            manner = replace(manner, metrics=attention.metrics, share_of_time=attention.share_of_time)
            manner = replace(manner, as_built=manner.as_built and not is_brief and len(chosen) <= _FEW_METRICS)
        spans = self._spans_to_halve(everywhere=not unsettled)
        if spans:
            have_moved = [span for span in spans if self._verdicts(self.by_span()[span]) & set(self._plan.sought)]
            for span in spans:
                self._halve(span, has_moved=span in have_moved)
        elif unsettled:
            self._listener(self._event(unsettled, manner, found))
            self._measure(list(unsettled), manner)
        self._ask()
        return bool(spans or unsettled)

    def _unsettled(self) -> Unsettled:
        """The questions that need more trials, and of which metrics."""
        variants, questions, metrics = self._variants, self._questions, self._sampler.scenario.metrics
        if any(map(failures.rose, questions.effects(self.overall))):
            return {}
        undecided = [metric for metric in metrics if not self._is_decided(metric)]
        if self._plan.gate and not undecided:
            return {}
        others = [questions.about(variants.base, build) for build in (*variants.rivals, *variants.alone.values())]
        others += [questions.about(variants.tip, rival) for rival in variants.rivals]
        of_steps = self._followed(undecided)
        unsettled = {question: questions.unsettled(question, of_steps) for question in self.by_span().values()}
        unsettled |= {question: questions.unsettled(question, metrics) for question in others}
        if undecided:
            unsettled = {self.overall: undecided + unsettled.pop(self.overall, []), **unsettled}
        return {question: metrics for question, metrics in unsettled.items() if metrics}

    def _followed(self, undecided: list[Metric]) -> Sequence[Metric]:
        """The metrics for which each step is to be settled."""
        scenario = self._sampler.scenario
        if scenario.is_selective and self._plan.gate:
            return undecided
        if scenario.is_selective and _is_halved(self._plan) and self._plan.command == "bisect":
            effects = dict(zip(scenario.metrics, self._questions.effects(self.overall), strict=True))
            moved = [metric for metric, effect in effects.items() if effect.verdict in self._plan.sought]
            return sorted(moved, key=lambda metric: -abs(effects[metric].percent))[:_MOST_FOLLOWED] or scenario.metrics
        return scenario.metrics

    def _undecided_halves(self, unsettled: Unsettled) -> Unsettled:
        """In a history, which half has moved is asked before all else. The halves that have not pile up."""
        steps = self.by_span()
        for spans in self._halves if self._plan.variants.is_history else ():
            halves = [steps[span] for span in spans if span in steps]
            if len(halves) == 2 and not any(self._verdicts(half) & set(self._plan.sought) for half in halves):
                waiting = {h: unsettled[h] for h in halves if h in unsettled and len(h.across) < _TRIALS_FOR_A_HALF}
                if waiting:
                    return waiting
        return {}

    def _verdicts(self, question: Question) -> set[str]:
        return {effect.verdict for effect in self._questions.effects(question)}

    def _is_decided(self, metric: Metric) -> bool:
        if self.overall.comparison(metric).blind:
            return True
        overall = self._questions.effect(self.overall, metric)
        if self.claim and self.is_claimed(metric):
            return self.claim.decided(overall, metric, self._goal, self._plan.gate)
        return self._goal.decided(overall)

    def _spans_to_halve(self, everywhere: bool) -> list[Span]:
        """Steps that moved the way sought; and if none moved, all of them, since two inside one may cancel."""
        steps = self.by_span()
        sought, other_way = [], []
        for span, question in steps.items():
            verdicts = self._verdicts(question)
            if verdicts & set(self._plan.sought):
                sought.append(span)
            elif verdicts & {"slower", "faster"}:
                other_way.append(span)
        may_cancel = not (sought or other_way or self._plan.gate or self._plan.command == "history")
        if everywhere and may_cancel and len(steps) * 2 < _MOST_POINTS:
            sought = list(steps)
        sought, other_way = ([s for s in spans if self._variants.next_between(*s)] for spans in (sought, other_way))
        return sought + [span for span in other_way if everywhere and not self._plan.gate and self._may_hide(span)]

    def _may_hide(self, span: Span) -> bool:
        """This step moved the other way. Yet some function moved the way sought."""
        step = self.by_span()[span]
        measured = zip(self._sampler.scenario.metrics, self._questions.effects(step), strict=True)
        metric, effect = max(measured, key=lambda pair: abs(pair[1].percent))
        clues = self._sampler.clues(*step.builds, metric)
        return priors.may_hide_the_opposite(clues, effect.percent, self._plan.threshold)

    def _halve(self, span: Span, has_moved: bool) -> None:
        while number := self._variants.next_between(*span):
            self._variants.add_points([number])
            if number in self._variants.points:
                self._halves += [((span[0], number), (number, span[1]))] if has_moved else []
                return

    def _measure(self, waiting: list[Question], manner: Manner) -> None:
        variants, trials = self._variants, self._sampler.trials
        # A first timeout may be a stall of the machine. To bisect, every one is a result.
        patient = self._plan.command == "bisect" or not (trials and trials[-1].timed_out)
        try:
            self._questions.measure(waiting, (variants.base, variants.tip), replace(manner, patient=patient))
        except Untestable as error:
            self._handle(error)
        timed_out = [{trial.builds[arm] for arm in trial.timed_out} for trial in trials[-2:]]
        if len(timed_out) == 2 and all(variants.base.digest in digests for digests in timed_out):
            raise fatal(BASE, TimedOut("run", f"timed out: `timeout` is {trials[-1].timeout:g} s", ""))

    def _handle(self, error: Untestable) -> None:
        base, tip = self._variants.base, self._variants.tip
        if error.build not in (base.digest, tip.digest, *self._failed_once):  # no patch is stepped over for one failure
            self._failed_once.add(error.build)
            return
        if error.build == tip.digest:  # if the scenario fails everywhere, the base is the one to name
            try:
                self._sampler.try_out(self._sampler.seed_of(("the base alone",)), base, patient=False)
            except Untestable as on_base:
                raise fatal(BASE, on_base) from None
        self._variants.drop(error)

    def _event(self, unsettled: Unsettled, manner: Manner, found: str) -> TrialStarted:
        scenario = self._sampler.scenario
        overall = dict(zip(scenario.metrics, self._questions.effects(self.overall), strict=True))
        moved = [span for span, step in self.by_span().items() if self._verdicts(step) & set(self._plan.sought)]
        so_far = known_so_far.text(overall, len(unsettled), moved if self._variants.last > 1 else [], found)
        count = len({metric.benchmark for metric in manner.metrics})
        purpose = f"{'measuring' if manner.share_of_time else 'a first look at'} {count} benchmark{'s' * (count > 1)}"
        return TrialStarted(scenario.name, len(self._sampler.trials) + 1, purpose * bool(count), so_far)
