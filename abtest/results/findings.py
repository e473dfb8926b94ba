"""What a bisection found, as results."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from abtest.hunk_ids import patch_of
from abtest.measuring.bisection import Bisection
from abtest.measuring.searched_step import SearchedStep
from abtest.model import UNMEASURED, Metric, Notice
from abtest.result import Finding, LookInside, MachineEffect, MovedWork, Probe, Remainder
from abtest.search.confirming import Culprit
from abtest.search.oracle import hunks_of
from abtest.series.hunks.series_hunks import Portion
from abtest.stats.comparison import percent

# The hunks of more patches than this are no list of suspects.
_MOST_LISTED = 64

# Writes the difference between two trees under a name, and returns the file's path.
WritePatch = Callable[[str, str, str], str]


def findings(bisection: Bisection, metric: Metric, write: WritePatch) -> list[Finding]:
    found = []
    for number, (step, culprit) in enumerate(bisection.culprits(), 1):
        if step.target.metric == metric:
            # A need may in turn be written on top of a blamed partner.
            under = step.subsets.needs.minus(culprit.whole, culprit.blamed, frozenset(), guessing=False)
            tree = step.hunks.tree
            patch_file = write(f"culprit-{number}.patch", tree(under), tree(culprit.whole))
            needs_file = write(f"needs-{number}.patch", tree(frozenset()), tree(under)) if under else None
            rows = [MachineEffect(*row) for row in step.elsewhere[culprit].items()]
            found.append(replace(_finding(step, culprit), patch_file=patch_file, needs_file=needs_file, machines=rows))
    return found


def _finding(step: SearchedStep, culprit: Culprit) -> Finding:
    hunks, caveats = step.hunks, []
    portion = hunks.portions.get(hunks.named(culprit.groups[0])[-1].id, Portion(0))
    if unmoved := step.oracle.unmoved[culprit.pair]:
        text = f"Code placement is not excluded: the layout of {', '.join(unmoved[:3])} could not vary."
        caveats.append(Notice("layouts_fixed", text))
    if culprit.blamed <= step.search.conclusion.redundant:
        text = "Another blamed hunk causes this slowdown by itself too, so removing only one of them will not help."
        caveats.append(Notice("redundant", text))
    if culprit in step.search.conclusion.hidden:
        text = "Savings in its step hide it. If it only takes over the work of one of those, judge them together."
        caveats.append(Notice("hidden", text))
    return Finding(
        patch=max(map(patch_of, culprit.groups[0])),
        kind=_kind(culprit),
        hunks=[replace(hunk, marked=step.marks.get(hunk.id, ())) for hunk in hunks.named(culprit.blamed)],
        needs=hunks.named(culprit.needs),
        effect=culprit.effect,
        given=hunks.named(culprit.given),
        caveats=caveats,
        commit=portion.commit,
        title=portion.title,
        merge=portion.merge,
    )


def _kind(culprit: Culprit) -> Literal["single", "interaction", "inseparable"]:
    if len(culprit.groups) > 1:
        return "interaction"
    return "inseparable" if len(culprit.blamed) > 1 else "single"


def remainders(bisection: Bisection, metric: Metric) -> list[Remainder]:
    """Of each step that moved. All hunks of one that there was no time to search are suspects."""
    searched = [
        step for step in bisection.searched.values() if step.target.metric == metric and step.search.brief.effect
    ]
    found = [_remainder(step) for step in searched]
    for (first, last), (moved, effect) in bisection.moved().items():
        if (first, last) not in bisection.searched and moved == metric:
            hunks = bisection.hunks_of((first, last)) if last - first <= _MOST_LISTED else None
            suspects = hunks.named(hunks.through(last) - hunks.through(first)) if hunks else []
            found.append(Remainder(last, effect, suspects))
    return sorted(found, key=lambda remainder: remainder.patch)


def _remainder(step: SearchedStep) -> Remainder:
    named, conclusion = step.hunks.named, step.search.conclusion
    spread = sorted(step.spread, key=lambda share: (-round(abs(share.effect.percent), 6), share.file))
    return Remainder(
        step.span[1],
        conclusion.remainder or UNMEASURED,
        named(conclusion.suspects),
        spread,
        named(conclusion.cancelling),
        conclusion.balanced,
    )


def looks_inside(bisection: Bisection, metric: Metric) -> list[LookInside]:
    found = []
    for (first, last), step in sorted(bisection.searched.items()):
        if step.target.metric == metric and step.search.brief.seeks_hidden:
            named, conclusion = step.hunks.named, step.search.conclusion
            moved = [MovedWork(named(costs), named(saves)) for costs, saves in conclusion.moved]
            suspects = [] if conclusion.remainder else named(conclusion.suspects)  # else the remainder lists them
            would_see = conclusion.would_see and percent(conclusion.would_see)
            found.append(LookInside(last, first, would_see, conclusion.chance, moved, suspects))
    return found


def path(bisection: Bisection, metric: Metric, threshold: float) -> list[Probe]:
    probes = []
    for step in bisection.searched.values():
        for asked in step.oracle.path if step.target.metric == metric else ():
            if asked.comparison and (hunks := step.hunks.named(hunks_of(asked.pairs))):
                estimate, trials = percent(asked.comparison.estimate(threshold)), len(asked.comparison)
                probes.append(Probe(asked.purpose, len(hunks), hunks[0].id, hunks[-1].id, estimate, trials))
    return probes
