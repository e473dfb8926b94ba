"""What would be searched. Builds nothing, and needs no config."""

import tempfile
from contextlib import closing
from pathlib import Path

from abtest.experiments import variants
from abtest.experiments.request import Request
from abtest.model import Notice
from abtest.result import ListedPatch, Listing
from abtest.series import hunks
from abtest.series.origin import Origin
from abtest.series.private import Private


def list_hunks(request: Request) -> Listing:
    origin = Origin(Path(request.repo))
    notices: list[Notice] = []
    with tempfile.TemporaryDirectory() as folder, closing(Private(Path(folder), origin)) as repo:
        found = variants.gather(repo, request, notices)
        patches = []
        for before, patch in zip(found.trees, found.patches, strict=False):
            changes = hunks.changes(repo, before, patch.tree, patch.number)
            listed = [hunk for change in changes for hunk in change.hunks]
            patches.append(ListedPatch(patch.number, patch.title, patch.tree, listed))
    return Listing(found.base, patches, notices)
