"""Questions about pairs of builds, measured together until each is answered."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from abtest.experiments.bench import MOST_TOGETHER, Bench, Side, Tally
from abtest.experiments.twins import Twins
from abtest.model import Build, Effect, Metric
from abtest.stats import diagnostics
from abtest.stats.comparison import MIN_TRIALS, percent
from abtest.stats.stopping import Goal, too_coarse

_MOST_BUILDS = 10  # in one trial


class Question:
    def __init__(self, bench: Bench, before: Build, after: Build) -> None:
        self.builds = before, after
        self.identical = before.digest == after.digest
        self.across = bench.tally(Side.of(before), Side.of(after))
        self.as_built = bench.tally(Side.of(before, padded=False), Side.of(after, padded=False))


class Survey:
    def __init__(self, bench: Bench, goal: Goal, alpha: float, patient: bool = False) -> None:
        """`alpha` is each interval's share of the report's."""
        self.bench = bench
        self.goal = goal
        self.alpha = alpha
        self.patient = patient
        self.questions: dict[tuple[str, str], Question] = {}
        self.padding: dict[str, Tally] = {}  # each build, unpadded against padded
        self.twins: Twins | None = None  # once the first trial is due
        self._effects: dict[tuple[Question, str], Effect] = {}

    def ask(self, before: Build, after: Build) -> Question:
        key = before.digest, after.digest
        if key not in self.questions:
            self.questions[key] = Question(self.bench, before, after)
            for build in (before, after):
                self.padding.setdefault(build.digest, self.bench.tally(Side.of(build, padded=False), Side.of(build)))
        return self.questions[key]

    def effect(self, question: Question, metric: Metric) -> Effect:
        if question.identical:
            return Effect("same", 0.0, 0.0, 0.0, 1.0, basis="identical")
        if (question, metric.name) not in self._effects:
            settings = self.alpha, self.goal.threshold, self.bench.accidents.get(metric.name, 0)
            effect = question.across.by_metric[metric.name].effect(*settings)
            if len(question.as_built) and self.bench.lab.varying(question.builds):
                as_built = question.as_built.by_metric[metric.name].effect(*settings)
                effect = replace(effect, as_built=as_built, placement=diagnostics.is_placement(effect, as_built))
            self._effects[question, metric.name] = effect
        return self._effects[question, metric.name]

    def effects(self, question: Question) -> list[Effect]:
        return [self.effect(question, metric) for metric in self.bench.scenario.metrics]

    def is_open(self, question: Question) -> bool:
        blind = any(comparison.blind for comparison in question.across.by_metric.values())
        return not blind and not all(map(self.goal.settled, self.effects(question)))

    def measure(self, waiting: Sequence[Question], ends: tuple[Build, Build], share: float = 1.0) -> None:
        """One trial, for as many of these as fit; the least measured first. Arms that share a core may need more."""
        base, most = ends[0], MOST_TOGETHER if self.bench.together else _MOST_BUILDS
        self.twins = self.twins or Twins(self.bench, ends, self.goal.threshold)
        chosen: list[Question] = []
        for question in sorted(dict.fromkeys(waiting), key=lambda question: len(question.across)):
            if len({base.digest, *(build.digest for q in (*chosen, question) for build in q.builds)}) <= most:
                chosen.append(question)
        wanted = [question.across for question in chosen]
        first = self.ask(base, chosen[0].builds[1])  # the base is in every trial, for the cumulative effects
        if not first.identical and all(base.digest != build.digest for q in chosen for build in q.builds):
            wanted.append(first.across)
        trials = [wanted]
        for more in ([q.as_built for q in chosen if self._wants_as_built(q)], self.twins.wanted()):
            if self.bench.together and len({side for tally in (*trials[-1], *more) for side in tally.sides}) > most:
                trials.append([])
            trials[-1] += more
        # A first timeout may be a stall of the machine.
        patient = self.patient or not any(trial.timed_out for trial in self.bench.trials[-1:])
        try:
            for tallies in trials:
                self.bench.sample(tallies, self._tallies(), patient=patient, share=share)
        finally:
            self._allow_for_twins(self.twins)

    def doubts_builds(self, share: float) -> bool:
        """Whether one build of a subset might not stand for all. It measures twins, if that can tell."""
        while self.twins and self.twins.worth_measuring():
            self.bench.sample(self.twins.tallies, patient=True, share=share)
            self._allow_for_twins(self.twins)
        return bool(self.twins and not self.twins.shown_alike())

    def _tallies(self) -> list[Tally]:
        differing = [question for question in self.questions.values() if not question.identical]
        return [*(tally for q in differing for tally in (q.across, q.as_built)), *self.padding.values()]

    def _allow_for_twins(self, twins: Twins) -> None:
        self._effects.clear()
        if twins.shown_to_differ():  # then all that was measured so far holds each build's own accident
            self.bench.fresh_builds = True
            twins.tallies = []
            for tally in self._tallies():
                tally.clear(self.bench.scenario)
        self.bench.accidents = twins.distances()

    def _wants_as_built(self, question: Question) -> bool:
        """In the first trials, then now and then while it looks as if only the unpadded builds differ."""
        if not self.bench.lab.varying(question.builds) or any(e.basis == "timeout" for e in self.effects(question)):
            return False
        if len(question.as_built) <= MIN_TRIALS:
            return True
        unsettled = [
            (e, e.as_built) for e in self.effects(question) if e.as_built and not self.goal.settled(e.as_built)
        ]
        suspicious = any(
            abs(as_built.percent) >= self.goal.threshold and across.verdict not in ("slower", "faster")
            for across, as_built in unsettled
        )
        return bool(unsettled) and len(question.across) % (2 if suspicious else 8) == 0

    def final(self, question: Question, metric: Metric, for_status: bool = False) -> Effect:
        """With about how much longer it would take, if it is unanswered."""
        effect = self.effect(question, metric)
        comparison = question.across.by_metric[metric.name]
        undecided = for_status and not self.goal.decided(effect)
        if (
            not effect.trials
            or too_coarse(effect)
            or not (undecided or effect.verdict in ("inconclusive", "not-slower"))
        ):
            return effect
        more = self.goal.more_trials(effect, comparison.spread(), undecided)
        seconds = fmean(trial.seconds for trial in self.bench.trials[-8:])
        return replace(effect, more_seconds=None if more is None else more * seconds)

    def layout_figures(self, metric: Metric) -> tuple[float | None, float | None]:
        """The spread that layout causes, and what padding does to a build's level."""
        padding = [tally.by_metric[metric.name] for tally in self.padding.values()]
        unpadded = [question.as_built.by_metric[metric.name] for question in self.questions.values()]
        level = [value for comparison in padding for value in comparison.typical]
        return diagnostics.layout_spread(padding, unpadded), percent(fmean(level)) if level else None
