"""How the time is shared among scenarios."""

from types import SimpleNamespace

import pytest

from abtest.measuring import scheduler
from abtest.planning import policy


class Scenario:
    """Each turn takes a second, and it has no use for a second one."""

    error = None

    def __init__(self, command, name, turns, percent=0, verdict="inconclusive", low=-5):
        self.name, self.turns, self.spent, self.needs_a_long_trial = name, turns, 0, True
        self.context = SimpleNamespace(plan=SimpleNamespace(policy=policy.of(command, 1, False, False), threshold=1))
        self.bisection = SimpleNamespace(found="", is_due=lambda: verdict == "slower")
        effect = SimpleNamespace(verdict=verdict, percent=percent, low=low, trials=1)
        self.questions = SimpleNamespace(effects=lambda question: [effect])
        self.steps = SimpleNamespace(overall=None)
        self.long_trials = SimpleNamespace(waive=lambda: setattr(self, "needs_a_long_trial", False))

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
    scheduler.run([Scenario(command, name, turns, verdict=name) for name in ("same", "slower")], budget=100)
    assert turns == expected


def test_a_review_takes_the_worst_workload_first_even_before_it_has_a_verdict():
    turns = []
    effects = {"neutral": (2, "inconclusive"), "slower": (10, "slower"), "seems far slower": (200, "inconclusive")}
    scheduler.run([Scenario("review", name, turns, *effect) for name, effect in effects.items()], budget=100)
    assert [name for name, _ in turns] == ["seems far slower", "slower", "neutral"]


@pytest.mark.parametrize(("low", "first"), [(0.1, "searched"), (5, "other")])
def test_after_its_search_a_workload_goes_first_until_it_is_over_the_threshold(low, first):
    turns = []
    other, searched = (Scenario("review", name, turns, low=low) for name in ("other", "searched"))
    searched.spent, searched.bisection.found = 60, "0001#4"
    scheduler.run([other, searched], budget=100)
    assert turns[0][0] == first


@pytest.mark.parametrize(
    ("command", "found", "is_needed"), [("review", "0001#4", False), ("review", "", True), ("bisect", "0001#4", True)]
)
def test_a_review_that_has_blamed_a_hunk_needs_no_long_trials(command, found, is_needed):
    other, searched = (Scenario(command, name, [], low=5) for name in ("other", "searched"))
    searched.bisection.found = found
    scheduler.run([other, searched], budget=100)
    assert other.needs_a_long_trial == is_needed


def test_long_trials_are_still_needed_while_a_series_with_a_blamed_hunk_may_pass():
    other, searched = (Scenario("review", name, [], low=0.5) for name in ("other", "searched"))
    searched.bisection.found = "0001#4"
    scheduler.run([other, searched], budget=100)
    assert other.needs_a_long_trial
