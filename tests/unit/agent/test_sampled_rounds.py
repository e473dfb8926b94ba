"""Where the kernel does not count a run's wait for its core, that wait is still not the program's cost."""

import pytest

from abtest.agent.profiling import sampled_rounds


@pytest.mark.parametrize(("load", "queued"), [(0, 0), (0.5, 0.010), (0.9, 0.015)])
def test_a_neighbour_accounts_for_as_much_waiting_as_its_load_can(load, queued):
    run = {"wall": 0.025, "cpu": 0.010, "queued": None}
    sampled_rounds._estimate_waits([[run]], load)
    assert run["queued"] == pytest.approx(queued)
