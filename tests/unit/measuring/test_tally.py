"""Which trials a tally pools."""

import numpy as np
import pytest

from abtest.measuring.tally import Side, Tally
from abtest.model import Build, Scenario, Trial


def trial(before, after, **more):
    return Trial("main", 0, ("a", "b"), (None, None), {"wall": [before, after]}, 1, 0, **more)


def test_trials_at_once_and_in_turn_are_never_pooled():
    scenario, sides = Scenario("main", ""), [Side.of(Build(name, name)) for name in "ab"]
    tally = Tally([tuple(sides)], scenario)
    for together, cost in ((True, 120), (True, 120), (False, 150), (True, 120)):
        tally.add(trial([100] * 2, [cost] * 2, together=together), sides)
    assert np.exp(tally.by_metric["wall"].typical) == pytest.approx([1.5])
