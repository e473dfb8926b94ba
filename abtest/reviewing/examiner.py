"""Trace a family's workloads and take first looks at them, keeping account of all that this shows."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

from abtest.execution.executor import run, run_all
from abtest.execution.jobs import Failure, FirstLook, FirstLookJob, WidthJob
from abtest.exercising.series_code import SeriesCode
from abtest.hunk_ids import HunkId
from abtest.measuring.context import Context
from abtest.measuring.variants import built_ends
from abtest.model import Scenario
from abtest.preparing import coverage
from abtest.progress import Preparing
from abtest.reviewing import choice, families
from abtest.reviewing.choice import Candidate
from abtest.reviewing.families import Workload
from abtest.reviewing.maps import BaseMap

BATCH = 12  # workloads that share a set-up
_FAR_SLOWER = 10  # a log ratio that ranks a timeout above any cost that was timed

_Item = TypeVar("_Item")


class Examiner:
    def __init__(self, context: Context, code: SeriesCode, family: Scenario) -> None:
        self._context = context
        self._code = code
        self._family = family
        self._ends = built_ends(context)
        self.lanes = run(context.executor, WidthJob(family.name, 0)).lanes if context.plan.is_parallel else 1
        self.map = BaseMap(context, family)
        self.names: set[str] = set()  # of all workloads that were considered
        self.left_out: list[Workload] = []
        self.fail_on_the_base: list[tuple[Workload, Failure]] = []
        self.fail_with_the_series: list[tuple[Workload, Failure]] = []
        # The hunks that some workload has run, or may have. It need not be one that can be measured.
        self.ran: set[HunkId] = set()
        self.unknown: set[HunkId] = set()

    def asked(self, ask: families.Ask, about: Sequence[Candidate] = (), **facts: object) -> list[Candidate]:
        """Those that are new."""
        listed = families.asked(self._context, self._family, ask, [each.workload for each in about], **facts)
        new = list({each.name: each for each in listed if each.name not in self.names}.values())
        self.names.update(each.name for each in new)
        self.left_out += [each for each in new if each.left_out]
        return [Candidate(self._family, each) for each in new if not each.left_out]

    def add_to_the_map(self, candidates: Sequence[Candidate], so_far: str) -> None:
        self._say(f"noting what each workload runs, once for this base ({so_far})")
        for workload, failure in self.map.add(list(batches([each.workload for each in candidates], BATCH))):
            self._note(workload, failure)

    def trace(self, candidates: Sequence[Candidate], is_quick: bool = True) -> list[Candidate]:
        """Returns those that work. A test that the series has changed does other work at each end, and is dropped."""
        if not candidates:
            return []
        self._say(f"seeing which of the changed code {_some_of(candidates)}")
        params = [each.workload.params for each in candidates]
        found = coverage.traced(self._context, self._code, self._family, params, is_quick)
        working, doubtful = [], []
        for candidate, seen in zip(candidates, found, strict=True):
            if isinstance(seen, Failure):
                if candidate.workload.origin == "derived" and not candidate.look:
                    doubtful.append(candidate)
                self._note(candidate.workload, seen, works_on_the_base=self.map.of(candidate.workload) is not None)
                continue
            candidate.exercised, candidate.is_near = seen.exercised, seen.is_near
            candidate.branches = seen.at_the_tip.branches
            candidate.reach = frozenset([*seen.at_the_tip.instructions, *seen.at_the_tip.python])
            self.ran.update(seen.exercised.ran)
            self.unknown.update(seen.exercised.unknown)
            if candidate.workload.is_group or candidate.ran.isdisjoint(self._code.ids("aside")):
                working.append(candidate)
        self._look(doubtful)  # which shows whether they fail on the base too
        return working

    def look(self, candidates: Sequence[Candidate]) -> None:
        """A clear slowdown ends the search, so it gets a second look, in new processes. A timeout needs none."""
        self._look(candidates)
        timed = [each for each in candidates if each.look and each.look.size < _FAR_SLOWER]
        self._look(list(filter(choice.is_clearly_slower, timed)))

    def _look(self, candidates: Sequence[Candidate]) -> None:
        if not candidates:
            return
        self._say(f"a first look at how fast {_some_of(candidates)}")
        by_lane = list(batches(candidates, math.ceil(len(candidates) / self.lanes)))
        params, cpus = [tuple(c.workload.params for c in each) for each in by_lane], self._context.cpus_of(self._family)
        jobs = [FirstLookJob(self._family, cpus, *self._ends, each) for each in params]
        for batch, found in zip(by_lane, run_all(self._context.executor, jobs), strict=True):
            looks = [found] * len(batch) if isinstance(found, Failure) else found.by_workload
            for candidate, look in zip(batch, looks, strict=True):
                if not isinstance(look, Failure):
                    candidate.look = look
                    continue
                self._note(candidate.workload, look, works_on_the_base=True)  # the base is run first
                if look.timed_out and look.build == self._ends[1].digest:
                    candidate.look = FirstLook(_FAR_SLOWER, 0, self._family.timeout)

    def _note(self, workload: Workload, failure: Failure, works_on_the_base: bool = False) -> None:
        """Many tests are meant to fail or cannot be repeated, and a derived workload is only a guess."""
        is_expected_to_work = workload.origin in ("bundled", "config")
        if failure.build == self._ends[1].digest and (works_on_the_base or is_expected_to_work):
            self.fail_with_the_series.append((workload, failure))
        elif is_expected_to_work:
            self.fail_on_the_base.append((workload, failure))

    def _say(self, text: str) -> None:
        self._context.listener(Preparing(text))


def batches(items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _some_of(candidates: Sequence[Candidate]) -> str:
    first = candidates[0].workload.name
    return f"{first} runs" if len(candidates) == 1 else f"{first} and {len(candidates) - 1} more run"
