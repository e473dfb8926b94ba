"""Exit statuses."""

from collections.abc import Iterable
from enum import IntEnum


class Status(IntEnum):
    PASSED = 0
    SLOWER = 1  # or a claim is overstated or refuted
    ERROR = 2
    UNDECIDED = 3
    INTERRUPTED = 130
    # `git bisect run` skips a commit on 125, stops on 128 or more, and takes all between for "bad".
    GIT_SKIP = 125
    GIT_ABORT = 128


_WORST_FIRST = (Status.ERROR, Status.SLOWER, Status.UNDECIDED, Status.PASSED)


def rank(status: int) -> int:
    """Of a scenario's status. The lowest decides for the whole report."""
    return _WORST_FIRST.index(Status(status))


def worst(statuses: Iterable[int]) -> int:
    return min(statuses, key=rank)
