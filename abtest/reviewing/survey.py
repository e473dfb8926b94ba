"""Which workloads of a family are tried, in what order, and for how long."""

from collections.abc import Callable, Iterator, Sequence

from abtest.coverage import ChangedCode
from abtest.execution.executor import run
from abtest.execution.jobs import CoverageJob, Failure
from abtest.exercising.series_code import BASE, TIP, SeriesCode
from abtest.hunk_ids import HunkId
from abtest.measuring.context import Context
from abtest.measuring.variants import built_ends
from abtest.model import Scenario
from abtest.reviewing import choice, maps
from abtest.reviewing.choice import Candidate
from abtest.reviewing.examiner import BATCH, Examiner, batches

_SHARE_OF_THE_TIME = 0.45  # that is left
_TRIED_AT_FIRST = 24  # more are tried only if these leave a hunk uncovered, or show no clear slowdown
_SINGLE_TESTS = 4  # likewise, out of groups
_PARENTS = 3  # workloads from which others are derived at a time
_MOST_NAMED = 300  # functions in one question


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
        self.examiner = Examiner(context, code, family)
        self._code = code
        self._seconds_left = seconds_left
        self._at_first = seconds_left()
        changed = {end: _changed_code(context, code, family, end) for end in (BASE, TIP)}
        self._wanted = code.in_the_build(changed) - covered
        self._signs = code.signs(changed[BASE])
        self._functions = code.functions_and_callers(changed[BASE])[:_MOST_NAMED]
        self._tried: list[Candidate] = []
        self._groups: dict[Candidate, int] = {}  # those yet to be divided, with how often they have been
        self._derived_from: set[Candidate] = set()
        self.not_tried = 0  # for lack of time

    @property
    def candidates(self) -> list[Candidate]:
        """Those that can be measured, and run changed code."""
        return [each for each in self._tried if each.hunks and each.look]

    def run(self) -> None:
        """Each stage may go on until a certain part of the time for finding workloads is used."""
        examiner = self.examiner
        listed = self._likeliest_first(examiner.asked("all", added_lines=self._code.added_lines), until=1)
        self._at_first = self._seconds_left()  # the map is made once for a base, and has had a share of its own
        self._try(listed[:_TRIED_AT_FIRST], until=0.5)
        self._derive(self._parents(), self._functions, until=0.6)
        self._widen(listed[_TRIED_AT_FIRST:], until=0.65)
        if self._has_moved():  # go on from the worst so far, in a further dimension
            self._derive([choice.worst_case(self.candidates)], [], until=0.7)
        if self._must_go_on() and self._has_time(0.8):
            tests = examiner.asked("tests", functions=self._functions, files=sorted(self._code.files))
            self._try(self._likeliest_first(tests, until=0.8), until=0.8)
        self._divide(until=0.85)
        self.not_tried += len(self._groups)
        self._enlarge(self._tests_to_enlarge(), until=1)
        if not self._code.may_show_at_the_base_alone:  # else they have been traced there
            missing = [each for each in self._tried if each.exercised and not each.hunks]
            for some in self._in_time(missing, BATCH, until=1, is_wanted=lambda: bool(self._uncovered())):
                examiner.look([each for each in examiner.trace(some, is_quick=False) if each.hunks and not each.look])

    def _has_time(self, until: float) -> bool:
        return self._at_first - self._seconds_left() < until * _SHARE_OF_THE_TIME * self._at_first

    def _in_time(
        self, waiting: Sequence[Candidate], size: int, until: float, is_wanted: Callable[[], bool] = lambda: True
    ) -> Iterator[Sequence[Candidate]]:
        for done, some in enumerate(batches(waiting, size)):
            if not is_wanted():
                return
            if not self._has_time(until):
                self.not_tried += len(waiting) - done * size
                return
            yield some

    def _uncovered(self) -> set[HunkId]:
        return self._wanted.difference(*(each.ran for each in self.candidates))

    def _must_go_on(self) -> bool:
        """To have run a hunk is not enough. Its cost may show on one of its paths, or only where its share is large."""
        return bool(self._uncovered()) or not any(map(choice.is_clearly_slower, self.candidates))

    def _has_moved(self) -> bool:
        return any(map(choice.seems_to_move, self.candidates))

    def _likeliest_first(self, listed: list[Candidate], until: float) -> list[Candidate]:
        """Those that enter a changed function at the base. New code can only be reached through one of those."""
        examiner, signs = self.examiner, self._signs
        if signs is None:
            return listed
        unmapped = [each for each in listed if examiner.map.of(each.workload) is None]
        for done, some in enumerate(self._in_time(unmapped, BATCH * examiner.lanes, until)):
            examiner.add_to_the_map(some, f"{done * BATCH * examiner.lanes} of {len(unmapped)}")
        footprints = {each: footprint for each in listed if (footprint := examiner.map.of(each.workload))}
        return maps.likeliest_first(footprints, signs, self._code.words)

    def _try(self, waiting: list[Candidate], until: float) -> None:
        for some in self._in_time(waiting, BATCH, until):
            self._groups.update(dict.fromkeys(self._examine(some), 0))
        self._divide(until)

    def _widen(self, waiting: list[Candidate], until: float) -> None:
        """In turn, try further workloads, and derive from further ones."""
        while self._must_go_on() and (waiting or self._parents()):
            if not self._has_time(until):
                self.not_tried += len(waiting)
                return
            self._try(waiting[:BATCH], until)
            self._derive(self._parents(), [], until)
            waiting = waiting[BATCH:]

    def _examine(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Returns the groups among them that run changed code."""
        traced = self.examiner.trace(candidates)
        self._tried += [each for each in traced if not each.workload.is_group]
        self.examiner.look([each for each in traced if each.hunks and not each.workload.is_group])
        return [each for each in traced if each.hunks and each.workload.is_group]

    def _divide(self, until: float) -> None:
        """Follow the most promising group down to single tests. Then go on with the paths through the changed code that
        nothing has taken yet, and then wherever the share is largest.

        A first look at a test says little before it is enlarged, so that does not wait until all are found.
        """
        while depths := self._groups:
            uncovered = self._uncovered()
            singles = sum(each.workload.origin == "test" for each in self.candidates)
            reached = frozenset[str]().union(*(each.reach for each in self.candidates))
            group = max(
                depths,
                key=lambda each: (
                    len(each.ran & uncovered),
                    bool(each.reach - reached),
                    depths[each] if each.reach - reached or not singles else 0,
                    each.share,
                ),
            )
            if singles >= _SINGLE_TESTS and not group.ran & uncovered and not self._may_show_more(group):
                depths.clear()
                return
            if not self._has_time(until if singles else 1):
                return
            depth = depths.pop(group)
            depths.update(dict.fromkeys(self._examine(self.examiner.asked("parts", [group])), depth + 1))
            waiting, uncovered = self._tests_to_enlarge(), self._uncovered()
            if len(waiting) >= _SINGLE_TESTS and not any(each.ran & uncovered for each in depths):
                self._enlarge(waiting, until)

    def _may_show_more(self, group: Candidate) -> bool:
        return self._must_go_on() or group.share > choice.worst_case(self.candidates).share

    def _parents(self) -> list[Candidate]:
        """Those that moved most, and those with the largest share. Then some that only just miss a hunk."""
        unused = {each for each in self._tried if each.workload.origin != "derived"} - self._derived_from
        near = [each for each in choice.near_misses(self._tried) if each in unused] if self._uncovered() else []
        return self._most_promising(unused) + near[:_PARENTS]

    def _most_promising(self, among: set[Candidate]) -> list[Candidate]:
        running = [each for each in self.candidates if each in among]
        by_size = sorted(running, key=lambda each: -max(each.moved(1), each.moved(-1)))
        by_share = sorted(running, key=lambda each: -each.share)
        return maps.in_turn(by_size, by_share)[:_PARENTS]

    def _tests_to_enlarge(self) -> list[Candidate]:
        tests = [each for each in self.candidates if each.workload.origin == "test" and each not in self._derived_from]
        return choice.unlike_first(tests)[:BATCH]

    def _enlarge(self, parents: list[Candidate], until: float) -> None:
        """Most of a test's time goes on other things, and its data is small. A family may know how to change that.

        Until a slowdown is clear, the most promising of those that it derives are enlarged further.
        """
        while parents:
            known = set(self._tried)
            self._derive(parents, [], until)
            parents = self._most_promising(set(self._tried) - known) if self._must_go_on() else []

    def _derive(self, parents: list[Candidate], functions: list[str], until: float) -> None:
        """Once a slowdown is clear, a first look comes before the tracing, which then few of them need."""
        if not ((parents or functions) and self._has_time(until)):
            return
        self._derived_from.update(parents)
        derived, size = self.examiner.asked("derived", parents, functions=functions), BATCH * self.examiner.lanes
        looked: list[Candidate] = []
        for some in self._in_time(derived, size, until):
            if self._must_go_on():
                self._examine(some)
            else:
                self.examiner.look(some)
                looked += [each for each in some if each.look and choice.stands_out(each, self.candidates)]
        worst, best = (sorted(looked, key=lambda each: -each.moved(sign)) for sign in (1, -1))
        self._tried += self.examiner.trace(list(dict.fromkeys([*worst[:_PARENTS], *best[:1]])))


def _changed_code(context: Context, code: SeriesCode, family: Scenario, end: int) -> ChangedCode:
    builds, cpus = built_ends(context), context.cpus_of(family)
    found = run(context.executor, CoverageJob(family, cpus, builds[end], builds[1 - end], code.watched(end), ()))
    return ChangedCode() if isinstance(found, Failure) else found.changed
