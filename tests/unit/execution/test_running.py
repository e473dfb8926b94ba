"""The order of runs, and the choice of cores."""

import random

from abtest.execution.running import cores, order


def test_the_order_is_seeded_and_balanced():
    rounds = order.rounds([0, 1, 2], 10, random.Random(5))
    assert rounds == order.rounds([0, 1, 2], 10, random.Random(5)) != order.rounds([0, 1, 2], 10, random.Random(6))
    assert {sum(row.index(arm) for row in rounds) for arm in range(3)} == {10}


def test_quiet_separate_cores_are_chosen():
    idle = {0: 1, 1: 1, 2: 1, 3: 1, 4: 1, 5: 0.1}
    assert cores.choose(2, (), idle, ["0-1", "2-3", "4-5"]) == [1, 3]
    assert cores.variables([2, 3]) == {"ABTEST_CPUS": "2,3", "ABTEST_SERVER_CPUS": "2", "ABTEST_CLIENT_CPUS": "3"}
    assert set(cores.variables([4]).values()) == {"4"}
