"""A scenario that keeps state may cost more only after a while. Before it can pass, it gets a long trial."""

import math
from statistics import median

import numpy as np

from abtest.harnesses import loads
from abtest.measuring.questions import Question, Questions
from abtest.measuring.sampler import Manner, Sampler
from abtest.measuring.tally import Tally
from abtest.model import Notice, Trial
from abtest.stats.comparison import FEW_TRIALS, Comparison, log_ratio
from abtest.stats.cost_model import WARY, Estimate
from abtest.stats.stopping import status
from abtest.status import Status

# Turns in a row find warmer caches, and so read a large effect up to about this share larger or smaller.
_BY_CACHES = 0.1
# Memory has grown if the series gains so many bytes on the base, and this share of what the base has.
_GROWTH_BYTES, _GROWTH_SHARE = 2**22, 0.1


class LongTrials:
    def __init__(self, sampler: Sampler, questions: Questions, threshold: float, comes_last: bool) -> None:
        """If it `comes_last`, it waits until short trials have passed. Should it then differ, they are all lost."""
        self._comes_last = comes_last
        self._sampler = sampler
        self._questions = questions
        self._threshold = threshold
        self._trials = 0
        self._lead = 0  # of the long trials that differed from the short ones, over those that did not
        self._memory_growth = 0.0
        # A harness that abtest asks for a short run has had that checked against its own long one.
        is_checked = sampler.scenario.asking is not None and sampler.scenario.metrics[0].format not in loads.TOOLS
        self._is_reached = not sampler.scenario.traits.has_state or is_checked

    def is_due(self, overall: Question) -> bool:
        """Only a series that may yet pass is worth the time."""
        if self._is_reached or overall.identical:
            return False
        effects = self._questions.effects(overall)
        if any(status(effect, self._threshold) in (Status.SLOWER, Status.ERROR) for effect in effects):
            return False
        if self._comes_last:
            return any(status(effect, self._threshold) == Status.PASSED for effect in effects)
        return any(e.percent < self._threshold and (e.exact or e.trials >= FEW_TRIALS) for e in effects)

    def waive(self) -> None:
        """Another scenario has shown that the series cannot pass."""
        self._is_reached = True

    def look(self, overall: Question) -> None:
        """Run one long trial. Once it is sure that short ones mislead, measuring starts over with long ones."""
        sampler, long = self._sampler, Tally(overall.across.pairs, self._sampler.scenario)
        self._trials += 1
        sampler.sample(("long", self._trials), [long], Manner(patient=True, is_long=True))
        differs = bool(sampler.trials[-1].timed_out) or any(
            _costs_more(long.by_metric[metric.name], overall.comparison(metric), self._threshold)
            for metric in sampler.scenario.metrics
            if long.by_metric[metric.name] and overall.comparison(metric)
        )
        self._lead += 1 if differs else -1
        # A stall of the machine looks like a checkpoint, but does not come back.
        self._is_reached = not 0 < self._lead < FEW_TRIALS
        self._note_memory(overall)
        if self._lead == FEW_TRIALS:
            sampler.make_every_trial_long()
            self._questions.start_over()

    def _note_memory(self, overall: Question) -> None:
        ends = [build.digest for build in overall.builds]
        trials = [trial for trial in self._sampler.trials if trial.memory and set(ends) <= set(trial.builds)]

        def of_ends(some: list[Trial]) -> list[float]:
            return [median(trial.memory[trial.builds.index(end)] for trial in some) for end in ends]

        short, long = ([trial for trial in trials if trial.is_long == is_long] for is_long in (False, True))
        if short and long and not any(metric.name == "rss" for metric in self._sampler.scenario.metrics):
            by_base, by_series = np.subtract(of_ends(long), of_ends(short))
            has_grown = by_series - by_base > max(_GROWTH_BYTES, _GROWTH_SHARE * of_ends(long)[0])
            self._memory_growth = by_series - by_base if has_grown else 0

    def gaps(self, overall: Question) -> list[Notice]:
        """What stands in the way of a pass."""
        if self.is_due(overall):
            return [Notice("short_horizon", "the budget ended before a long trial had shown what later runs cost.")]
        if self._memory_growth:
            text = f"the series' memory keeps growing. In a long trial it gained {self._memory_growth / 2**20:.0f} MB"
            return [Notice("memory_grows", f"{text} more than the base did. Add the metric `rss` to judge that.")]
        return []


def _costs_more(long: Comparison, short: Comparison, threshold: float) -> bool:
    """Whether the latest long trial is worse for the series than the short ones are. A hint is enough to look again."""
    before, after = long.latest_costs
    # Stalls hit both arms alike, so those that hit the first show how much the second's may amount to.
    surprises = after - before * float(np.median(after / before))
    stalls = math.sqrt(2 * float((np.minimum(surprises, 0) ** 2).sum())) / float(after.sum())
    usual = short.estimate(threshold)
    excess = Estimate(long.typical[-1] - usual, math.hypot(stalls, short.spread()))
    return bool(excess.reaches(max(log_ratio(threshold) / 2, _BY_CACHES * abs(usual)), prior=1 - WARY))
