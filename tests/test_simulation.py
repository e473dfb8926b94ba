"""A quick version of `python -m benchmarks.simulation`: few seeds, and room for their chance."""

from dataclasses import replace
from statistics import median

import pytest
from scipy.stats import binom

from abtest.model import WALL
from abtest.stats import claims
from benchmarks.simulation import audit, judge, searches, verdicts, worlds
from benchmarks.simulation.machine import Program, Quirks


def allowed_misses(tries, percent):
    return binom.ppf(0.99, tries, percent / 100)


@pytest.mark.parametrize("row", verdicts.ROWS, ids=lambda row: row.text)
def test_verdicts(row):
    tries = 5 if "10 patches" in row.text else 10 if row.text.startswith("last digit") else 40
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
    assert not attempt.right and culprit <= search.hunt.outcome().suspects < set(bisection.units.hunks)


@pytest.mark.parametrize("first", range(0, 120, 30))
def test_random_worlds(first):
    audits = [audit.of_seed(seed) for seed in range(first, first + 30)]
    assert [each.seed for each in audits if each.rulings & {judge.INNOCENT, judge.MISSED, judge.FALSE_SUM}] == []
    assert sum(bool(each.findings) for each in audits) >= 15


def test_the_judge_catches_wrong_reports():
    def world(*costs):
        terms = [worlds.Term(cost, frozenset([f"0001#{number}"])) for number, cost in enumerate(costs, 1)]
        return worlds.World([f"0001#{number}" for number in (1, 2, 3)], True, 0, Quirks(noise=0), terms)

    report = audit.of_world(world(10), 0)
    worlds_and_rulings = [
        (world(10), set()),
        (world(0, 10), {judge.INNOCENT, judge.MISSED}),
        (world(10, 6), {judge.MISSED, judge.FALSE_SUM}),
        (replace(world(10, -10), moves=[("0001#1", "0001#2")]), {judge.INNOCENT, judge.FALSE_SUM}),
    ]
    for other, rulings in worlds_and_rulings:
        assert judge.judge(other, report.findings, report.remainders) == rulings
