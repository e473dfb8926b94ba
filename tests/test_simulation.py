"""A quick version of `python -m benchmarks.simulation`: few seeds, and room for their chance."""

from statistics import median

import pytest
from scipy.stats import binom

from abtest.model import WALL
from abtest.stats import claims
from benchmarks.simulation import searches, verdicts
from benchmarks.simulation.machine import Program


def allowed_misses(tries, percent):
    return binom.ppf(0.99, tries, percent / 100)


@pytest.mark.parametrize("row", verdicts.ROWS, ids=lambda row: row.text)
def test_verdicts(row):
    tries = 5 if "10 patches" in row.text else 40
    hits = sum(map(row.event, range(tries)))
    assert tries - allowed_misses(tries, 100 - row.at_least) <= hits <= allowed_misses(tries, row.at_most)


@pytest.mark.parametrize("name", searches.ROWS)
def test_searches(name):
    plant, right, builds = searches.ROWS[name]
    tries = [searches.attempt(plant, seed) for seed in range(12)]
    assert sum(not attempt.right for attempt in tries) <= allowed_misses(12, 100 - right)
    assert not any(attempt.innocent_blamed for attempt in tries)
    assert median(attempt.builds for attempt in tries) <= builds


def test_an_exactly_true_claim_is_confirmed():
    claim = claims.parse("5% faster")
    effects = [verdicts.compared(seed, [Program(-5)], 1, claim=claim.text)[0] for seed in range(20)]
    assert sum(claim.judge(effect, WALL, 1) == "confirmed" for effect in effects) >= 19


def test_the_end_of_the_budget_leaves_suspects_that_hold_the_culprit():
    bisection, attempt = searches.bisected(searches.Plant([(30, 1)], budget=14), 0)
    (search,) = bisection.searches.values()
    (culprit,) = bisection.units.faults
    assert not attempt.right and culprit <= search.hunt.outcome.suspects < set(bisection.units.hunks)
