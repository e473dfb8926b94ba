"""Write patches out, so that a finding can be checked by hand."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from abtest.model import Patch
from abtest.series.private import Private


def write(repo: Private, path: Path, before: str, after: str) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(repo.diff(before, after))
    return str(path)


def write_series(repo: Private, folder: Path, trees: Sequence[str], patches: Sequence[Patch]) -> str:
    """Patches that have become empty are left out, and the rest numbered anew."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    steps = [step for step in zip(patches, trees, trees[1:], strict=False) if step[1] != step[2]]
    for number, (patch, before, after) in enumerate(steps, 1):
        slug = re.sub(r"[^A-Za-z0-9]+", "-", patch.title)[:50].strip("-")
        write(repo, folder / f"{number:04}-{slug}.patch", before, after)
    return str(folder)
