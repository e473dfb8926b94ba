"""The evidence as the faster and the slower side. A speedup is then explained like a slowdown."""

import re
from collections.abc import Sequence
from statistics import fmean

from abtest.evidence import Code, Evidence
from abtest.explanation import TimeChange
from abtest.model import Hunk

_CHANGES_INLINING = re.compile(r"(?im)^[-+].*(inline|noipa)")
# The faster side's number, then the slower side's.
FastAndSlow = tuple[float, float]


class Sides:
    def __init__(self, evidence: Evidence, after_is_slower: bool, hunks: Sequence[Hunk]) -> None:
        self._about_inlining = "".join(hunk.diff for hunk in hunks if _CHANGES_INLINING.search(hunk.diff))
        self._evidence = evidence
        self._order = (0, 1) if after_is_slower else (1, 0)
        self.is_python = evidence.is_python
        self.counted = [evidence.counted[side] for side in self._order] if evidence.counted else []

    def time(self, time: TimeChange) -> TimeChange:
        if self._order == (0, 1):
            return time
        return TimeChange(time.after, time.before, -time.change, -time.high, -time.low)

    def count(self, function: str | None, event: str) -> FastAndSlow:
        """None stands for the whole run."""
        if event == "page_faults":
            tables = [[pair[side].faults for pair in self._evidence.trials] for side in self._order]
            fast, slow = (
                fmean(sum(count for name, count in each.items() if function in (None, name)) for each in table)
                for table in tables
            )
            return fast, slow
        return (self.counted[0].of(function, event), self.counted[1].of(function, event)) if self.counted else (0, 0)

    def calls(self, function: str, caller: str | None = None) -> FastAndSlow:
        if not self.counted:
            return 0, 0
        fast, slow = (
            each.calls_to(function) if caller is None else each.calls.get(function, {}).get(caller, 0)
            for each in self.counted
        )
        return fast, slow

    def code(self, function: str) -> list[Code]:
        """Empty if it was not looked at."""
        pair = self._evidence.code.get(function)
        return [pair[side] for side in self._order] if pair else []

    def diff_changes_inlining_of(self, function: str) -> bool:
        return re.search(rf"\b{re.escape(function.rpartition('::')[2])}\s*[(<]", self._about_inlining) is not None

    def functions(self) -> list[str]:
        """The project's."""
        names = {name for each in self.counted for name in each.work}
        names |= {name for pair in self._evidence.trials for arm in pair for name in arm.faults}
        return sorted(names - {""})

    def callees(self) -> list[str]:
        """Of the slower side."""
        return sorted(self.counted[1].calls) if self.counted else []

    def grew_most(self, event: str) -> str | None:
        return max(self.functions(), key=lambda name: added(self.count(name, event)), default=None)


def added(counts: FastAndSlow) -> float:
    return counts[1] - counts[0]
