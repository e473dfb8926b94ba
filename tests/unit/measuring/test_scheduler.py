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
        self.context = SimpleNamespace(plan=SimpleNamespace(policy=policy.of(command, 1, False, False)))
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
