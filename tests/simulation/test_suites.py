"""A quick version of `python -m benchmarks.simulation suites`."""

import pytest

from benchmarks.simulation import suites


@pytest.mark.parametrize("seed", range(2))
def test_one_slow_benchmark_among_200_is_found_without_settling_the_rest(seed):
    is_right, mean_holds, share = suites.one_among_200(seed)
    assert is_right and mean_holds and share < 0.25


def test_on_a_very_noisy_machine_a_true_change_is_followed_to_its_end():
    suite = suites.measured(2, [5] + [0] * 59, noise=5, budget=3600)
    slow, *others = suite.effects
    assert slow.verdict == "slower" and slow.runs > 3 * sum(effect.runs for effect in others) / len(others)


@pytest.mark.parametrize("seed", range(3))
def test_hiccups_in_the_first_looks_do_not_hide_a_change(seed):
    suite = suites.measured(seed, [5] + [0] * 59, hiccups=0.6, budget=3600)
    slow, *others = suite.effects
    assert slow.verdict == "slower" and slow.runs > 3 * sum(effect.runs for effect in others) / len(others)


@pytest.mark.parametrize("seed", range(3))
def test_the_larger_of_two_is_not_left_unsettled(seed):
    *others, smaller, larger = (each.verdict for each in suites.measured(seed, [0] * 58 + [4, 9], budget=3600).effects)
    assert larger == "slower" and smaller in ("slower", "inconclusive") and "slower" not in others


def test_a_large_gain_does_not_starve_the_other_benchmarks():
    gain, *others = suites.measured(1, [-89] + [0] * 11, budget=10).effects
    assert gain.verdict == "faster" and min(effect.trials for effect in others) >= 5


def test_a_few_benchmarks_are_measured_together():
    effects = suites.measured(1, [900, 0, 0, 0], budget=5).effects
    assert len({effect.trials for effect in effects}) == 1 and effects[0].trials > 2


def test_a_pass_waits_for_every_benchmark():
    effects = suites.measured(1, [0] * 50, budget=1e6, threshold=5).effects
    assert all(effect.high < 5 and effect.runs >= 60 for effect in effects)


def test_a_large_change_is_shown_though_the_budget_allows_no_five_looks_at_all():
    suite = suites.measured(1, [1400] + [0] * 299, budget=60)
    assert suite.effects[0].verdict == "slower" and suite.effects[-1].trials < 5 and not suite.mean.bounded


@pytest.mark.slow
def test_the_time_still_needed_mostly_lies_in_its_range():
    held = [each for each in map(suites.outlook_holds, range(12)) if each is not None]
    assert len(held) >= 6 and sum(held) >= 0.6 * len(held)
