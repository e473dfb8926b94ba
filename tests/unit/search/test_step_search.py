"""The search, on programs whose costs are known exactly."""

import math
import random
from itertools import permutations

import pytest

from abtest.model import Effect, Relations
from abtest.search.halving import Halving
from abtest.search.step_search import Brief, StepSearch
from abtest.search.subsets import Subsets
from abtest.stats.cost_model import Estimate

THRESHOLD = 0.01


def hunks(*numbers):
    return frozenset(f"0001#{number}" for number in numbers)


def numbers(subset):
    return sorted(int(unit[5:]) for unit in subset)


class Exact:
    """`cost` and `builds` get a function that says whether a hunk is applied, by its number."""

    sign = lanes = 1

    def __init__(self, count, cost, builds=lambda has: True, relations=None):
        self.cost, self.builds = cost, builds
        self.step = frozenset(), hunks(*range(1, count + 1))
        units = sorted(self.step[1], key=lambda unit: int(unit[5:]))
        self.subsets = Subsets(units, relations or Relations(), self, random.Random(0), working=self.step)

    def failure(self, subset, attempt=0):
        return None if self.builds(lambda number: f"0001#{number}" in subset) else frozenset()

    def prepare(self, subsets):
        pass

    def estimate(self, *pairs):
        costs = [[self.cost(lambda n, end=end: f"0001#{n}" in end) for end in pair] for pair in pairs]
        return Estimate(sum(math.log(after / before) for before, after in costs))

    def effect(self, pairs):
        percent = 100 * math.expm1(self.estimate(*pairs).size)
        return Effect("slower" if percent >= 1 else "faster" if percent <= -1 else "same", *[percent] * 3, 0.95)

    def settle(self, pairs):
        return False

    def confirm(self, pairs, least, beside):
        return [self.effect([pair]) if self.estimate(pair).size >= least else None for pair in pairs]

    def concluded(self, seeks_hidden=False, blur=0):
        effect = self.effect([self.step])
        brief = Brief(self.step, effect if effect.verdict == "slower" else None, THRESHOLD, {}, seeks_hidden, blur=blur)
        search = StepSearch(self, self.subsets, brief)
        search.run()
        return search.conclusion


def blamed(culprits):
    return sorted(numbers(culprit.blamed) for culprit in culprits)


def test_a_good_prior_saves_halvings_and_a_bad_one_only_costs_some():
    halvings = []
    for priors in ({"0001#41": 100}, {}, {"0001#1": 100, "0001#2": 100}):
        oracle = Exact(64, lambda has: 100 + 5 * has(41))
        oracle.subsets.largest = lambda within, working: working  # so that only the halving builds
        group = Halving(oracle, oracle.subsets, oracle.step, THRESHOLD, priors).find()
        assert group.hunks == hunks(41)
        halvings.append(len(oracle.subsets.known) - len(oracle.step))
    assert halvings[0] < halvings[1] == 6 < halvings[2]


def test_no_guess_can_blame_a_hunk():
    oracle = Exact(64, lambda has: 100 + 5 * has(1))
    oracle.confirm = lambda pairs, least, beside: [None] * len(pairs)
    conclusion = oracle.concluded()
    assert (conclusion.culprits, conclusion.suspects) == ([], hunks(1))


@pytest.mark.parametrize(
    ("cost", "culprits"),
    [
        (lambda has: 100 + 8 * has(2) + 5 * has(7), [[2], [7]]),
        (lambda has: 100 + 8 * has(2) * has(7), [[2, 7]]),
        (lambda has: 100 + 20 * has(2) * (not has(5)) + 5 * has(7), [[7]]),
        (lambda has: 100 + 20 * has(2) - 20 * has(5) + 5 * has(7), [[7]]),
        (lambda has: 100 + 20 * has(2) - 12 * has(5), [[2]]),
        (lambda has: 100 + 9 * (has(2) or has(7)), [[2], [7]]),
        (lambda has: 100 + 20 * has(1) - 10 * has(3) - 10 * has(5) + 5 * has(7), [[7]]),
        (lambda has: 100 + 10 * has(1) + 10 * has(3) - 20 * has(5) + 5 * has(7), [[7]]),
        (lambda has: 100 + 10 * has(8) * has(1) * (not has(5)) + 10 * has(8) * has(6), [[8]]),
        (lambda has: 100 + 20 * has(1) - 12 * has(4) + 8 * has(7), [[1], [7]]),
    ],
    ids=[
        "two costs",
        "only together",
        "switched off",
        "moved",
        "taken back in part",
        "either is enough",
        "moved from two hunks",
        "moved into two hunks",
        "a partner that is switched off",
        "a saving between two costs",
    ],
)
def test_what_the_definition_makes_of_each_case(cost, culprits):
    conclusion = Exact(8, cost).concluded()
    assert (blamed(conclusion.culprits), conclusion.suspects, conclusion.balanced) == (culprits, frozenset(), True)


def test_only_culprits_of_one_cause_are_redundant():
    assert Exact(8, lambda has: 100 + 9 * (has(2) or has(7)) + 5 * has(4)).concluded().redundant == hunks(2, 7)


@pytest.mark.parametrize(("flag", "call", "helper"), list(permutations((1, 2, 3))))
def test_either_is_enough_though_another_hunk_needs_one_of_them(flag, call, helper):
    """A fast path loses its flag, its call, and the function that is called."""
    oracle = Exact(4, lambda has: 100 + 30 * (has(flag) or has(call)), lambda has: has(call) or not has(helper))
    conclusion = oracle.concluded()
    assert (blamed(conclusion.culprits), conclusion.redundant) == (sorted([[flag], [call]]), hunks(flag, call))


@pytest.mark.parametrize(("cost", "culprit", "switch"), list(permutations((1, 2, 3))))
def test_a_cost_stays_switched_off_though_its_switch_needs_a_culprit(cost, culprit, switch):
    oracle = Exact(
        4,
        lambda has: 100 + 10 * has(cost) * (not has(switch)) + 30 * has(culprit),
        lambda has: has(culprit) or not has(switch),
    )
    assert blamed(oracle.concluded().culprits) == [[culprit]]


def test_a_saving_beside_another_cost_is_found_though_the_two_add_up_to_nothing():
    conclusion = Exact(8, lambda has: 100 + 10 * has(1) + 10 * has(6) - 10 * has(7)).concluded()
    assert (conclusion.culprits, numbers(conclusion.suspects)) == ([], [1, 6])


def test_a_saving_whose_code_has_moved_clears_only_the_hunk_that_it_moved_to():
    relations = Relations(moved_from={"0001#1": hunks(7)})
    conclusion = Exact(8, lambda has: 100 + 10 * has(1) + 10 * has(6) - 10 * has(7), relations=relations).concluded()
    assert (blamed(conclusion.culprits), conclusion.moved) == ([[6]], [(hunks(1), hunks(7))])


def test_a_larger_saving_takes_a_cost_back_if_it_needs_that_hunk():
    oracle = Exact(8, lambda has: 100 + 8 * has(1) - 14 * has(3) + 20 * has(6), builds=lambda has: has(1) or not has(3))
    assert blamed(oracle.concluded().culprits) == [[6]]


def test_a_cost_that_an_equal_saving_hides_is_named_only_on_request():
    oracle = Exact(16, lambda has: 100 + 5 * has(3) - 5 * has(4) + 20 * has(9))
    assert (blamed(oracle.concluded().culprits), oracle.concluded().hidden) == ([[9]], [])
    conclusion = oracle.concluded(seeks_hidden=True)
    assert (blamed(conclusion.culprits), blamed(conclusion.hidden)) == ([[9]], [[3]])


@pytest.mark.parametrize(("both", "balanced"), [(130, True), (132, True), (127, False), (135, False)])
def test_findings_may_add_or_multiply(both, balanced):
    costs = {(False, False): 100, (True, False): 110, (False, True): 120, (True, True): both}
    conclusion = Exact(4, lambda has: costs[has(1), has(3)]).concluded()
    assert (blamed(conclusion.culprits), conclusion.balanced) == ([[1], [3]], balanced)


def test_the_rounding_of_a_metric_does_not_make_moved_work_a_culprit():
    oracle = Exact(8, lambda has: 3 * round((100 + 10 * has(1) - 10 * has(4) + 30 * has(7)) / 3))
    assert blamed(oracle.concluded(blur=0.03).culprits) == [[7]]


def test_a_saving_that_does_not_come_apart_from_other_hunks_leaves_a_cost_in_doubt():
    oracle = Exact(8, lambda has: 100 + 12 * has(7) - 12 * has(5) + 8 * has(6), builds=lambda has: has(5) == has(6))
    assert (oracle.concluded().culprits, numbers(oracle.concluded().suspects)) == ([], [5, 6, 7])


def test_hunks_that_a_cost_rests_on_are_not_said_to_be_needed_to_build():
    oracle = Exact(24, lambda has: 100 + 10 * all(map(has, range(1, 25, 2))))
    culprits = oracle.concluded().culprits
    assert culprits and [numbers(culprit.needs) for culprit in culprits] == [[]] * len(culprits)
