"""A question is how one build compares with another. All of a scenario's are measured in the same trials."""

from collections.abc import Sequence
from dataclasses import replace

from abtest.measuring import twins
from abtest.measuring.context import Context
from abtest.measuring.sampler import MOST_TOGETHER, Manner, Sampler
from abtest.measuring.tally import Side, Tally
from abtest.measuring.twins import Twins
from abtest.model import IDENTICAL, Build, Effect, Metric, Scenario, Trial
from abtest.stats import diagnostics
from abtest.stats.comparison import Comparison
from abtest.stats.stopping import with_regard_to_seeds

_MOST_BUILDS = 10  # in one trial


class Question:
    def __init__(self, builds: tuple[Build, ...], scenario: Scenario) -> None:
        """`builds` are one before and one after. The effects of several such pairs are added up."""
        self.builds = builds
        pairs = list(zip(builds[::2], builds[1::2], strict=True))
        self.digests = [(before.digest, after.digest) for before, after in pairs]
        self.identical = sorted(before for before, _ in self.digests) == sorted(after for _, after in self.digests)
        self.across = Tally([(Side.of(before), Side.of(after)) for before, after in pairs], scenario)
        self.as_built = Tally([(Side.of(a, padded=False), Side.of(b, padded=False)) for a, b in pairs], scenario)

    def comparison(self, metric: Metric) -> Comparison:
        """Across layouts."""
        return self.across.by_metric[metric.name]


class Questions:
    def __init__(self, context: Context, sampler: Sampler) -> None:
        self._context = context
        self._layouts = context.layouts
        self._goal = context.goal
        self._sampler = sampler
        self._alpha = context.alpha_per_interval
        self._asked: dict[tuple[str, ...], Question] = {}
        self.padding: dict[str, Tally] = {}  # each build, unpadded against padded
        self._twins: Twins | None = None  # sought when the first trial is due
        self._effects: dict[tuple[Question, str], Effect] = {}  # each is kept until its metric's next trial
        self._turn = self._trials_seen = 0
        self.accidents: dict[str, float] = {}  # by metric: how far apart two builds of one tree may be

    def ask(self, *builds: Build) -> None:
        """From now on, every trial that has these builds counts for this question."""
        scenario, key = self._sampler.scenario, tuple(build.digest for build in builds)
        if key not in self._asked:
            self._asked[key] = Question(builds, scenario)
        for build in builds:
            self.padding.setdefault(build.digest, Tally([(Side.of(build, padded=False), Side.of(build))], scenario))

    def about(self, *builds: Build) -> Question:
        return self._asked[tuple(build.digest for build in builds)]

    def all(self) -> list[Question]:
        return list(self._asked.values())

    def effect(self, question: Question, metric: Metric) -> Effect:
        if question.identical:
            return IDENTICAL
        if (question, metric.name) not in self._effects:
            settings = self._alpha, self._goal.threshold, self.accidents.get(metric.name, 0)
            effect = question.comparison(metric).effect(*settings)
            if self._sampler.scenario.traits.reads_seed:
                effect = with_regard_to_seeds(effect)
            if question.as_built.by_metric[metric.name] and self._layouts.varying(question.builds):
                as_built = question.as_built.by_metric[metric.name].effect(*settings)
                effect = replace(effect, as_built=as_built, placement=diagnostics.is_placement(effect, as_built))
            self._effects[question, metric.name] = effect
        return self._effects[question, metric.name]

    def effects(self, question: Question) -> list[Effect]:
        return [self.effect(question, metric) for metric in self._sampler.scenario.metrics]

    def unsettled(self, question: Question, metrics: Sequence[Metric]) -> list[Metric]:
        blind = [metric for metric in metrics if question.comparison(metric).blind]
        if not all(metric.percentile for metric in blind):  # every further trial would wait for a timeout
            return []
        return [m for m in metrics if m not in blind and not self._goal.settled(self.effect(question, m))]

    def adopt(self, trials: Sequence[Trial]) -> None:
        builds = [build for question in self.all() for build in question.builds]
        for trial in trials:
            self._sampler.adopt(trial, builds, self._tallies())
        self._turn += len(trials)  # so that the same --seed does not draw their layouts again

    def measure(self, waiting: Sequence[Question], overall: Question, manner: Manner) -> None:
        """One trial, for as many of these as fit, in their order. Arms that share a core may need more."""
        manner = replace(manner, number=self._turn, measurement=("steps", len(self._asked)))
        self._turn += 1
        self._twins = self._twins or twins.find(self._context, self._sampler.scenario, overall.builds)
        try:
            for number, tallies in enumerate(self._next_trials(waiting, overall, self._twins, manner)):
                self._sampler.sample(("steps", self._turn, number), tallies, manner, others=self._tallies())
        finally:
            self._allow_for(self._twins)

    def _next_trials(
        self, waiting: Sequence[Question], overall: Question, twins: Twins, manner: Manner
    ) -> list[list[Tally]]:
        """Both ends are in every trial: for the cumulative effects, and so that no steps can starve the whole."""
        together = self._sampler.together
        most = MOST_TOGETHER if together else _MOST_BUILDS
        chosen: list[Question] = []
        digests = {build.digest for build in overall.builds}
        for question in dict.fromkeys(waiting):
            with_it = digests | {build.digest for build in question.builds}
            if len(with_it) <= most:
                chosen.append(question)
                digests = with_it
        trials = [[question.across for question in chosen]]
        if overall not in chosen and not overall.identical:
            trials[0].append(overall.across)
        may_be_as_built = manner.as_built and not self._context.plan.policy.asks_only_of_the_base
        as_built = [q.as_built for q in chosen if may_be_as_built and self._wants_as_built(q, manner)]
        for more in (as_built, twins.wanted()):
            if together and len({side for tally in (*trials[-1], *more) for side in tally.sides}) > most:
                trials.append([])
            trials[-1] += more
        return trials

    def _wants_as_built(self, question: Question, manner: Manner) -> bool:
        metrics = manner.metrics or self._sampler.scenario.metrics
        effects = [self.effect(question, metric) for metric in metrics]
        if not self._layouts.varying(question.builds) or any(effect.basis == "timeout" for effect in effects):
            return False
        as_built_trials = min(len(question.as_built.by_metric[metric.name]) for metric in metrics)
        return diagnostics.wants_as_built(effects, len(question.across), as_built_trials, self._goal)

    def measure_twins(self, share: float, metric: Metric) -> None:
        """For as long as they may yet prove alike."""
        metrics = self._sampler.scenario.only([metric]).metrics
        while self._twins and self._twins.may_yet_prove_alike(metrics):
            self._turn += 1
            manner = Manner(patient=True, share=share, metrics=metrics, measurement=("twins",))
            self._sampler.sample(("twins", self._turn), self._twins.tallies, manner)
            self._allow_for(self._twins)

    def doubts_builds(self, metric: Metric) -> bool:
        """One build of a subset might not stand for all."""
        return self._twins is not None and not self._twins.shown_alike(self._sampler.scenario.only([metric]).metrics)

    def _tallies(self) -> list[Tally]:
        differing = [question for question in self.all() if not question.identical]
        return [*(tally for q in differing for tally in (q.across, q.as_built)), *self.padding.values()]

    def _allow_for(self, twins: Twins) -> None:
        """After some trials."""
        names = {name for trial in self._sampler.trials[self._trials_seen :] for name in trial.values}
        self._trials_seen = len(self._sampler.trials)
        self._effects = {key: effect for key, effect in self._effects.items() if key[1] not in names}
        self.accidents = twins.distances()
        if twins.shown_to_differ():  # then all that was measured so far holds each build's own accident
            self._sampler.build_anew_for_each_trial()
            self._twins, self.accidents = Twins([], self._goal.threshold), {}
            self.start_over()

    def start_over(self) -> None:
        """The trials so far were run in a way that has proved to mislead."""
        self._effects.clear()
        self._sampler.forget_trials()
        for tally in self._tallies():
            tally.clear()
