"""`hunks`: what would be searched. Builds nothing, and needs no config."""

import tempfile
from contextlib import closing
from pathlib import Path

from abtest.model import Notice
from abtest.planning import variants
from abtest.planning.request import Request
from abtest.result import ListedPatch, Listing
from abtest.series.git.origin import Origin
from abtest.series.git.private import Private
from abtest.series.hunks import changes


def list_hunks(request: Request) -> Listing:
    origin = Origin(Path(request.repo))
    notices: list[Notice] = []
    with tempfile.TemporaryDirectory() as folder, closing(Private(Path(folder), origin)) as repo:
        found = variants.gather(repo, request, notices)
        patches = []
        for before, patch in zip(found.trees, found.patches, strict=False):
            changed = changes.between(repo, before, patch.tree, patch.number)
            listed = [hunk for change in changed for hunk in change.hunks]
            patches.append(ListedPatch(patch.number, patch.title, patch.tree, listed))
    return Listing(found.base, patches, notices)
