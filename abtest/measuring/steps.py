"""The series step by step, with its rivals: which pairs of builds are compared, and which steps are halved."""

from itertools import pairwise

from abtest.errors import TimedOut, Untestable
from abtest.measuring.context import Context
from abtest.measuring.questions import Question, Questions
from abtest.measuring.sampler import Sampler
from abtest.measuring.variants import BASE, BuiltVariants, fatal
from abtest.model import Build, Setting, Span
from abtest.search import priors

# Steps that may cancel are sought until the series has been cut into so many.
_MOST_STEPS = 32


class Steps:
    def __init__(self, context: Context, sampler: Sampler, variants: BuiltVariants, questions: Questions) -> None:
        self._plan = context.plan
        self._sampler = sampler
        self._variants = variants
        self._questions = questions
        self._failed_once: set[str] = set()  # digests
        self.has_only_ends = True

    def build_ends(self) -> None:
        self._variants.build_ends()
        self._ask()

    def build_the_others(self) -> None:
        self.has_only_ends = False
        self._variants.add_points(self._plan.points if self._plan.policy.halves else range(1, self._variants.last))
        self._ask()
        self._variants.build_rivals()
        self._ask()

    def _ask(self) -> None:
        variants, questions = self._variants, self._questions
        for build in (*variants.points.values(), *variants.rivals, *variants.alone.values()):
            questions.ask(variants.base, build)
        for rival in variants.rivals:
            questions.ask(variants.tip, rival)
        for builds in (builds for setting in variants.by_setting for builds in self._compared_for(setting)):
            questions.ask(*builds)
        for first, last in pairwise(sorted(variants.points)):
            questions.ask(variants.points[first], variants.points[last])

    @property
    def overall(self) -> Question:
        return self._questions.about(self._variants.base, self._variants.tip)

    def by_span(self) -> dict[Span, Question]:
        points = self._variants.points
        return {(a, b): self._questions.about(points[a], points[b]) for a, b in pairwise(sorted(points))}

    def of_rivals(self) -> list[Question]:
        """And of each patch alone."""
        variants, about = self._variants, self._questions.about
        against_base = [about(variants.base, build) for build in (*variants.rivals, *variants.alone.values())]
        if self._plan.policy.asks_only_of_the_base:
            return against_base
        of_settings = [question for setting in variants.by_setting for question in self.of_setting(setting)]
        return against_base + [about(variants.tip, rival) for rival in variants.rivals] + of_settings

    def of_setting(self, setting: Setting) -> list[Question]:
        """Its effect on the base and on the series; then the series' effect under it, and how that has changed."""
        return [self._questions.about(*builds) for builds in self._compared_for(setting)]

    def _compared_for(self, setting: Setting) -> list[tuple[Build, ...]]:
        base, tip = self._variants.base, self._variants.tip
        its_base, *with_a_series = self._variants.by_setting[setting]
        if not with_a_series:
            return [(base, its_base), (tip, its_base)]
        (its_tip,) = with_a_series
        return [(base, its_base), (tip, its_tip), (its_base, its_tip), (its_base, its_tip, tip, base)]

    def moved(self, verdicts: tuple[str, ...]) -> list[Span]:
        """The steps that have one of these verdicts on some metric."""
        effects = {span: self._questions.effects(question) for span, question in self.by_span().items()}
        return [span for span in effects if any(effect.verdict in verdicts for effect in effects[span])]

    def halve(self, are_settled: bool) -> bool:
        """Halve the steps that moved the way sought, and once all are settled, those that may hide such a one."""
        if self.has_only_ends or not any(self._variants.next_between(*span) for span in self.by_span()):
            return False
        spans, either_way = self.moved(self._plan.sought), self.moved(("slower", "faster"))
        if are_settled and self._plan.policy.expects_cancelling:
            if not either_way and 2 * len(self.by_span()) <= _MOST_STEPS:
                spans = list(self.by_span())
            spans += [span for span in either_way if span not in spans and self._may_hide(span)]
        spans = [span for span in spans if self._variants.next_between(*span)]
        for span in spans:
            while number := self._variants.next_between(*span):
                self._variants.add_points([number])
                if number in self._variants.points:
                    break
            self._ask()
        return bool(spans)

    def _may_hide(self, span: Span) -> bool:
        """This step moved the other way. Yet some function moved the way sought."""
        if not self._variants.next_between(*span):
            return False
        step = self.by_span()[span]
        measured = zip(self._sampler.scenario.metrics, self._questions.effects(step), strict=True)
        metric, effect = max(measured, key=lambda pair: abs(pair[1].percent))
        clues = self._sampler.clues(step.builds, metric)
        return priors.may_hide_the_opposite(clues, effect.percent, self._plan.threshold)

    def require_a_base_in_time(self) -> None:
        trials = self._sampler.trials[-2:]
        if len(trials) == 2 and all(self._variants.base.digest in {t.builds[a] for a in t.timed_out} for t in trials):
            raise fatal(BASE, TimedOut("run", f"timed out: `timeout` is {trials[-1].timeout:g} s", ""))

    def handle(self, error: Untestable) -> None:
        """A variant has failed in a trial. Raises AbtestError if nothing can be judged without it."""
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
        self._ask()
