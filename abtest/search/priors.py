"""Clues become a weight for each hunk. Weights only order the search: a wrong one costs builds, never the answer."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from abtest.hunk_ids import HunkId
from abtest.model import Clues, Exercised, Hunk, Subset
from abtest.search.subsets import Weights

# This share of all weight is spread evenly, so that the worst clue costs about three more halvings.
_EVEN = 0.1
# A function that has plainly grown by the whole effect weighs 1. All that merely run weigh this much together.
_MERELY_HOT = 0.3
# Standard errors by which a function's samples must grow before that counts.
_PLAINLY = 2.5
# Of a function's weight, this share goes to hunks elsewhere: constants, macros, and what is inlined into it.
_FROM_ELSEWHERE = 0.2
# How much less likely a hunk is whose function has the same machine code as before, or was never seen to run.
_UNLIKELY = 0.05
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inc")
_NEW_LINES = re.compile(r"@@ -\S+ \+(\d+)(?:,(\d+))? @@")


def weights(
    hunks: Sequence[Hunk], inert: Subset, clues: Clues, percent: float, sought: float, seen: Exercised | None = None
) -> Weights:
    """`percent` is the step's effect, and `sought` the hunk's. The weights average 1; with no clue there are none."""
    ran, not_run = (frozenset(seen.ran), frozenset(seen.not_run)) if seen else (frozenset(), frozenset())
    suspects = [hunk for hunk in hunks if hunk.id not in inert and hunk.id not in not_run]
    scores: dict[HunkId, float] = defaultdict(float)
    of_native_code = _of_native_code(suspects, ran, clues, _suspicion(clues, percent, sought))
    for by_kind in (of_native_code, _of_python(suspects, clues)):
        total = sum(by_kind.values())
        for unit, score in by_kind.items() if total else ():
            scores[unit] += score / total
    if not any(scores.values()) and any(hunk.id in not_run for hunk in hunks):
        scores.update({hunk.id: 1 for hunk in suspects})
    total = sum(scores.values())
    return {hunk.id: _EVEN + (1 - _EVEN) * len(hunks) * scores[hunk.id] / total for hunk in hunks if total}


def may_hide_the_opposite(clues: Clues, percent: float, threshold: float) -> bool:
    """Whether some function has moved against the step, by the threshold."""
    moves = _moves(clues, percent, -1 if percent > 0 else 1)
    return any(move > 0 and move + _PLAINLY * error > threshold / 100 for move, error in moves.values())


def _moves(clues: Clues, percent: float, sign: int) -> dict[str, tuple[float, float]]:
    """By function: how far its time has moved this way at least, as a share of the whole, and the standard error."""
    totals = [max(1, sum(counts[side] for counts in clues.samples.values())) for side in (0, 1)]
    worths = 1 / totals[0], (1 + percent / 100) / totals[1]  # of one sample
    moves = {}
    for name, (before, after) in clues.samples.items():
        error = math.hypot(worths[0] * math.sqrt(before + 1), worths[1] * math.sqrt(after + 1))
        moves[name] = sign * (after * worths[1] - before * worths[0]) - _PLAINLY * error, error
    return moves


def _suspicion(clues: Clues, percent: float, sought: float) -> dict[str, float]:
    """By function. One that has changed and was not sampled may still have run, if briefly."""
    total = 1 + sum(map(sum, clues.samples.values()))
    suspicion = dict.fromkeys(clues.changed, _MERELY_HOT * _UNLIKELY / max(total, len(clues.changed)))
    for name, (move, _) in _moves(clues, percent, 1 if sought > 0 else -1).items():
        grown = min(1, max(0, move) / abs(sought / 100))
        suspicion[name] = grown + _MERELY_HOT * sum(clues.samples[name]) / total * (name in clues.changed)
    return suspicion


def _of_native_code(
    hunks: Sequence[Hunk], ran: Subset, clues: Clues, by_function: dict[str, float]
) -> dict[HunkId, float]:
    hunks = [hunk for hunk in hunks if not hunk.file.endswith(".py")]
    symbols = _by_source_name([*clues.changed, *clues.unchanged, *clues.samples])
    hunks_in: dict[str, list[HunkId]] = defaultdict(list)
    elsewhere: dict[Hunk, float] = {}  # hunks whose cost, if any, shows in another function
    for hunk in hunks:
        own = symbols.get(re.split(r"::|\.", hunk.function or "")[-1], set())
        for symbol in own:
            hunks_in[symbol].append(hunk.id)
        if own.isdisjoint(clues.samples):
            elsewhere[hunk] = _UNLIKELY if own and hunk.id not in ran else 1
    scores: dict[HunkId, float] = defaultdict(float)
    by_object: dict[str, float] = defaultdict(float)
    for symbol, suspicion in by_function.items():
        direct = suspicion * (1 - _FROM_ELSEWHERE if symbol in clues.changed else _UNLIKELY) * bool(hunks_in[symbol])
        for unit in hunks_in[symbol]:
            scores[unit] += direct / len(hunks_in[symbol])
        # A function that has not changed may be slower for its data, or for its callers.
        by_object[clues.changed.get(symbol, "")] += suspicion - direct if symbol in clues.changed else suspicion / 4
    for stem, suspicion in by_object.items():
        shares = {hunk.id: share * (1 if _may_reach(hunk, stem) else _UNLIKELY) for hunk, share in elsewhere.items()}
        total = max(1, sum(shares.values()))
        for unit, share in shares.items():
            scores[unit] += suspicion * share / total
    return scores


def _may_reach(hunk: Hunk, object_stem: str) -> bool:
    stem = hunk.file.rpartition("/")[2].partition(".")[0]
    return object_stem in ("", stem) or hunk.file.endswith(_HEADERS)


def _by_source_name(symbols: Iterable[str]) -> dict[str, set[str]]:
    """C++ and Rust spell each part of a name as its length and then its letters."""
    found = defaultdict(set)
    for symbol in filter(None, symbols):
        found[symbol].add(symbol)
        position = 0 if symbol.startswith(("_Z", "_R")) else len(symbol)
        while length := re.compile(r"\d+").search(symbol, position):
            position = length.end() + int(length[0])
            found[symbol[length.end() : position]].add(symbol)
    return found


def _of_python(hunks: Sequence[Hunk], clues: Clues) -> dict[HunkId, float]:
    """By the root of how often its busiest line ran: one slow call can cost as much as a hot loop."""
    ran: Counter[HunkId] = Counter()
    for hunk in hunks:
        if (counts := clues.lines.get(hunk.file)) and (span := _NEW_LINES.search(hunk.diff)):
            first, length = int(span[1]), int(span[2] or 1)
            marks = [row[:1] for row in hunk.diff[span.end() :].split("\n")[1:] if row[:1] != "-"]
            added = [first + offset for offset, mark in enumerate(marks) if mark == "+"]
            ran[hunk.id] = max(counts.get(str(line), 0) for line in added or range(first, first + length + 1))
    return {unit: math.sqrt(count) for unit, count in ran.items()}
