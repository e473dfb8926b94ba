"""Hold a report against a world's true costs. Nothing here uses abtest's search or statistics."""

import math
from collections.abc import Iterator
from itertools import combinations

from abtest.model import Hunk
from abtest.result import Finding, Remainder
from benchmarks.simulation.worlds import Hunks, World

THRESHOLD = 1.0  # percent

INNOCENT = "blames an innocent hunk"
MISSED = "calls the remainder settled, with a culprit in it"
FALSE_SUM = "gives a sum that is not true, and lists no suspects"
FALSE_NEED = "names a need that is none"
FAULTS = (INNOCENT, MISSED, FALSE_SUM, FALSE_NEED)
# The remainder is truly small in these, so no measurement of it can show them. They are counted, but are no faults.
HIDDEN = "leaves out a cost that savings in the remainder hide"
MISTAKEN = "blames moved work that happens to be as large as the rest of the step"
# For `--find hidden`. Such a pair costs just what a slowdown beside a saving does, in every subset.
UNSEEN_MOVE = "names, as a hidden slowdown, work whose move the text does not show"


def judge(world: World, findings: list[Finding], remainders: list[Remainder]) -> set[str]:
    everything = frozenset(world.hunks)
    # A remainder still holds the hidden findings, and the savings that hide them.
    counted = [finding for finding in findings if not _is_hidden(finding)]
    blamed, all_blamed = (_ids([hunk for finding in some for hunk in finding.hunks]) for some in (counted, findings))
    # Of two hunks that each suffice, one accounts for the cost.
    rest = everything.difference(blamed, *(pair for pair in world.doubles if pair & blamed))
    left = _percent(world, frozenset(), rest)
    if world.unmet(rest):  # then the rest can be measured only on top of the blamed hunks
        left = min(left, _percent(world, everything - rest, everything), key=abs)
    least_left = min(abs(left), abs(_percent(world, frozenset(), everything - blamed)))
    nothing_left = least_left < 3 * THRESHOLD and all(
        r.effect.low < THRESHOLD and r.effect.high > -THRESHOLD for r in remainders
    )
    found = {ruling for finding in findings for ruling in _of_finding(world, finding, all_blamed, nothing_left)}
    for remainder in remainders:
        if remainder.suspects or remainder.spread or remainder.effect.verdict == "slower":
            continue  # it does not call anything settled
        candidates = [*(frozenset([hunk]) for hunk in rest - all_blamed - _moved(world)), *world.doubles]
        if any(_percent(world, rest - hunks, rest) >= 3 * THRESHOLD for hunks in candidates):
            found.add(MISSED if left >= 3 * THRESHOLD else HIDDEN)
        if not any(_sum_is_true(world, some, remainder) for some in _as_they_add_up(counted)):
            found.add(FALSE_SUM)
    return found


def culprits(world: World) -> Hunks:
    """The hunks without which the step is faster by twice the threshold, less those that only take over moved work."""
    everything = frozenset(world.hunks)
    costly = (hunk for hunk in everything if _percent(world, everything - {hunk}, everything) >= 2 * THRESHOLD)
    return frozenset(costly).union(*world.doubles) - _moved(world)


def _of_finding(world: World, finding: Finding, blamed: Hunks, nothing_left: bool) -> Iterator[str]:
    accused, needs = _ids(finding.hunks), _ids(finding.needs)
    whole = accused | needs | _ids(finding.given)
    groups = [accused] if finding.kind != "interaction" else {_tied(world, hunk, accused) for hunk in accused}
    for group in groups:
        costs_as_shown = _percent(world, whole - group, whole) >= THRESHOLD / 2
        comes_apart = any(not world.unmet(whole - part) for part in _parts(group))
        if not costs_as_shown or comes_apart or not _costs_in_step(world, group, blamed, world.visible_moves):
            yield INNOCENT
        elif not _costs_in_step(world, group, blamed, world.moves):
            yield UNSEEN_MOVE if _is_hidden(finding) else MISTAKEN if nothing_left else INNOCENT
    if any(not world.unmet(whole - {need}) for need in needs):
        yield FALSE_NEED


def _as_they_add_up(findings: list[Finding]) -> list[list[Finding]]:
    """Of findings that are said to be redundant, one stands for all."""
    redundant = [each for each in findings if any(caveat.code == "redundant" for caveat in each.caveats)]
    others = [each for each in findings if each not in redundant]
    return [findings, *([*others, each] for each in redundant)]


def _is_hidden(finding: Finding) -> bool:
    return any(caveat.code == "hidden" for caveat in finding.caveats)


def _costs_in_step(world: World, group: Hunks, blamed: Hunks, moves: list[tuple[str, str]]) -> bool:
    """Taking it out of the step gains something: at once, or after the other blamed hunks, or after a true cost
    that stands in for it.

    Work that was only moved goes out with its source, and with whatever builds only together with that.
    """
    everything = frozenset(world.hunks)
    gone = group.union(*(_tied(world, source, everything) for hunk, source in moves if hunk in group))
    steps = [everything, everything - (blamed - group)]
    for other in {_tied(world, hunk, everything) for hunk in everything - gone} | {gone - group}:
        if other and _percent(world, everything - group - other, everything - group) >= THRESHOLD:
            steps += [step - other for step in steps[:2]]
    return any(_percent(world, step - gone, step) >= THRESHOLD / 2 for step in steps)


def _sum_is_true(world: World, findings: list[Finding], remainder: Remainder) -> bool:
    """The true step lies within what the intervals add up to, whether costs add or multiply."""
    effects = [remainder.effect, *(finding.effect for finding in findings)]
    totals = []
    for bounds in ([effect.low for effect in effects], [effect.high for effect in effects]):
        totals += [sum(bounds), 100 * math.prod(1 + bound / 100 for bound in bounds) - 100]
    step = _percent(world, frozenset(), frozenset(world.hunks))
    return min(totals) - 2 * THRESHOLD <= step <= max(totals) + 2 * THRESHOLD


def _percent(world: World, before: Hunks, after: Hunks) -> float:
    return 100 * (world.cost(after) / world.cost(before) - 1)


def _moved(world: World) -> Hunks:
    return frozenset(hunk for hunk, _ in world.moves)


def _tied(world: World, hunk: str, among: Hunks) -> Hunks:
    """Those that build only together with `hunk`."""
    return frozenset(other for other in among if other in _needed(world, hunk) and hunk in _needed(world, other))


def _needed(world: World, hunk: str) -> set[str]:
    found = {hunk}
    while more := {needed for _, needed in world.unmet(frozenset(found))}:
        found |= more
    return found


def _parts(group: Hunks) -> Iterator[Hunks]:
    for size in range(1, len(group)):
        yield from map(frozenset, combinations(sorted(group), size))


def _ids(hunks: list[Hunk]) -> Hunks:
    return frozenset(hunk.id for hunk in hunks)
