"""`0001#7` is the seventh hunk of the first patch, and `0001#7/2` the second edit in that hunk.

`0001.3#7` is the seventh hunk of the third commit that the first patch, a merge, brings.
"""

from typing import NewType

HunkId = NewType("HunkId", str)


def of_hunk(patch: int, number: int, within_merge: int = 0) -> HunkId:
    return HunkId(f"{patch:04}.{within_merge}#{number}" if within_merge else f"{patch:04}#{number}")


def of_edit(hunk: HunkId, number: int) -> HunkId:
    return HunkId(f"{hunk}/{number}")


def patch_of(hunk: HunkId) -> int:
    return int(hunk.partition("#")[0].partition(".")[0])


def whole_hunk(hunk_or_edit: HunkId) -> HunkId:
    return HunkId(hunk_or_edit.partition("/")[0])


def within_patch(hunk: HunkId) -> str:
    """`#7`."""
    return hunk[hunk.index("#") :]
