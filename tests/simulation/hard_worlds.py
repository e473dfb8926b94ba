"""Worlds in which a search has blamed an innocent hunk."""

from benchmarks.simulation.machine import Quirks
from benchmarks.simulation.worlds import Term, World


def world(count, terms, *, adds, offsets, quirks, doubles=(), **pairs):
    """Hunks are given by number. A term is a percent, the hunks that it takes, and those that switch it off."""

    def named(numbers):
        return [f"0001#{number}" for number in numbers]

    return World(
        named(range(1, count + 1)),
        adds,
        offsets,
        quirks,
        [Term(percent, *(frozenset(named(side)) for side in sides)) for percent, *sides in terms],
        doubles=[frozenset(named(pair)) for pair in doubles],
        **{kind: [tuple(named(pair)) for pair in each] for kind, each in pairs.items()},
    )


# A hunk that is not blamed switches a cost off.
MASKED = [
    world(
        6, [(8.44, [6]), (22.92, [3], [1])], adds=False, offsets=2, quirks=Quirks(build_accidents=0.01), moves=[(3, 1)]
    ),
    world(
        24,
        [(5.19, [7]), (6.1, [12]), (-5.75, [8]), (16.03, [14])],
        adds=False,
        offsets=2,
        quirks=Quirks(flaky_builds=0.1, noise=0),
        needs=[(5, 24), (24, 8), (8, 5), (22, 9), (9, 12), (12, 3), (12, 14)],
        named_needs=[(5, 24), (24, 8), (8, 5)],
        moves=[(12, 8)],
        visible_moves=[(12, 8)],
    ),
    world(
        6,
        [(3.79, [6]), (6.07, [3], [1]), (-9.87, [5]), (8.0, [2])],
        adds=True,
        offsets=1,
        quirks=Quirks(noise=0),
        needs=[(3, 5), (5, 2), (2, 3), (1, 5)],
        visible_needs=[(3, 5), (5, 2), (2, 3)],
        moves=[(3, 1)],
    ),
    world(
        8,
        [(4.03, [4]), (5.66, [5], [6]), (7.87, [1]), (-7.29, [7])],
        adds=False,
        offsets=1,
        quirks=Quirks(two_speeds=3),
        needs=[(6, 4), (4, 6), (1, 7), (8, 5), (5, 7), (7, 8)],
        visible_needs=[(8, 5), (5, 7), (7, 8)],
        moves=[(5, 6), (1, 7)],
        visible_moves=[(1, 7)],
    ),
    world(
        12,
        [(14.06, [1]), (4.35, [4]), (3.41, [10], [5]), (24.05, [11], [7])],
        adds=False,
        offsets=0,
        quirks=Quirks(flaky_builds=0.1, build_accidents=0.01),
        needs=[(11, 12), (12, 4), (9, 11), (11, 9), (1, 7)],
        visible_needs=[(9, 11), (11, 9), (1, 7)],
        moves=[(10, 5), (11, 7)],
    ),
    world(
        16,
        [(4.47, [10]), (19.22, [1]), (19.22, [3], [1]), (14.99, [12], [5])],
        adds=True,
        offsets=2,
        quirks=Quirks(build_accidents=0.01, noise=0),
        needs=[(6, 1), (8, 3), (3, 15), (15, 16), (15, 5), (5, 13), (13, 8)],
        visible_needs=[(8, 3), (3, 15), (15, 16)],
        named_needs=[(6, 1)],
        moves=[(12, 5)],
        doubles=[[1, 3]],
    ),
    world(
        16,
        [(13.53, [6], [13]), (7.27, [9, 10])],
        adds=False,
        offsets=0,
        quirks=Quirks(two_speeds=5, flaky_builds=0.1),
        moves=[(6, 13)],
    ),
    world(
        8,
        [(8.32, [3]), (16.68, [1]), (-16.68, [7]), (6.74, [2], [8])],
        adds=True,
        offsets=0.3,
        quirks=Quirks(two_speeds=3, flaky_builds=0.1),
        moves=[(1, 7), (2, 8)],
    ),
]
# For `--find hidden`: another hunk takes a cost back.
TAKEN_BACK = [
    world(
        8,
        [(7.21, [2]), (4.03, [4]), (-4.03, [1])],
        adds=True,
        offsets=0,
        quirks=Quirks(two_speeds=3, flaky_builds=0.1, noise=0.3),
        needs=[(4, 3), (3, 2), (2, 1), (4, 4), (4, 2)],
        named_needs=[(4, 3), (3, 2), (2, 1), (4, 4), (4, 2)],
        moves=[(4, 1)],
        visible_moves=[(4, 1)],
    ),
    world(
        24,
        [(7.9, [22]), (3.45, [7]), (-3.45, [8]), (5.43, [1]), (-8.58, [24])],
        adds=True,
        offsets=2,
        quirks=Quirks(two_speeds=5, flaky_builds=0.1, noise=0.3),
        needs=[(8, 21), (21, 14)],
        moves=[(7, 8)],
        visible_moves=[(7, 8)],
    ),
    world(
        8,
        [(11.63, [5]), (7.47, [7]), (10.18, [8], [3])],
        adds=False,
        offsets=2,
        quirks=Quirks(noise=0.3),
        needs=[(3, 7), (7, 8), (8, 1), (7, 4), (4, 1)],
        moves=[(8, 3)],
    ),
    world(
        24,
        [(7.81, [12], [23]), (4.15, [10]), (-4.15, [21])],
        adds=True,
        offsets=2,
        quirks=Quirks(flaky_builds=0.1, noise=0.3),
        needs=[(2, 10), (10, 6), (6, 12), (21, 5)],
        named_needs=[(2, 10), (10, 6), (6, 12)],
        moves=[(12, 23), (10, 21)],
    ),
]
# Two findings share one cost, and are confirmed in subsets that never ran beside the base.
COUNTED_TWICE = world(
    12,
    [(20.8, [4, 5]), (5.6, [10])],
    adds=True,
    offsets=0.3,
    quirks=Quirks(noise=0),
    needs=[(4, 10), (10, 3), (3, 10), (10, 4), (10, 6), (6, 10), (10, 8)],
)
