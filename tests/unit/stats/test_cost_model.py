"""The model behind the guesses."""

import math

import numpy as np
import pytest

from abtest.model import WALL, Trial
from abtest.stats.cost_model import LIKELY, UNKNOWN, CostModel, Estimate


def add(model, rows, **more):
    trial = Trial(
        "main", 0, tuple(rows), (None,) * len(rows), {"wall": [list(row) for row in rows.values()]}, 1, 0, **more
    )
    model.add(trial, {name: arm for arm, name in enumerate(rows)})


def test_builds_that_never_met_are_compared_through_others_whatever_the_machines_speed():
    model = CostModel(WALL)
    add(model, {"a": [100] * 4, "b": [110] * 4})
    add(model, {"b": [330] * 4, "c": [363] * 4})
    add(model, {"x": [100] * 4, "y": [100] * 4})
    assert model.estimate(("a", "c")).size == pytest.approx(math.log(1.21))
    assert model.estimate(("a", "c")).trials == pytest.approx(0.5)
    assert model.estimate(("a", "x")) is model.estimate(("a", "never built")) is UNKNOWN
    assert model.estimate(("a", "b"), ("b", "a")) == Estimate(0)


def test_it_agrees_with_least_squares_and_tells_the_two_variances_apart():
    rng, model, costs = np.random.default_rng(0), CostModel(WALL), {"a": 0, "b": 0.05, "c": 0.05, "d": 0.2}
    for _ in range(600):
        level = rng.normal(0, 0.3)
        builds = rng.choice(list(costs), 3, replace=False)
        add(model, {b: np.exp(level + costs[b] + rng.normal(0, 0.02) + rng.normal(0, 0.01, 40)) for b in builds})
    assert math.sqrt(model.between) == pytest.approx(0.02, rel=0.1)
    assert math.sqrt(model.within) == pytest.approx(0.01, rel=0.15)
    found = model.estimate(("a", "d"))
    # Each pair meets in half of the trials, and the other trials add a third to what those teach.
    assert found.error == pytest.approx(0.02 * math.sqrt(2 / 400), rel=0.1) and found.low < 0.2 < found.high


def test_a_trial_that_a_stall_has_spoiled_weighs_little():
    rng, model = np.random.default_rng(0), CostModel(WALL)
    for _ in range(5):
        add(model, {build: np.exp(rng.normal(0, 0.01, 2)) for build in "ab"})
    add(model, {"a": [1, 1], "b": [1, 2]})
    assert abs(model.estimate(("a", "b")).size) < 0.01


def test_a_timeout_counts_only_where_timeouts_are_what_is_followed():
    usual, patient = CostModel(WALL), CostModel(WALL, "timeout")
    for model in (usual, patient):
        add(model, {"a": [2, 2], "b": []}, timed_out=(1,), timeout=10)
    assert usual.estimate(("a", "b")) is UNKNOWN and patient.estimate(("a", "b")).size == pytest.approx(math.log(5))


def test_a_guess_that_is_looked_at_after_every_trial_is_seldom_wrong():
    def answer(truth, seed):
        draws = np.random.default_rng(seed).normal(truth, 0.03, 80)
        for count in range(1, 81):
            found = Estimate(draws[:count].mean(), 0.03 / math.sqrt(count), trials=count).reaches(0.01, 0.05)
            if found is not None:
                break
        return found

    assert sum(answer(0, seed) for seed in range(2000)) <= 2000 * (1 - LIKELY)
    assert sum(not answer(0.05, seed) for seed in range(2000)) <= 2000 * (1 - LIKELY)


def test_a_minor_size_is_a_no_unless_it_is_likely_already():
    in_doubt, likely = Estimate(0.04, 0.04, trials=8), Estimate(0.04, 0.001, trials=8)
    assert in_doubt.reaches(0.01, 0.27) is None and in_doubt.reaches(0.01, 0.27, minor=0.09) is False
    assert likely.reaches(0.01, 0.27, minor=0.09) is True
    assert Estimate(0.04, 0.2, trials=2).reaches(0.01, 0.27, minor=0.09) is None
