"""Record what the one arm of a traced trial runs: what differs from another build, or else every function."""

from __future__ import annotations

import os
import time
from collections import Counter, defaultdict
from typing import Any, Dict, List, Set, Tuple

from ..cache import content
from ..layout import elf
from ..layout.differences import function_of
from ..protocol import (
    CannotTrace,
    ChangedCode,
    CommandFailed,
    FilesUsed,
    FindChangedCode,
    Observe,
    Observed,
    OpenTrial,
    Watched,
)
from ..running.arms import PlacedArm
from ..running.sampling import Sampling
from ..running.stage import Stage
from ..tracing import outside, tracer
from ..tracing.breakpoints import Breakpoints
from . import changes, names
from .changes import Changes
from .python_watch import PythonWatch

_Functions = List[Tuple[int, int, bytes]]  # of a binary: where each starts and ends, and its symbol
# By offset in a binary: what a hit there shows. That is "entered" or "reached" and a function, or else
# a "branch" or an "instruction" and its place in one.
_Meanings = Dict[int, Set[Tuple[str, str]]]
_TURNS_AT_ONCE = 4
_SECONDS_PER_HIT = 1e-3  # a run that takes less for each breakpoint that it hits is distorted by them


class Recorder:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._changes: dict[tuple[str, str], Changes] = {}
        # Of the trial that is open:
        self._meanings: list[set[tuple[str, str]]] = []  # by the number of the breakpoint
        self._python: PythonWatch | None = None
        self._unwatched: set[str] = set()  # files that differ, and whose use says nothing of which part ran

    def _between(self, own: str, other: str) -> Changes:
        if (own, other) not in self._changes:
            stage = self._stage
            self._changes[own, other] = changes.between(stage.artifacts(own), stage.artifacts(other), stage.area.blobs)
        return self._changes[own, other]

    def changed_code(self, request: FindChangedCode) -> ChangedCode:
        found = self._between(request.own, request.other)
        symbols = {symbol for function in found.functions for symbol in (*function.symbols, *function.calls)}
        named = names.in_the_source(symbols | found.unchanged)
        return {
            "functions": [
                (
                    function_of(symbol),
                    named[symbol],
                    each.source,
                    sorted({named[call] for call in each.calls if _is_whole(call)}),
                )
                for each in found.functions
                for symbol in each.symbols
            ],
            "unchanged": sorted({named[symbol] for symbol in found.unchanged}),
            "sources": sorted(found.sources),
        }

    def open(self, request: OpenTrial) -> None:
        watched = request.coverage
        if watched is None:
            self._stage.open(request)
        elif tracer.is_available():
            self._stage.open(request, lambda arm: self._instrument(arm, request.arms[0]["build"], watched))
        else:
            raise CannotTrace

    def _instrument(self, arm: PlacedArm, build: str, watched: Watched) -> None:
        own, other = arm.artifacts, watched["other"]
        found = self._between(build, other) if other else None
        differing = own.other_content(self._stage.artifacts(other)) if other else set()
        self._unwatched = (differing - own.links.keys()) | (found.opaque if found else set())
        meanings: dict[str, _Meanings] = {}
        for path in own.links:
            data = content.of(os.path.join(arm.folder, path))
            if path in differing and not any(section.name == b".symtab" for section in elf.sections(data)):
                self._unwatched.add(path)
            if found is None:
                meanings[path] = _every_function(elf.functions_by_offset(data), own.links[path])
            elif path in differing or not differing.intersection(own.links):
                meanings[path] = _what_differs(elf.functions_by_offset(data), found, watched["functions"])
        self._meanings = [meaning for each in meanings.values() for meaning in each.values()]
        arm.breakpoints = Breakpoints({os.path.join(arm.folder, p): list(each) for p, each in meanings.items() if each})
        has_python = watched["lines"] or (found is None and any(path.endswith(".py") for path in own.files))
        self._python = PythonWatch(arm, watched["lines"]) if has_python else None

    def observe(self, request: Observe) -> Observed:
        """The set-up does not count, nor does the start of a resident `run`, since neither is timed."""
        stage = self._stage
        (arm,) = stage.arms
        assert arm.breakpoints is not None
        if stage.scenario["resident"] and (first := stage.warm_up(0)["run"])["status"]:
            raise CommandFailed(first)
        arm.sampling = arm.sampling or Sampling(arm.keeper, arm.folder)
        hits: set[int] = set()
        python: set[str] = set()
        samples: Counter[str] = Counter()
        runs, seconds, in_python, start = 0, 0.0, 0.0, time.monotonic()
        while not runs or time.monotonic() < start + request.seconds:
            stage.prepared(0)
            if not runs or stage.scenario["commands"]["prepare"]:
                arm.breakpoints.arm(arm.keeper.processes())
            if self._python:
                self._python.begin_round()
            count = _TURNS_AT_ONCE if arm.resident and runs else 1
            samples += arm.sampling.during(arm.repeated(count), count * stage.scenario["timeout"])
            if arm.sampling.last_run["status"]:
                raise CommandFailed({**arm.sampling.last_run, "arm": 0, "phase": "run"})
            hits.update(arm.breakpoints.hits())
            entries, spent, timed = self._python.of_this_round() if self._python else ([], 0, 0)
            python, in_python = python.union(entries), in_python + spent
            runs, seconds = runs + count, seconds + (timed or arm.sampling.last_run["wall"])
            if runs == 1 and request.seconds and seconds < _SECONDS_PER_HIT * len(hits):
                samples, start = Counter(), time.monotonic()  # most of them are of functions' first instructions
        arm.breakpoints.disarm(arm.keeper.processes())
        shown = {meaning for number in hits for meaning in self._meanings[number]}
        return {
            "entered": sorted(name for what, name in shown if what == "entered"),
            "reached": sorted(name for what, name in shown if what == "reached"),
            "instructions": sorted(name for what, name in shown if what == "instruction"),
            "branches": sorted(name for what, name in shown if what == "branch"),
            "python": sorted(python),
            "samples": samples,
            "python_share": min(1, in_python / seconds),
            "runs": runs,
        }

    def close(self) -> FilesUsed | None:
        stage = self._stage
        (arm,) = stage.arms
        try:
            followed = self._python.followed_files() if self._python else set()
            stage.tear_down()
            trace = arm.keeper.end()
            if trace is None:
                return None
            used = {trace.below(arm.folder, outside.source_of(path)) for path in trace.read()}
            changed = self._unwatched.intersection(used)
            return {"unwatched": sorted(changed - followed), "imported": sorted(changed & followed)}
        finally:
            stage.abort()


def _is_whole(symbol: bytes) -> bool:
    """A call of `f.part.0` is what is left where the first lines of `f` were inlined."""
    return b".part." not in symbol


def _every_function(functions: _Functions, link: dict[str, Any]) -> _Meanings:
    """But for Go's runtime, which is large, and which no patch changes."""
    meanings: _Meanings = defaultdict(set)
    for start, end, symbol in functions:
        if end > start and not (link.get("toolchain") == "go" and symbol.startswith((b"runtime", b"internal/"))):
            meanings[start].add(("entered", function_of(symbol)))
    return meanings


def _what_differs(functions: _Functions, found: Changes, wanted: list[str]) -> _Meanings:
    """`wanted` are names in the source. Their functions are watched even if their machine code is the same."""
    meanings: _Meanings = defaultdict(set)
    by_symbol: dict[bytes, list[tuple[int, int]]] = defaultdict(list)
    for start, end, symbol in functions:
        by_symbol[symbol[: -len(b".abi0")] if symbol.endswith(b".abi0") else symbol].append((start, end - start))
    for changed in found.functions:
        for symbol in changed.symbols:
            places = by_symbol.get(symbol, [])
            # Static functions of several files may share a name. A breakpoint inside an instruction would be fatal.
            alike = [start for start, size in places if size == changed.size]
            if len(places) == len(alike) == 1 and changed.offsets is not None:
                offsets = [alike[0] + offset for offset in changed.offsets]
                for what, within in (("branch", changed.branches), ("instruction", changed.offsets)):
                    for offset in within:
                        meanings[alike[0] + offset].add((what, f"{function_of(symbol)}+{offset}"))
            else:
                offsets = alike or [start for start, _ in places]
            for offset in offsets:
                meanings[offset].add(("reached", function_of(symbol)))
            for start, _ in places:
                meanings[start].add(("entered", function_of(symbol)))
    words = [os.fsencode(name) for name in wanted]
    likely = [symbol for symbol in by_symbol if any(word in symbol for word in words)]
    for symbol, name in names.in_the_source(likely).items():
        for start, _ in by_symbol[symbol] if name in wanted else ():
            meanings[start].add(("entered", f"{name} {function_of(symbol)}"))
    return meanings
