"""The search on the seeded machine: a quick version of `python -m benchmarks.simulation`."""

from collections import defaultdict
from dataclasses import replace
from statistics import median

import pytest
from scipy.stats import binom

from abtest.errors import OutOfBudget
from abtest.measuring.sampler import Sampler
from abtest.search.halving import Halving
from benchmarks.simulation import audit, judge, searches, worlds
from benchmarks.simulation.machine import Quirks
from tests.simulation import hard_worlds


def allowed_misses(tries, percent):
    return binom.ppf(0.99, tries, percent / 100)


@pytest.mark.parametrize("name", searches.ROWS)
def test_searches(name):
    plant, right, builds = searches.ROWS[name]
    tries = [searches.attempt(plant, seed) for seed in range(12)]
    assert sum(not attempt.right for attempt in tries) <= allowed_misses(12, 100 - right)
    assert not any(attempt.innocent_blamed for attempt in tries)
    assert median(attempt.builds for attempt in tries) <= builds


def test_the_end_of_the_budget_leaves_suspects_that_hold_the_culprit():
    bisection, attempt = searches.bisected(searches.Plant([(30, 1)], budget=14), 0)
    (step,) = bisection.searched.values()
    (culprit,) = step.hunks.faults
    assert not attempt.right and culprit <= step.search.conclusion.suspects < set(step.hunks.hunks)


@pytest.mark.parametrize("brief", [{"command": "review"}, {"until": "found"}], ids=["review", "until found"])
def test_beside_a_large_culprit_a_brief_search_seeks_a_comparable_one_and_spends_less_on_the_rest(brief):
    def tries(*faults, **options):
        return [searches.attempt(searches.Plant(faults, hunks=6, offsets=4, **options), seed) for seed in range(12)]

    thorough, shorter = tries((40, 1)), tries((40, 1), **brief)
    assert all(each.right for each in shorter)
    assert sum(each.seconds for each in shorter) < 0.8 * sum(each.seconds for each in thorough)
    assert sum(not each.right for each in tries((60, 1), (25, 1), **brief)) <= allowed_misses(12, 5)


def test_a_review_that_has_named_a_hunk_goes_on_until_the_series_is_over_the_threshold():
    for seed in range(12):
        plant = searches.Plant([(4, 1)], hunks=2, offsets=2, command="review", until="found")
        bisection, attempt = searches.bisected(plant, seed)
        ((_, effect),) = bisection.moved().values()
        assert attempt.right and effect.low > 1


@pytest.mark.parametrize("first", [60, 80, 100])
def test_random_worlds(first):
    audits = [audit.of_seed(seed) for seed in range(first, first + 20)]
    assert [each.seed for each in audits if each.rulings & {judge.INNOCENT, judge.MISSED, judge.FALSE_SUM}] == []
    assert sum(bool(each.findings) for each in audits) >= 10


@pytest.mark.parametrize("world", hard_worlds.MASKED)
def test_a_cost_that_an_unblamed_hunk_masks_is_no_finding(world):
    assert judge.INNOCENT not in audit.of_world(world, 0).rulings


@pytest.mark.parametrize("seed", range(3))
def test_findings_that_overlap_are_not_passed_off_as_the_sum(seed):
    assert judge.FALSE_SUM not in audit.of_world(hard_worlds.COUNTED_TWICE, seed).rulings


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


@pytest.mark.parametrize("world", hard_worlds.TAKEN_BACK)
def test_hidden_work_that_another_hunk_takes_back_is_no_finding(world):
    assert judge.INNOCENT not in audit.of_world(world, 0, "hidden").rulings


def test_each_measurement_draws_its_cache_line_offsets_afresh(monkeypatch):
    cycles, make_job = defaultdict(set), Sampler._job

    def watched(sampler, place, *arguments):
        job = make_job(sampler, place, *arguments)
        if "measurement" in place:
            cycles[job.cycle[0]].add(place[:-2])
        return job

    monkeypatch.setattr(Sampler, "_job", watched)
    assert searches.attempt(searches.Plant([(8, 1)]), 0).right
    assert len(cycles) > 5 and all(len(measurements) == 1 for measurements in cycles.values())


def test_a_look_inside_that_the_budget_cuts_short_promises_nothing(monkeypatch):
    def out_of_budget(*arguments):
        raise OutOfBudget

    monkeypatch.setattr(Halving, "_set_aside", out_of_budget)
    bisection, _ = searches.bisected(searches.Plant([(10, 1), (-10, 1)], find="hidden"), 0)
    (step,) = bisection.searched.values()
    assert (step.search.conclusion.would_see, step.search.conclusion.chance) == (None, 0)
