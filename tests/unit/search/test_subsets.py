import random
from itertools import pairwise

import pytest

from abtest.model import Relations
from abtest.search.subsets import Subsets


class Chain:
    """Each hunk of the chain uses a name that the next defines. The program stops at its first error."""

    def __init__(self, chain):
        self.links = list(pairwise(chain))

    def failure(self, subset):
        missing = [needed for user, needed in self.links if user in subset and needed not in subset]
        return frozenset(missing[:1]) if missing else None


@pytest.mark.parametrize("seed", range(5))
def test_needs_stay_exact_when_wrong_guesses_tie_a_large_patch_together(seed):
    rng = random.Random(seed)
    units = [f"0001#{number}" for number in range(1, 801)]
    oracle = Chain(chain := rng.sample(units, 12))
    relations = Relations(
        guessed={unit: frozenset(rng.sample(units, 3)) for unit in units},
        mentions={unit: frozenset(chain[index : index + 2]) for index, unit in enumerate(chain)},
    )
    subsets = Subsets(units, relations, oracle, rng)
    assert subsets.smallest(frozenset(chain[:1]), frozenset(units)) == set(chain)
    assert len(subsets.known) < 50
