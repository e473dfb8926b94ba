"""Choose the few workloads to measure, on cheap evidence. Their verdicts come from fresh trials alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from abtest.execution.jobs import FirstLook
from abtest.hunk_ids import HunkId
from abtest.model import Exercised, Scenario
from abtest.reviewing.families import Workload
from abtest.stats.comparison import LogRatio

# Each one more costs time, and widens the intervals of all.
_MOST_MEASURED, _MOST_SUSPECTS = 6, 3
# A first look has one layout, which alone can move a cost by about this much.
_BY_PLACEMENT = 0.02
# Among hundreds of first looks, some are off by several times that. Few reach this by chance.
_CLEAR = 0.1
# Two effects are alike if they differ by less than this share.
_ALIKE = 0.1


@dataclass(eq=False)
class Candidate:
    family: Scenario
    workload: Workload
    exercised: Exercised | None = None  # once it is traced
    is_near: bool = False  # it enters a changed function
    look: FirstLook | None = None
    branches: Sequence[str] = ()  # at which other data might turn it into changed code
    reach: frozenset[str] = frozenset()  # the changed instructions, and the lines and files of Python, that it runs

    @property
    def hunks(self) -> set[HunkId]:
        """Those that it runs, or may run."""
        return {*self.exercised.ran, *self.exercised.unknown} if self.exercised else set()

    @property
    def ran(self) -> set[HunkId]:
        return set(self.exercised.ran) if self.exercised else set()

    @property
    def share(self) -> float:
        return (self.exercised and self.exercised.share) or 0

    def moved(self, sign: int) -> LogRatio:
        """How far its cost has risen at least, by the first look; or fallen, for a sign of -1."""
        return sign * self.look.size - 2 * self.look.error if self.look else -1


def seems_to_move(candidate: Candidate) -> bool:
    return max(candidate.moved(1), candidate.moved(-1)) > 2 * _BY_PLACEMENT


def is_clearly_slower(candidate: Candidate) -> bool:
    return candidate.moved(1) > _CLEAR


def stands_out(candidate: Candidate, others: Sequence[Candidate]) -> bool:
    """Whether it seems to be a worse or a better case than all of these. If not, a plainer one is easier to read."""
    looks = [each.look for each in others if each.look]
    return any(
        all(candidate.moved(sign) > sign * look.size + look.error + _ALIKE * abs(look.size) for look in looks)
        for sign in (1, -1)
    )


def near_misses(tried: Sequence[Candidate]) -> list[Candidate]:
    """Those that enter a changed function and run no hunk. First come those that only one branch keeps from it.

    Nearly all pass the checks for errors whose line numbers have moved. So a branch counts for more if few pass it.
    """
    passing = Counter(branch for each in tried for branch in each.branches)
    near = [each for each in tried if each.is_near and not each.hunks]
    return sorted(near, key=lambda each: -sum(1 / passing[branch] for branch in each.branches))


def unlike_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The worst on each path through the changed code, and then the others."""
    worst_first = sorted(candidates, key=lambda each: -each.moved(1))
    of_each_path = {each.reach: each for each in reversed(worst_first)}.values()
    return sorted(worst_first, key=lambda each: each not in of_each_path)


def worst_case(candidates: Sequence[Candidate]) -> Candidate:
    return max(candidates, key=lambda each: each.moved(1))


def best_case(candidates: Sequence[Candidate]) -> Candidate:
    return max(candidates, key=lambda each: each.moved(-1))


def to_measure(candidates: Sequence[Candidate], measured_anyway: set[HunkId]) -> list[Candidate]:
    """The likeliest worst and best cases, and enough others to run every hunk. The largest share comes first."""
    if not candidates:
        return []
    hunks = sorted({hunk for each in candidates for hunk in each.hunks})
    suspects = [worst_case([each for each in candidates if hunk in each.hunks]) for hunk in hunks]
    suspects = sorted(dict.fromkeys(suspects), key=lambda each: -each.moved(1))
    chosen = [suspects[0], *(each for each in suspects[1:_MOST_SUSPECTS] if each.moved(1) > _BY_PLACEMENT)]
    chosen.append(best_case(candidates))
    if not is_clearly_slower(suspects[0]):  # the first looks say little, so go where an effect would be largest
        chosen.append(max(candidates, key=lambda each: each.share))
    chosen = list(dict.fromkeys(chosen))
    while len(chosen) < _MOST_MEASURED:
        covered = measured_anyway.union(*(each.ran for each in chosen))
        further = max(candidates, key=lambda each: (len(each.ran - covered), each.share))
        if further.ran <= covered:
            break
        chosen.append(further)
    return sorted(chosen, key=lambda each: -each.share)
