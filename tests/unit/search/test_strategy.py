"""A strategy only proposes."""

import random

from abtest.model import Effect, Estimate, Relations
from abtest.search.halving import Halving
from abtest.search.step_search import StepSearch
from abtest.search.strategy import Accusation, Suspect
from abtest.search.subsets import Subsets

HUNKS = [f"0001#{number}" for number in range(1, 65)]
STEP = frozenset(), frozenset(HUNKS)
GUILTY = HUNKS[40]


class Exact:
    """Every subset works, and one hunk costs five points."""

    def __init__(self, error=0.0):
        self.error = error
        self.splits = 0

    def failure(self, subset, attempt=0):
        return None

    def estimate(self, pair, size):
        return Estimate(5 * (GUILTY in pair[1] - pair[0]), self.error)

    def split(self, low, middle, high, size):
        self.splits += 1
        return self.estimate((low, middle), size), self.estimate((middle, high), size)

    def weigh(self, pair, least):
        return 5  # even a suspect that slips through here must still be confirmed

    def confirm(self, pairs, least):
        return [Effect("slower", 5, 4, 6, 0.99) if GUILTY in after - before else None for before, after in pairs]

    def start_over(self):
        pass


def subsets_of(oracle):
    return Subsets(HUNKS, Relations(), oracle, random.Random(0), working=STEP)


def test_a_good_prior_saves_halvings_and_a_bad_one_only_costs_some():
    splits = []
    for priors in ({GUILTY: 100}, None, {HUNKS[0]: 100}):
        oracle = Exact(error=0.5)
        assert Halving(oracle, subsets_of(oracle), priors).suspect(STEP, 5, 1).group == {GUILTY}
        splits.append(oracle.splits)
    assert splits[0] < splits[1] == 6 < splits[2]


class Stubborn:
    """It always proposes an innocent hunk."""

    group = frozenset(HUNKS[:1])

    def suspect(self, step, size, least):
        return Suspect(self.group, step[0], size)

    def accusation(self, suspect, floor):
        return Accusation((self.group,), self.group, suspect.size)

    def closed_in_on(self):
        return self.group


def test_no_strategy_can_blame_a_hunk():
    oracle = Exact()
    search = StepSearch(oracle, subsets_of(oracle), Stubborn(), STEP, Effect("slower", 5, 4, 6, 0.95), threshold=1)
    search.run()
    assert (search.conclusion().culprits, search.conclusion().suspects) == ([], Stubborn.group)
