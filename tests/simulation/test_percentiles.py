import numpy as np
import pytest

from abtest.stats import latency
from benchmarks.simulation import percentiles


@pytest.mark.parametrize("row", percentiles.ROWS[1:5], ids=lambda row: row.text)
def test_intervals_cover_the_truth(row):
    assert sum(percentiles.covers(row, seed) for seed in range(20)) >= 19


def test_histograms_add_up_to_the_percentiles_of_all_their_requests():
    halves = np.random.default_rng(1).lognormal([[-7], [-5]], 1, (2, 5000))
    histograms = [latency.Histogram(), latency.Histogram()]
    for histogram, half in zip(histograms, halves, strict=True):
        histogram.add((seconds, 1) for seconds in half)
    whole = latency.Histogram(histogram.encoded() for histogram in histograms)
    expected = np.sort(halves, axis=None)[[4999, 9899, 9989]].tolist()
    assert len(whole) == 10_000 and whole.at_each([50, 99, 99.9]) == pytest.approx(expected, rel=latency.PRECISION)
    assert whole.at(99) == pytest.approx(expected[1], rel=latency.PRECISION)
