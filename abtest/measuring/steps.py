"""The series step by step, with its rivals: which questions are asked, and when they are answered."""

from itertools import pairwise

from abtest.errors import TimedOut, Untestable
from abtest.measuring.context import Context
from abtest.measuring.questions import Question, Questions
from abtest.measuring.sampler import Manner, Sampler
from abtest.measuring.variants import BASE, BuiltVariants, fatal
from abtest.model import NO_HIGH, Metric
from abtest.planning.plan import Plan
from abtest.progress import TrialStarted
from abtest.search import priors
from abtest.stats import alpha, claims, failures

# bisect halves a series longer than this, rather than build every patch.
_LONG = 8
# It looks for steps that cancel at no more than this many points.
_MOST_POINTS = 33

Span = tuple[int, int]  # the number of patches applied before a step, and after it


def alpha_per_interval(plan: Plan) -> float:
    variants, metrics = plan.variants, sum(len(scenario.metrics) for scenario in plan.scenarios)
    return alpha.per_interval(
        len(variants.patches), _is_halved(plan), len(variants.rivals), len(variants.alone), metrics
    )


def _is_halved(plan: Plan) -> bool:
    return plan.command == "bisect" and len(plan.variants.patches) > _LONG


class Steps:
    def __init__(self, context: Context, sampler: Sampler, variants: BuiltVariants, questions: Questions) -> None:
        self._plan = context.plan
        self._goal = context.goal
        self._listener = context.listener
        self._sampler = sampler
        self._variants = variants
        self._questions = questions
        self._failed_once: set[str] = set()  # digests
        self.claim = claims.parse(self._plan.claim) if self._plan.claim else None

    def build(self) -> None:
        self._variants.build(every_patch=not _is_halved(self._plan))
        self._ask()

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
        waiting = self._waiting()
        spans = self._spans_to_halve(everywhere=not waiting)
        if spans:
            for span in spans:
                self._halve(span)
        elif waiting:
            self._listener(self._event(waiting, found))
            self._measure(waiting, share)
        self._ask()
        return bool(spans or waiting)

    def _waiting(self) -> list[Question]:
        """The questions that need more trials."""
        variants, questions = self._variants, self._questions
        if failures.rose(questions.effects(self.overall)[0]):
            return []
        asked = list(self.by_span().values())
        asked += [questions.about(variants.base, build) for build in (*variants.rivals, *variants.alone.values())]
        asked += [questions.about(variants.tip, rival) for rival in variants.rivals]
        waiting = [question for question in asked if questions.is_open(question)]
        if not all(self._is_decided(metric) for metric in self._sampler.scenario.metrics):
            return [self.overall, *waiting]
        return [] if self._plan.gate else waiting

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
            verdicts = {effect.verdict for effect in self._questions.effects(question)}
            if verdicts & set(self._plan.sought):
                sought.append(span)
            elif verdicts & {"slower", "faster"}:
                other_way.append(span)
        if everywhere and not (sought or other_way or self._plan.gate) and len(steps) * 2 < _MOST_POINTS:
            sought = list(steps)
        sought, other_way = ([s for s in spans if self._variants.unbuilt_between(*s)] for spans in (sought, other_way))
        return sought + [span for span in other_way if everywhere and not self._plan.gate and self._may_hide(span)]

    def _may_hide(self, span: Span) -> bool:
        """This step moved the other way. Yet some function moved the way sought."""
        effect = max(self._questions.effects(self.by_span()[span]), key=lambda effect: abs(effect.percent))
        clues = self._sampler.clues(*(self._variants.points[number] for number in span))
        return priors.may_hide_the_opposite(clues, effect.percent, self._plan.threshold)

    def _halve(self, span: Span) -> None:
        for number in self._variants.unbuilt_between(*span):
            self._variants.add_points([number])
            if number in self._variants.points:
                return

    def _measure(self, waiting: list[Question], share: float) -> None:
        variants, trials = self._variants, self._sampler.trials
        # A first timeout may be a stall of the machine. To bisect, every one is a result.
        patient = self._plan.command == "bisect" or not (trials and trials[-1].timed_out)
        try:
            self._questions.measure(waiting, (variants.base, variants.tip), Manner(patient, share))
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

    def _event(self, waiting: list[Question], found: str) -> TrialStarted:
        effect = self._questions.effects(self.overall)[0]
        so_far = f"{len(set(waiting))} open"
        if effect.trials:
            bounds = f" [{effect.low:+.1f}, {effect.high:+.1f}]" if effect.high < NO_HIGH else ""
            so_far = f"overall {effect.percent:+.1f}%{bounds}, {so_far}"
        if found:
            so_far += f"; found {found} (Ctrl-C reports)"
        return TrialStarted(self._sampler.scenario.name, len(self._sampler.trials) + 1, so_far=so_far)
