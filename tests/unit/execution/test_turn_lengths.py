import random

from abtest.execution.running import turn_lengths
from abtest.model import Metric

METRIC = Metric("It ns/op", unit="ns/op", benchmark="It")


class StallingHarness:
    """Stands in for a session with a benchmark that sleeps. Two turns in five wake up to 8 ms late."""

    def __init__(self, seed, seconds):
        self.random, self.seconds = random.Random(seed), seconds

    def call(self, request):
        return [[self.turn(end, request.iterations) for _ in request.order] for end in (0, 1)]

    def turn(self, end, iterations):
        seconds = self.seconds(end, iterations) + (self.random.random() < 0.4) * self.random.uniform(0, 0.008)
        printed = f"{1e9 * seconds / iterations:e} ns/op"
        return {"seconds": seconds, "call": seconds, "timed": seconds, "in_one_thread": 0, "printed": printed}


def turns_found(seconds):
    """The iterations of each, in 200 tries."""
    turns = (turn_lengths._turn_for(StallingHarness(seed, seconds), [METRIC], True) for seed in range(200))
    return [turn.iterations for turn in turns if turn]


def test_stalls_seldom_cost_a_plain_benchmark_its_turns():
    assert len(turns_found(lambda end, iterations: 0.001 * (1 + 9 * end) * iterations)) >= 180


def test_stalls_do_not_shorten_the_long_run_until_it_misses_a_late_cost():
    """A stall may pass for set-up, and have the turn lengthened until it is itself a long run."""
    found = turns_found(lambda end, iterations: 0.001 * iterations + 2 * end * (iterations > 40))
    assert not [iterations for iterations in found if iterations <= 40]


def test_a_benchmark_that_times_its_set_up_gets_no_turns():
    assert not turns_found(lambda end, iterations: 0.06 + 1e-6 * iterations)


def test_turns_that_are_mostly_too_cheap_and_once_too_dear_do_not_agree_with_a_long_run():
    assert not turn_lengths._is_within([8.3, 8.3, -2.2], 0.08)
    assert turn_lengths._is_within([0.15, -0.12], 0.08) and turn_lengths._is_within([0.5, 0.02], 0.08)
