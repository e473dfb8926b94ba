"""Try the workloads of one family, the likeliest first, for as long as there is time."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from abtest.coverage import ChangedCode
from abtest.execution.executor import run, run_all
from abtest.execution.jobs import CoverageJob, Failure, FirstLookJob, WidthJob
from abtest.exercising.series_code import BASE, SeriesCode
from abtest.hunk_ids import HunkId
from abtest.measuring.context import Context
from abtest.measuring.variants import built_ends
from abtest.model import Scenario
from abtest.preparing import coverage
from abtest.progress import Preparing
from abtest.reviewing import families
from abtest.reviewing.choice import Candidate, stands_out
from abtest.reviewing.families import Workload
from abtest.reviewing.maps import BaseMap

_SHARE_OF_THE_TIME = 0.45  # that is left
_BATCH = 12  # workloads that share a set-up
_TRIED_ANYWAY = 24  # so many are tried although each hunk has been run, since they may show more
_SINGLE_TESTS = 4  # likewise, out of groups
_PARENTS = 3  # workloads from which others are derived
_MOST_NAMED = 300  # functions in one question

_Item = TypeVar("_Item")


class Survey:
    def __init__(
        self,
        context: Context,
        code: SeriesCode,
        family: Scenario,
        covered: set[HunkId],
        seconds_left: Callable[[], float],
    ) -> None:
        """Other scenarios run the hunks in `covered`."""
        self._context = context
        self._code = code
        self._family = family
        self._covered = covered
        self._seconds_left = seconds_left
        self._at_first = seconds_left()
        self._map = BaseMap(context, family)
        self._lanes = run(context.executor, WidthJob(family.name, 0)).lanes if context.plan.is_parallel else 1
        self._ends = base, tip = built_ends(context)
        compared = run(
            context.executor, CoverageJob(family, context.cpus_of(family), base, tip, code.watched(BASE), ())
        )
        changed = ChangedCode() if isinstance(compared, Failure) else compared.changed
        self._changed = code.signs(changed)
        self._functions = code.functions_and_callers(changed)[:_MOST_NAMED]
        self._tried: list[Candidate] = []
        self.names: set[str] = set()  # of all workloads that were considered
        self.failed: list[tuple[Workload, Failure]] = []
        self.left_out: list[Workload] = []
        self.not_tried = 0  # for lack of time

    @property
    def candidates(self) -> list[Candidate]:
        """Those that can be measured, and run changed code."""
        return [each for each in self._tried if each.hunks and each.look]

    def run(self) -> None:
        listed = self._asked("all", added_lines=self._code.added_lines)
        self._add_to_the_map(listed, until=1)
        self._at_first = self._seconds_left()  # the map is made once for a base, and has had a share of its own
        self._try(listed, until=0.5)
        self._derive(self._parents(), self._functions, until=0.7)
        if self._uncovered() and self._has_time(0.9):
            tests = self._asked("tests", functions=self._functions, files=sorted(self._code.files))
            self._add_to_the_map(tests, until=0.9)
            self._try(tests, until=1)
        if self.candidates:  # go on from the worst so far, in a second dimension
            worst = max(self.candidates, key=lambda each: each.moved(1))
            self._derive([worst] if worst.workload.origin == "derived" else [], [], until=1)

    def _has_time(self, until: float) -> bool:
        """Whether less than this part of the time for finding workloads has been used."""
        return self._at_first - self._seconds_left() < until * _SHARE_OF_THE_TIME * self._at_first

    def _uncovered(self) -> set[HunkId]:
        every = {each.hunk.id for each in self._code.hunks if each.role == "code"}
        return every - self._covered.union(*(each.ran for each in self.candidates))

    def _asked(self, ask: families.Ask, about: Sequence[Candidate] = (), **facts: object) -> list[Workload]:
        listed = families.asked(self._context, self._family, ask, [each.workload for each in about], **facts)
        new = list({each.name: each for each in listed if each.name not in self.names}.values())
        self.names.update(each.name for each in new)
        self.left_out += [each for each in new if each.left_out]
        return [each for each in new if not each.left_out]

    def _add_to_the_map(self, workloads: list[Workload], until: float) -> None:
        unmapped = [each for each in workloads if self._map.of(each) is None and self._changed is not None]
        for done, some in enumerate(_batches(unmapped, _BATCH * self._lanes)):
            if not self._has_time(until):
                self.not_tried += len(unmapped) - done * _BATCH * self._lanes
                break
            self._say(
                f"noting what each workload runs, once for this base ({done * _BATCH * self._lanes} of {len(unmapped)})"
            )
            self.failed += self._map.add(list(_batches(some, _BATCH)))

    def _try(self, workloads: list[Workload], until: float) -> None:
        """Those that enter a changed function at the base, the largest share first. New code is only reached so."""
        if (changed := self._changed) is not None:
            footprints = [(each, footprint) for each in workloads if (footprint := self._map.of(each))]
            footprints.sort(key=lambda pair: -pair[1].share_of(changed))
            workloads = [each for each, footprint in footprints if footprint.touches(changed)]
        waiting = [Candidate(self._family, each) for each in workloads]
        groups: list[Candidate] = []
        for done, batch in enumerate(_batches(waiting, _BATCH)):
            if done * _BATCH >= _TRIED_ANYWAY and not self._uncovered() - {h for each in groups for h in each.ran}:
                break
            if done and not self._has_time(until):
                self.not_tried += len(waiting) - done * _BATCH
                break
            groups += self._examine(batch)
        self._divide(groups, until)

    def _examine(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Returns the groups among them that run changed code."""
        traced = self._trace(candidates)
        self._tried += [each for each in traced if not each.workload.is_group]
        self._look([each for each in traced if each.hunks and not each.workload.is_group])
        return [each for each in traced if each.hunks and each.workload.is_group]

    def _divide(self, groups: list[Candidate], until: float) -> None:
        """Follow the most promising group down to single tests, and then the next."""
        depths = dict.fromkeys(groups, 0)
        while groups:
            uncovered = self._uncovered()
            group = max(groups, key=lambda each: (len(each.ran & uncovered), depths[each], each.share))
            singles = sum(each.workload.origin == "test" for each in self.candidates)
            if singles >= _SINGLE_TESTS and not group.ran & uncovered:
                return
            if not self._has_time(until if singles else 1):
                self.not_tried += len(groups)
                return
            groups.remove(group)
            parts = self._examine([Candidate(self._family, each) for each in self._asked("parts", [group])])
            depths.update(dict.fromkeys(parts, depths[group] + 1))
            groups += parts

    def _parents(self) -> list[Candidate]:
        """Those that moved most, and those with the largest share. Then some that only just miss a hunk."""
        by_size = sorted(self.candidates, key=lambda each: -max(each.moved(1), each.moved(-1)))
        by_share = sorted(self.candidates, key=lambda each: -each.share)
        in_turn = [each for pair in zip(by_size, by_share, strict=True) for each in pair]
        near = [each for each in self._tried if each.is_near and not each.hunks] if self._uncovered() else []
        return list(dict.fromkeys(in_turn))[:_PARENTS] + near[:_PARENTS]

    def _derive(self, parents: list[Candidate], functions: list[str], until: float) -> None:
        """All get a first look. To trace one takes as long again, so that is done only where it can matter."""
        if not ((parents or functions) and self._has_time(until)):
            return
        derived = [Candidate(self._family, each) for each in self._asked("derived", parents, functions=functions)]
        for done, some in enumerate(_batches(derived, _BATCH * self._lanes)):
            if not self._has_time(until):
                self.not_tried += len(derived) - done * _BATCH * self._lanes
                break
            self._look(some)
        looked = [each for each in derived if each.look and (self._uncovered() or stands_out(each, self.candidates))]
        worst, best = (sorted(looked, key=lambda each: -each.moved(sign)) for sign in (1, -1))
        in_order = list(dict.fromkeys([*worst[:_PARENTS], *best[:1], *worst]))
        self._tried += self._trace(in_order[: _PARENTS + 1])
        for some in _batches(in_order[_PARENTS + 1 :], _BATCH):
            if self._uncovered() and self._has_time(until):
                self._tried += self._trace(some)

    def _trace(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Returns those that work. A test that the series has changed does other work at each end, and is dropped."""
        if candidates:
            self._say(f"seeing which of the changed code {_some_of(candidates)}")
        found = coverage.traced(self._context, self._code, self._family, [each.workload.params for each in candidates])
        tests, working = {each.hunk.id for each in self._code.hunks if each.role == "aside"}, []
        for candidate, seen in zip(candidates, found, strict=True):
            if isinstance(seen, Failure):
                self.failed.append((candidate.workload, seen))
                continue
            candidate.exercised, candidate.is_near = seen.exercised, seen.is_near
            if candidate.workload.is_group or candidate.ran.isdisjoint(tests):
                working.append(candidate)
        return working

    def _look(self, candidates: Sequence[Candidate]) -> None:
        if not candidates:
            return
        self._say(f"a first look at how fast {_some_of(candidates)}")
        batches, cpus = (
            list(_batches(candidates, math.ceil(len(candidates) / self._lanes))),
            self._context.cpus_of(self._family),
        )
        jobs = [
            FirstLookJob(self._family, cpus, *self._ends, tuple(c.workload.params for c in each)) for each in batches
        ]
        for batch, found in zip(batches, run_all(self._context.executor, jobs), strict=True):
            looks = [found] * len(batch) if isinstance(found, Failure) else found.by_workload
            for candidate, look in zip(batch, looks, strict=True):
                if isinstance(look, Failure):
                    self.failed.append((candidate.workload, look))
                else:
                    candidate.look = look

    def _say(self, text: str) -> None:
        self._context.listener(Preparing(text))


def _batches(items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _some_of(candidates: Sequence[Candidate]) -> str:
    first = candidates[0].workload.name
    return f"{first} runs" if len(candidates) == 1 else f"{first} and {len(candidates) - 1} more run"
