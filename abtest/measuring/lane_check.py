"""Lanes share caches and memory. A few trials that have their host to themselves show whether that moves the effect."""

from collections.abc import Iterator
from contextlib import suppress

from abtest.errors import OutOfBudget, Untestable
from abtest.measuring.goals import FEW_BENCHMARKS
from abtest.measuring.questions import Question
from abtest.measuring.sampler import Manner, Sampler
from abtest.measuring.tally import Tally
from abtest.model import Metric
from abtest.stats import diagnostics
from abtest.stats.comparison import FEW_TRIALS


def distortions(sampler: Sampler, overall: Question, threshold: float) -> Iterator[tuple[Metric, float]]:
    """Each metric whose effect differs, with its percent on one lane. Of a suite, those that moved most are checked."""
    measured = [metric for metric in sampler.scenario.metrics if overall.comparison(metric) and not metric.counts_work]
    metrics = sorted(measured, key=lambda metric: -abs(overall.comparison(metric).estimate(threshold)))[:FEW_BENCHMARKS]
    alone = Tally(overall.across.pairs, sampler.scenario)
    with suppress(OutOfBudget, Untestable):
        for number in range(FEW_TRIALS if metrics else 0):
            manner = Manner(patient=True, number=number, metrics=tuple(metrics), alone=True)
            sampler.sample(("alone", number), [alone], manner)
    for metric in metrics:
        percent = diagnostics.distorted_by_lanes(overall.comparison(metric), alone.by_metric[metric.name], threshold)
        if percent is not None:
            yield metric, percent
