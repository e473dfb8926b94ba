"""The statistics, against values worked out another way."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

from abtest.model import WALL, Effect, Trial
from abtest.stats import failures, sequence, tails
from abtest.stats.alpha import ConfirmationAlpha
from abtest.stats.comparison import Comparison, robust_mean
from benchmarks.simulation.machine import Machine, Program


def bayes_factor(n, t):
    """By numerical integration of the noncentral t density over the priors of docs/method.md."""

    def given(variance):
        def density(effect):
            return stats.nct.pdf(t, n - 1, effect * math.sqrt(n)) * stats.norm.pdf(effect, 0, math.sqrt(variance))

        peak = t / math.sqrt(n)
        return integrate.quad(density, -2, 4 * peak + 3, points=[peak], limit=200)[0]

    return (0.6 * given(1) + 0.25 * given(16) + 0.15 * given(400)) / stats.t.pdf(t, n - 1)


@pytest.mark.parametrize(("n", "alpha"), [(6, 0.05), (12, 0.05), (40, 0.05), (12, 0.005)])
def test_the_interval_ends_where_the_bayes_factor_is_one_over_alpha(n, alpha):
    assert bayes_factor(n, sequence.multiplier(n, alpha)) == pytest.approx(1 / alpha, rel=0.002)


def test_looking_after_every_trial_errs_less_often_than_alpha():
    draws = np.random.default_rng(1).standard_normal((4000, 300))
    n = np.arange(1, 301)
    means = draws.cumsum(axis=1) / n
    errors = np.sqrt(((draws**2).cumsum(axis=1) - n * means**2)[:, 4:] / (n[4:] - 1) / n[4:])
    t = np.abs(means[:, 4:]) / errors
    assert 0.01 < (t > [sequence.multiplier(int(k), 0.05) for k in n[4:]]).any(axis=1).mean() < 0.05
    assert (t > stats.t.ppf(0.975, n[4:] - 1)).any(axis=1).mean() > 0.3  # as a plain t-test would


@pytest.mark.parametrize("count", [5, 10, 25, 60])
def test_the_trimmed_mean_and_its_variance_are_yuens(count):
    values = np.random.default_rng(count).standard_t(2, count)
    kept = count - 2 * (count // 5)
    squares = np.var(stats.mstats.winsorize(values, (0.2, 0.2))) * count
    assert robust_mean(values.tolist()) == pytest.approx((stats.trim_mean(values, 0.2), squares / kept / (kept - 1)))


@pytest.mark.parametrize(("slow", "fast"), [(11, 0), (7, 2), (0, 4), (3, 3)])
def test_the_tail_test_is_a_sign_test_of_the_outliers(slow, fast):
    differences = [0.001, -0.001] * 50 + [0.7] * slow + [-0.7] * fast
    assert tails.lopsidedness(differences) == pytest.approx(stats.binomtest(slow, slow + fast).pvalue)


def trial(before, after, **more):
    return Trial("main", 0, ("a", "b"), (None, None), {"wall": [before, after]}, 1, 0, **more)


def test_the_mean_is_of_all_runs_however_short_the_trials():
    comparison = Comparison(WALL)
    for number in range(200):
        comparison.add(trial([100] * 2, [80, 80 if number % 5 else 500]), (0, 1))
    assert comparison.effect(0.05, 1).mean.percent == pytest.approx(22)


def test_a_gain_in_the_mean_does_not_excuse_a_slower_typical_run():
    comparison = Comparison(WALL)
    for _ in range(20):
        comparison.add(trial([100] * 9 + [900], [110] * 10), (0, 1))
    effect = comparison.effect(0.05, 1)
    assert (effect.verdict, round(effect.percent), effect.mean.verdict) == ("slower", 10, "faster")


@pytest.mark.parametrize(
    ("before", "after", "runs", "hinted", "shown"),
    [
        (0, 13, 63, True, False),
        (0, 14, 63, True, True),
        (0, 1, 150, True, False),
        (0, 1, 300, False, False),
        (9, 10, 99, False, False),
    ],
)
def test_failure_rates(before, after, runs, hinted, shown):
    effect = Effect("same", 0, 0, 0, 0.95, runs=runs, failures=(before, after))
    assert (failures.may_have_risen(effect), failures.rose(effect)) == (hinted, shown)


def test_all_attempts_to_confirm_spend_under_one_percent():
    alpha = ConfirmationAlpha()
    alphas = [alpha.spend() for _ in range(40)]
    assert alphas[:2] == [0.005, 0.0025] and sum(alphas) < 0.01


@pytest.mark.parametrize(("patches", "command"), [(1, "compare"), (4, "compare"), (20, "bisect")])
def test_the_intervals_of_a_report_spend_at_most_five_percent(patches, command):
    trees = [str(number) for number in range(patches + 1)]
    machine = Machine(0, lambda tree: Program(), 0)
    # A bisection in which nothing moves halves every step, and has none to search.
    questions = machine.measured(trees, hunks=command == "bisect", threshold=5).questions
    effects = [questions.effect(question, WALL) for question in questions.all()]
    spent = sum(1 - effect.confidence for effect in effects)
    assert 0.04 < spent <= 0.05 + 1e-9
