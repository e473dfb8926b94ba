"""Evidence that is made up, with seeded noise, gets the cause that it was made for, or none."""

import random

import pytest

from abtest.evidence import Counted, Evidence, Frame, Samples
from abtest.explaining import explain
from abtest.model import WALL, Effect, Metric

USUAL = {"hot": 10, "kernel": 1, "waiting": 0, "instructions": 30e6, "calls": 100, "system_calls": 50}


def samples(rng, about):
    """Times are in milliseconds. Beside `hot` there is `steady`, which takes 10."""
    user = (about["hot"] + 10) / 1e3
    cpus = [(user + about["kernel"] / 1e3) * rng.gauss(1, 0.01) for _ in range(20)]
    stacks = [
        ([Frame(name, "a.c", 1, True)], round(100 * ms * rng.gauss(1, 0.02)))
        for name, ms in (("hot", about["hot"]), ("steady", 10))
    ]
    return Samples([cpu + about["waiting"] / 1e3 for cpu in cpus], cpus, user, stacks, [], {})


def explained(change, usual=None, percent=None, metric=WALL, verdict=None):
    sides = [{**USUAL, **(usual or {})}, {**USUAL, **(usual or {}), **change}]
    totals = [side["hot"] + 10 + side["kernel"] + side["waiting"] for side in sides]
    percent = percent or 100 * (totals[1] / totals[0] - 1)
    rng = random.Random(1)
    counted = tuple(
        Counted(
            {"hot": {**side, "waiting": side["waiting"] / 1e3}, "steady": {"instructions": 30e6}},
            {"hot": {"main": side["calls"]}},
            [],
        )
        for side in sides
    )
    evidence = Evidence([tuple(samples(rng, side) for side in sides) for _ in range(8)], counted=counted)
    effect = Effect(verdict or ("slower" if percent > 0 else "faster"), percent, percent - 1, percent + 1, 0.95)
    return explain.explanation(evidence, metric, effect, [])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"hot": 12, "instructions": 36e6}, "more_instructions"),
        ({"hot": 12, "instructions": 36e6, "calls": 120}, "more_calls"),
        ({"hot": 8, "instructions": 24e6, "calls": 80}, "more_calls"),
        ({"hot": 20, "instructions": 31e6, "far_misses": 1e6}, "cache_misses"),
        ({"hot": 20, "far_misses": 35e3}, "cache_misses"),  # 290 ns each, as on a virtual machine
        ({"hot": 20, "far_misses": 20e3}, "unexplained"),  # no miss takes 500 ns
        ({"hot": 20, "near_misses": 200e3}, "unexplained"),  # nor one that the next cache answers 50 ns
        ({"hot": 20, "instructions": 31e6, "mispredictions": 1.5e6}, "branch_misses"),
        ({"hot": 90, "instructions": 120e6, "mispredictions": 12e6}, "more_instructions"),
        ({"hot": 20, "far_misses": 6e5, "mispredictions": 1e6}, "unexplained"),
        ({"hot": 20, "instructions": 31e6}, "unexplained"),
        ({"kernel": 6, "system_calls": 20_000, "instructions": 31e6}, "system"),
        ({"hot": 20, "system_calls": 30_000, "instructions": 31e6}, "system"),  # sampled as the kernel returns
        ({"waiting": 5}, "waiting"),
    ],
)
def test_each_cause(change, cause):
    found = explained(change)
    assert (found.cause, found.functions[0].name) == (cause, "hot")
    assert found.text.startswith("Not explained") == (cause == "unexplained")


def test_the_rows_add_up_to_the_effect():
    found = explained({"hot": 12, "instructions": 36e6})
    assert found.functions[0].time.low < 0.002 < found.functions[0].time.high
    assert sum(row.time.change for row in found.functions) + found.rest == pytest.approx(0.002, rel=0.02)
    assert abs(found.rest) < 0.0002


def test_waiting_for_a_busy_core_is_no_cause():
    assert (
        explained({"hot": 20, "instructions": 60e6, "waiting": 62}, usual={"waiting": 42}).cause == "more_instructions"
    )


def test_a_table_that_differs_is_not_said_to_show_no_difference():
    assert "The table differs" in explained({"hot": 20}, verdict="inconclusive").text
    assert "no difference was shown" in explained({}, percent=0.1, verdict="same").text


def test_the_kernels_time_alone_is_no_cause():
    assert explained({"kernel": 6}).cause == "unexplained"


def test_a_harness_that_fills_its_time_is_not_explained():
    found = explained({"hot": 10.5, "instructions": 60e6}, percent=50, metric=Metric("A", "ns", format="go"))
    assert found.cause == "unexplained" and "fixed amount of work" in found.text
