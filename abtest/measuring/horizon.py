"""A scenario that keeps state may cost more only after a while. Before it can pass, it gets a long trial."""

from statistics import median

from abtest.measuring.questions import Question, Questions
from abtest.measuring.sampler import Manner, Sampler
from abtest.measuring.tally import Tally
from abtest.model import Notice, Trial
from abtest.stats import horizon
from abtest.stats.stopping import status
from abtest.status import Status

# With fewer short trials, their spread is not known.
_SHORT_TRIALS_FIRST = 3


class LongTrials:
    def __init__(self, sampler: Sampler, questions: Questions, threshold: float) -> None:
        self._sampler = sampler
        self._questions = questions
        self._threshold = threshold
        self._trials = 0
        self._lead = 0  # of the long trials that differed from the short ones, over those that did not
        self._memory_growth = 0.0
        # A harness that abtest asks for a short run has had that checked against its own long one.
        self._is_reached = not sampler.scenario.traits.has_state or sampler.scenario.asking is not None

    def is_due(self, overall: Question) -> bool:
        """Only a series that may yet pass is worth the time."""
        if self._is_reached or overall.identical:
            return False
        effects = self._questions.effects(overall)
        if any(status(effect, self._threshold) in (Status.SLOWER, Status.ERROR) for effect in effects):
            return False
        return any(e.percent < self._threshold and (e.exact or e.trials >= _SHORT_TRIALS_FIRST) for e in effects)

    def look(self, overall: Question, share: float) -> None:
        """Run one long trial. Once it is sure that short ones mislead, measuring starts over with long ones."""
        sampler, long = self._sampler, Tally(overall.across.pairs, self._sampler.scenario)
        self._trials += 1
        sampler.sample(("long", self._trials), [long], Manner(patient=True, share=share, is_long=True))
        differs = bool(sampler.trials[-1].timed_out) or any(
            horizon.costs_more(long.by_metric[metric.name], overall.comparison(metric), self._threshold)
            for metric in sampler.scenario.metrics
            if long.by_metric[metric.name] and overall.comparison(metric)
        )
        self._lead += 1 if differs else -1
        self._is_reached = not 0 < self._lead < horizon.LEAD_TO_BE_SURE
        self._note_memory(overall)
        if self._lead == horizon.LEAD_TO_BE_SURE:
            sampler.make_every_trial_long()
            self._questions.start_over()

    def _note_memory(self, overall: Question) -> None:
        ends = [build.digest for build in overall.builds]
        trials = [trial for trial in self._sampler.trials if trial.memory and set(ends) <= set(trial.builds)]

        def of_ends(some: list[Trial]) -> tuple[float, float]:
            before, after = (median(trial.memory[trial.builds.index(end)] for trial in some) for end in ends)
            return before, after

        short, long = ([trial for trial in trials if trial.is_long == is_long] for is_long in (False, True))
        if short and long and not any(metric.name == "rss" for metric in self._sampler.scenario.metrics):
            self._memory_growth = horizon.memory_growth(of_ends(short), of_ends(long))

    def gaps(self, overall: Question) -> list[Notice]:
        """What stands in the way of a pass."""
        if self.is_due(overall):
            return [Notice("short_horizon", "the budget ended before a long trial had shown what later runs cost.")]
        if self._memory_growth:
            text = f"the series' memory keeps growing. In a long trial it gained {self._memory_growth / 2**20:.0f} MB"
            return [Notice("memory_grows", f"{text} more than the base did. Add the metric `rss` to judge that.")]
        return []
