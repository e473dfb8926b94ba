"""`python -m benchmarks.simulation fleets` has the real statistics, which err far less often than they may."""

import random

from benchmarks.simulation import fleets


def test_400_harmless_series_raise_under_one_alarm_though_each_experiment_errs_as_often_as_it_may():
    def experiment(seed, kind):
        return random.Random(seed).choices(["slower", "faster", "same"], [2.5, 2.5, 95])[0]

    raised, published = map(sum, zip(*(fleets.alarms(seed, experiment) for seed in range(50 * 400)), strict=True))
    assert raised / 50 > 15 and published / 50 <= 1
