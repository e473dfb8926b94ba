"""What a bisection found, as results, and as patches with which to check it by hand."""

import re
import shutil
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from abtest.experiments.bisection import Bisection, Search
from abtest.model import UNMEASURED, Metric, Subset
from abtest.result import Finding, Probe, Remainder
from abtest.search.hunt import Culprit
from abtest.series.private import Private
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
        return Finding(
            patch=int(max(culprit.groups[0])[:4]),
            kind="interaction" if len(culprit.groups) > 1 else "inseparable" if len(culprit.blamed) > 1 else "single",
            hunks=[replace(hunk, marked=search.marks.get(hunk.id, ())) for hunk in units.named(culprit.blamed)],
            needs=units.named(culprit.needs),
            effect=culprit.effect,
            given=units.named(culprit.given),
            patch_file=self._written(f"culprit-{number}.patch", under, culprit.whole),
            needs_file=self._written(f"needs-{number}.patch", frozenset(), under) if under else None,
        )

    def remainders(self, metric: Metric) -> list[Remainder]:
        found, searches = [], self.bisection.searches
        for search in searches.values():
            outcome = search.hunt.outcome
            if search.evidence.quarry.metric == metric:
                effect = outcome.remainder or (UNMEASURED if outcome.culprits else search.effect)
                spread = sorted(search.spread, key=lambda share: -abs(share.effect.percent))
                found.append(Remainder(search.last, effect, self.bisection.units.named(outcome.suspects), spread))
        for span, (moved, effect) in self.bisection.guilty().items():
            if span not in searches and moved == metric:
                units = self.bisection.units
                found.append(Remainder(span[1], effect, units.named(units.through(span[1]) - units.through(span[0]))))
        return sorted(found, key=lambda remainder: remainder.patch)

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
