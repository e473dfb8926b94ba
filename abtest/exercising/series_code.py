"""A series' changed code: what to watch for it, and which of its hunks a traced workload has run."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import islice

from abtest.coverage import ChangedCode, ChangedFunction, Observed, Sighting, Watched
from abtest.exercising import code_hunks
from abtest.exercising.code_hunks import CodeHunk
from abtest.exercising.holders import Holders
from abtest.hunk_ids import HunkId
from abtest.model import Exercised, Hunk
from abtest.series.git.private import Private
from abtest.series.hunks import changes
from abtest.series.hunks.series_hunks import SeriesHunks

BASE, TIP = 0, 1
_FEWEST_SAMPLES = 10
_MOST_TEST_FILES, _MOST_ADDED_LINES = 30, 100  # they are passed on in a variable, whose length is limited
_CALLERS_OF_CALLERS = 3  # steps
_MOST_FOLLOWED = 1000  # changed functions, through the source


class SeriesCode:
    def __init__(self, repo: Private, series: SeriesHunks, ends: tuple[str, str]) -> None:
        self._repo = repo
        self._ends = ends
        self.hunks = list(code_hunks.among(repo, series, ends))
        self.files = {hunk.file for hunk in series.hunks.values()}
        # Where one patch edits the lines of another, the code between the two is in neither traced build.
        self._overlapping = {unit for later, earlier in series.relations.required.items() for unit in (later, *earlier)}
        self._holders: dict[int, Holders] = {}
        self._holds = cache(self._find_holds)

    @property
    def can_be_watched(self) -> bool:
        return any(hunk.language != "other" for hunk in self.hunks)

    @property
    def added_lines(self) -> dict[str, list[int]]:
        """By file, from 1: where the series adds to its tests. Each patch counts in its own version of the file."""
        added: dict[str, list[int]] = defaultdict(list)
        for each in (each for each in self.hunks if each.role == "aside"):
            added[each.hunk.file] += [index + 1 for index in changes.changed_lines(each.hunk)[1][:_MOST_ADDED_LINES]]
        return dict(islice(added.items(), _MOST_TEST_FILES))

    def places(self) -> tuple[Hunk, ...]:
        """The hunks without their text."""
        return tuple(replace(each.hunk, diff="") for each in self.hunks)

    def watched(self, end: int) -> Watched:
        lines: dict[str, set[int]] = defaultdict(set)
        for hunk in (hunk for hunk in self.hunks if hunk.language == "python"):
            lines[hunk.hunk.file] |= hunk.lines[end]
        functions = sorted({name for hunk in self.hunks for name in hunk.functions})
        return Watched(tuple(functions), {file: sorted(numbers) for file, numbers in lines.items()})

    def is_near(self, observed: Observed) -> bool:
        """Whether it has entered a changed function or file."""
        return bool(observed.entered or observed.reached or self.files.intersection(observed.python))

    def signs(self, at_the_base: ChangedCode) -> set[str] | None:
        """A workload that enters none of these symbols and Python files at the base runs no changed code.

        None if the series changes what cannot be watched, or if abtest cannot see into its binaries.
        """
        symbols = {function.symbol for function in self._changed_in_earnest(at_the_base)}
        is_blind = not at_the_base.sources and any(hunk.language == "native" for hunk in self.hunks)
        is_unwatched = any(h.role == "code" and (h.language == "other" or h.is_outside_functions) for h in self.hunks)
        if is_blind or is_unwatched or not (symbols or self.can_be_watched):
            return None
        python = {hunk.hunk.file for hunk in self.hunks if hunk.language == "python"}
        return symbols | python | {name for hunk in self.hunks for name in hunk.functions}

    def functions_and_callers(self, at_the_base: ChangedCode) -> list[str]:
        """By their names in the source, the nearest to the hunks first."""
        holders = self._holders_at(BASE, at_the_base)
        names = [name for hunk in self.hunks if hunk.role == "code" for name in sorted(hunk.functions)]
        names += [function.name for function in self._changed_in_earnest(at_the_base)]
        for _ in range(_CALLERS_OF_CALLERS if len(names) <= _MOST_FOLLOWED else 0):
            names = list(dict.fromkeys([*names, *(user for name in names for user in holders.users_of(name))]))
        return names

    def _changed_in_earnest(self, at_the_base: ChangedCode) -> list[ChangedFunction]:
        """Without the functions that differ only because their lines have moved."""
        holders = self._holders_at(BASE, at_the_base)
        return [
            function
            for number, function in enumerate(at_the_base.functions)
            if len(at_the_base.functions) > _MOST_FOLLOWED
            or not (all(holds is False for holds in self._holds(BASE, number)) and holders.may_have_moved(function))
        ]

    def unwatched(self, uses_changes: bool) -> Exercised:
        """Of a run of which it is only known whether it opens a file that differs between the ends."""
        code, inputs = (self.ids(role) for role in ("code", "input"))
        return Exercised([], [], code or inputs, None) if uses_changes else Exercised([], code, [], 0 if code else None)

    def ids(self, role: str) -> list[HunkId]:
        return [each.hunk.id for each in self.hunks if each.role == role]

    def in_the_build(self, changed: dict[int, ChangedCode]) -> set[HunkId]:
        """The hunks of code that a workload might run: not one in a file that is never compiled, for example."""
        ids = {each.hunk.id for each in self.hunks if each.language != "native"}
        for end, code in changed.items():
            self._holders_at(end, code)
            if not code.sources or len(code.functions) > _MOST_FOLLOWED:
                return set(self.ids("code"))
            holds = [self._holds(end, number) for number in range(len(code.functions))]
            ids |= {h.hunk.id for place, h in enumerate(self.hunks) if any(each[place] is not False for each in holds)}
        return ids.intersection(self.ids("code"))

    @property
    def may_show_at_the_base_alone(self) -> bool:
        """Some hunk only removes code, or is in Python, where a decorator or a deleted method diverts a call."""
        return any(
            h.language == "python" or not changes.changed_lines(h.hunk)[1] for h in self.hunks if h.role == "code"
        )

    @property
    def words(self) -> set[str]:
        """Those of the hunks of code, with their context. Names are taken apart."""
        text = " ".join(f"{each.hunk.function} {each.hunk.diff}" for each in self.hunks if each.role == "code")
        return words_of(text)

    def exercised(self, sightings: dict[int, Sighting]) -> Exercised:
        """A hunk has run if it did at either end, and has not if it did at neither."""
        at_the_ends = [self._ran(end, sighting) for end, sighting in sightings.items()]
        exercised = Exercised([], [], [], None)
        for hunk, answers in zip(self.hunks, zip(*at_the_ends, strict=True), strict=True):
            is_used = any(each.used and hunk.hunk.file in each.used.unwatched for each in sightings.values())
            if True in answers:
                exercised.ran.append(hunk.hunk.id)
            elif hunk.role == "code" or is_used or (hunk.role == "input" and None in answers):
                (exercised.unknown if None in answers else exercised.not_run).append(hunk.hunk.id)
        share = self._share(sightings[TIP]) if exercised.ran else None if exercised.unknown else 0
        return replace(exercised, share=share)

    def _share(self, tip: Sighting) -> float | None:
        """Python's changed functions count with what they call, and native ones without."""
        samples, reached = tip.observed.samples, set(tip.observed.reached)
        names = {name for hunk in self.hunks for name in hunk.functions}
        symbols = reached | names | {each.symbol for each in tip.changed.functions if each.name in names}
        if sum(samples.values()) < _FEWEST_SAMPLES and not tip.observed.python_share:
            return None
        native = sum(samples.get(symbol, 0) for symbol in symbols) / max(1, sum(samples.values()))
        return round(min(1, native + tip.observed.python_share), 4)

    def _holders_at(self, end: int, changed: ChangedCode) -> Holders:
        if end not in self._holders:
            self._holders[end] = Holders(self._repo, self._ends[end], changed, self.files)
        return self._holders[end]

    def _find_holds(self, end: int, number: int) -> list[bool | None]:
        """By hunk: whether that changed function holds it."""
        holders = self._holders[end]
        function = holders.changed.functions[number]
        return [hunk.language == "native" and holders.holds(function, hunk) for hunk in self.hunks]

    def _ran(self, end: int, sighting: Sighting) -> list[bool | None]:
        """By hunk."""
        holders, observed, used = self._holders_at(end, sighting.changed), sighting.observed, sighting.used
        reached = {n: each for n, each in enumerate(sighting.changed.functions) if each.symbol in observed.reached}
        holds = {number: self._holds(end, number) for number in reached}
        unexplained = [number for number in reached if True not in holds[number]]
        # Something that no hunk can hold has changed what ran: a generator's output, or the compiler's flags.
        is_a_mystery = any(None not in holds[n] and not holders.may_have_moved(reached[n]) for n in unexplained)
        is_in_doubt = is_a_mystery or used is None or not observed.runs or bool(set(used.unwatched) - self.files)
        suspects = [hunk for hunk in self.hunks if hunk.role != "aside"]
        answers: list[bool | None] = []
        for place, hunk in enumerate(self.hunks):
            held = [each[place] for each in holds.values()]
            is_the_only_cause = suspects == [hunk] and (is_a_mystery or None in held)
            if True in held or _is_seen(hunk, end, sighting) or is_the_only_cause:
                answers.append(True)
            elif is_in_doubt or None in held or _is_out_of_sight(hunk, sighting, bool(unexplained)):
                answers.append(None)
            else:
                may_run_in_between = hunk.hunk.id in self._overlapping and _may_be_entered(hunk, observed)
                answers.append(None if may_run_in_between else False)
        return answers


def words_of(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]{4,}|[A-Z]{4,}|[A-Z][a-z]{3}", text)}


def _is_seen(hunk: CodeHunk, end: int, sighting: Sighting) -> bool:
    """One of its lines of Python has run, or a function of its own whose machine code it does not change."""
    if hunk.language == "python":
        return any(f"{hunk.hunk.file}:{line}" in sighting.observed.python for line in hunk.lines[end])
    changed = {function.symbol for function in sighting.changed.functions}
    entered = (each.partition(" ") for each in sighting.observed.entered)
    return any(symbol and symbol not in changed and hunk.defines(name, symbol) for name, _, symbol in entered)


def _may_be_entered(hunk: CodeHunk, observed: Observed) -> bool:
    """A function of this native hunk was, or it has a macro or a table, which any function may use."""
    entered = {each.partition(" ")[0] for each in observed.entered}
    return any(each.kind != "function" or each.names & entered for each in hunk.definitions)


def _is_out_of_sight(hunk: CodeHunk, sighting: Sighting, is_anything_unexplained: bool) -> bool:
    used, file = sighting.used, hunk.hunk.file
    if used is None or file in used.unwatched:
        return True
    return is_anything_unexplained if hunk.language == "other" else hunk.is_outside_functions and file in used.imported
