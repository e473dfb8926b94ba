"""What a bisection found, as results, and as patches with which to check it by hand."""

import re
import shutil
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from abtest.experiments.bisection import Bisection, Search
from abtest.model import UNMEASURED, Metric, Notice, Subset
from abtest.result import Finding, Probe, Remainder
from abtest.search.confirming import Culprit
from abtest.series.private import Private
from abtest.stats import balance
from abtest.stats.comparison import percent


@dataclass(frozen=True)
class Findings:
    bisection: Bisection
    repo: Private
    folder: Path

    def of(self, metric: Metric) -> list[Finding]:
        return [
            self._finding(number, search, culprit)
            for number, (search, culprit) in enumerate(self.bisection.culprits(), 1)
            if search.evidence.quarry.metric == metric
        ]

    def _finding(self, number: int, search: Search, culprit: Culprit) -> Finding:
        units = self.bisection.units
        # A need may in turn be written on top of a blamed partner.
        under = search.hunt.subsets.minus(culprit.whole, culprit.blamed, frozenset(), guessing=False)
        caveats = []
        if unmoved := search.evidence.unmoved((culprit.whole - culprit.groups[0], culprit.whole)):
            text = f"Code placement is not excluded: the layout of {', '.join(unmoved[:3])} could not vary."
            caveats.append(Notice("layouts_fixed", text))
        return Finding(
            patch=int(max(culprit.groups[0])[:4]),
            kind="interaction" if len(culprit.groups) > 1 else "inseparable" if len(culprit.blamed) > 1 else "single",
            hunks=[replace(hunk, marked=search.marks.get(hunk.id, ())) for hunk in units.named(culprit.blamed)],
            needs=units.named(culprit.needs),
            effect=culprit.effect,
            given=units.named(culprit.given),
            patch_file=self._written(f"culprit-{number}.patch", under, culprit.whole),
            needs_file=self._written(f"needs-{number}.patch", frozenset(), under) if under else None,
            caveats=caveats,
        )

    def remainders(self, metric: Metric) -> list[Remainder]:
        searches = self.bisection.searches
        found = [self._remainder(search) for search in searches.values() if search.evidence.quarry.metric == metric]
        for span, (moved, effect) in self.bisection.guilty().items():
            if span not in searches and moved == metric:
                units = self.bisection.units
                found.append(Remainder(span[1], effect, units.named(units.through(span[1]) - units.through(span[0]))))
        return sorted(found, key=lambda remainder: remainder.patch)

    def _remainder(self, search: Search) -> Remainder:
        outcome, named = search.hunt.outcome(), self.bisection.units.named
        effect, suspects = outcome.remainder or UNMEASURED, outcome.suspects
        parts = [effect, *(culprit.effect for culprit in outcome.culprits)]
        balanced = balance.fits(search.effect, parts, search.evidence.quarry.metric, search.evidence.goal.threshold)
        if not balanced:  # then some hunks change what others cost, and any of them may
            low, high = search.hunt.step
            suspects = (high - low).difference(*(culprit.blamed for culprit in outcome.culprits)) or high - low
        spread = sorted(search.spread, key=lambda share: (-round(abs(share.effect.percent), 6), share.file))
        return Remainder(search.last, effect, named(suspects), spread, named(outcome.cancelling), balanced)

    def path(self, metric: Metric) -> list[Probe]:
        probes = []
        for evidence in (search.evidence for search in self.bisection.searches.values()):
            for purpose, subset, comparison in evidence.path if evidence.quarry.metric == metric else ():
                if comparison and (hunks := self.bisection.units.named(subset)):
                    estimate = percent(comparison.estimate(evidence.goal.threshold))
                    probes.append(Probe(purpose, len(hunks), hunks[0].id, hunks[-1].id, estimate, len(comparison)))
        return probes

    def series_without(self) -> str | None:
        """Patches that have become empty are left out, and the rest numbered anew."""
        kept, patches = self.bisection.without, self.bisection.steps.plan.variants.patches
        if not kept:
            return None
        shutil.rmtree(self.folder / "without", ignore_errors=True)
        points = [kept & self.bisection.units.through(number) for number in range(len(patches) + 1)]
        steps = [(patch, a, b) for patch, (a, b) in zip(patches, pairwise(points), strict=True) if a != b]
        for number, (patch, before, after) in enumerate(steps, 1):
            slug = re.sub(r"[^A-Za-z0-9]+", "-", patch.title)[:50].strip("-")
            self._written(f"without/{number:04}-{slug}.patch", before, after)
        return str(self.folder / "without")

    def _written(self, name: str, before: Subset, after: Subset) -> str:
        path, tree = self.folder / name, self.bisection.units.tree
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.repo.diff(tree(before), tree(after)))
        return str(path)
