"""A quick version of `python -m benchmarks.simulation`: few seeds, and room for their chance."""

import pytest
from scipy.stats import binom

from abtest.model import WALL
from abtest.stats import claims
from benchmarks.simulation import verdicts
from benchmarks.simulation.machine import Program


def allowed_misses(tries, percent):
    return binom.ppf(0.99, tries, percent / 100)


@pytest.mark.parametrize("row", verdicts.ROWS, ids=lambda row: row.text)
def test_verdicts(row):
    slow_to_simulate = any(words in row.text for words in ("10 patches", "last digit", "builds that draw"))
    tries = 3 if slow_to_simulate else 10
    hits = sum(map(row.event, range(tries)))
    assert tries - allowed_misses(tries, 100 - row.at_least) <= hits <= allowed_misses(tries, row.at_most)


@pytest.mark.slow
def test_false_alarms_are_no_more_frequent_than_promised():
    """A true rate of 15% would fail this 99 times in 100. The rows above catch only gross faults."""
    alarms = sum(verdicts.alarm(1, offsets=seed % 3 / 2, seed=seed) for seed in range(1000, 1200))
    assert alarms <= allowed_misses(200, 5)


@pytest.mark.slow
def test_intervals_cover_the_truth_as_often_as_promised():
    assert sum(not verdicts.covered(3, 1, seed) for seed in range(1000, 1200)) <= allowed_misses(200, 5)


def test_an_exactly_true_claim_is_confirmed():
    claim = claims.parse("5% faster")
    effects = [verdicts.compared(seed, [Program(-5)], 1, claim=claim.text)[0] for seed in range(20)]
    assert sum(claim.judge(effect, WALL, 1) == "confirmed" for effect in effects) >= 19
