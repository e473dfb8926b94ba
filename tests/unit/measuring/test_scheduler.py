"""How the time is shared among scenarios."""

from types import SimpleNamespace

import pytest

from abtest.measuring import scheduler
from abtest.planning import policy


class Scenario:
    """Each turn takes a second, and it has no use for a second one."""

    error = None

    def __init__(self, command, name, turns, is_slower):
        self.name, self.turns, self.spent = name, turns, 0
        self.context = SimpleNamespace(plan=SimpleNamespace(policy=policy.of(command, 1, False, False), threshold=1))
        self.bisection = SimpleNamespace(found="", is_due=lambda: is_slower)

    def take_turn(self, seconds, choose):
        self.turns.append((self.name, seconds))
        self.spent += 1
        return False


@pytest.mark.parametrize(
    ("command", "expected"),
    [("review", [("slower", 100), ("same", 99)]), ("bisect", [("same", 50), ("slower", 99)])],
)
def test_in_a_review_the_search_comes_first_and_may_take_all_the_time(command, expected):
    turns = []
    scheduler.run([Scenario(command, name, turns, name == "slower") for name in ("same", "slower")], budget=100)
    assert turns == expected


@pytest.mark.parametrize(("low", "first"), [(0.1, "searched"), (5, "other")])
def test_after_its_search_a_workload_goes_first_until_it_is_over_the_threshold(monkeypatch, low, first):
    effect = SimpleNamespace(verdict="inconclusive", low=low, trials=0)
    monkeypatch.setattr(scheduler, "_worst_effect", lambda scenario: effect)
    turns = []
    other, searched = (Scenario("review", name, turns, is_slower=False) for name in ("other", "searched"))
    searched.spent, searched.bisection.found = 60, "0001#4"
    scheduler.run([other, searched], budget=100)
    assert turns[0][0] == first
