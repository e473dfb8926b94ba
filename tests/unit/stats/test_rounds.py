import pytest

from abtest.stats.rounds import RoundsRule


@pytest.mark.parametrize("large_effect", [None, 0.5])
def test_rounds_are_worth_a_costly_set_up_though_earlier_trials_disagreed(large_effect):
    rule = RoundsRule(2, seconds=60, setup=0.6, within=0.01, between=0.01, large_effect=large_effect)
    assert rule.count(run=0.005, overhead=1.2) == 60


def test_but_not_if_every_run_gives_the_same_number():
    rule = RoundsRule(2, seconds=60, setup=0.6, within=0, between=0.01, large_effect=0.5)
    assert rule.count(run=0.005, overhead=1.2) == 2
