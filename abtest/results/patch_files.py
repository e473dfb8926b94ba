"""Patches with which to check a finding by hand."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from pathlib import Path

from abtest.model import Patch, Subset
from abtest.series.git.private import Private
from abtest.series.hunks.series_hunks import SeriesHunks


@dataclass(frozen=True)
class PatchFiles:
    repo: Private
    folder: Path

    def write(self, name: str, before: str, after: str) -> str:
        """A file that an earlier report of this experiment has named keeps its content."""
        first, text = self.folder / name, self.repo.diff(before, after)
        candidates = (first.with_stem(f"{first.stem}.{number}") if number > 1 else first for number in count(1))
        path = next(each for each in candidates if not each.exists() or each.read_bytes() == text)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text)
        return str(path)

    def write_series(self, hunks: SeriesHunks, kept: Subset, patches: Sequence[Patch]) -> str:
        """Patches that have become empty are left out, and the rest numbered anew. Returns the folder."""
        shutil.rmtree(self.folder / "without", ignore_errors=True)
        points = [kept & hunks.through(number) for number in range(len(patches) + 1)]
        steps = [(patch, a, b) for patch, (a, b) in zip(patches, pairwise(points), strict=True) if a != b]
        for number, (patch, before, after) in enumerate(steps, 1):
            slug = re.sub(r"[^A-Za-z0-9]+", "-", patch.title)[:50].strip("-")
            self.write(f"without/{number:04}-{slug}.patch", hunks.tree(before), hunks.tree(after))
        return str(self.folder / "without")
