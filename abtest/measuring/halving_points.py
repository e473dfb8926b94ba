"""Where to halve a step of several patches, some of which may not build."""

from collections.abc import Iterable
from itertools import pairwise

# Within so few patches, every one is tried.
_FEW = 64
_BY_CHANCE = 4
# Between two that do not build, few do. A longer stretch of them is tried in about so many places.
_TRIES_AMONG_THE_BROKEN = 8


def next_point(first: int, last: int, broken: Iterable[int]) -> int | None:
    """The middle of the widest gap beside either end. Patches that do not build often come in long stretches."""
    tried = [first, *sorted(number for number in broken if first < number < last), last]
    gaps = [(low, high) for low, high in pairwise(tried) if high - low > 1]
    outer = [(low, high) for low, high in gaps if low == first or high == last]
    narrowest = 0 if last - first <= _FEW else (last - first) / _TRIES_AMONG_THE_BROKEN
    if outer:  # a few that do not build may be chance, and the change lie between them
        narrowest = 2 * max(high - low for low, high in outer) if len(tried) - 2 <= _BY_CHANCE else last - first
    candidates = outer + [(low, high) for low, high in gaps if high - low > narrowest]
    return sum(max(candidates, key=lambda gap: gap[1] - gap[0])) // 2 if candidates else None
