"""Patch ids as `git format-patch --base` writes them.

`git patch-id` gives others for a rename, a binary or empty file, a name with a space, and more. So the changes are
made into a line of commits, and format-patch is asked for the prerequisites of one more.
"""

import re
from collections.abc import Sequence

from abtest.series.git.private import Private

_BRANCH = "refs/patch-ids"


def of(repo: Private, changes: Sequence[tuple[str, str]]) -> list[str]:
    """Each change is the tree before it and the tree after."""
    if not changes:
        return []
    repo.complete_changes(changes)
    script = [_commit(changes[0][0], "mark :1\n"), _commit(changes[0][0], parents="merge :1\n")]
    for before, after in changes:
        script += [_commit(before, parents="merge :1\n"), _commit(after)]  # format-patch passes over merges
    script += [_commit(changes[-1][1], "mark :2\n"), "get-mark :1\nget-mark :2\n"]
    script += [f"reset {_BRANCH}\nfrom {'0' * len(changes[0][0])}\n"]
    first, last = repo.git.text("fast-import", "--quiet", stdin="".join(script).encode()).split()
    mail = repo.git.text("format-patch", "--stdout", "--always", f"--base={first}", "-1", last)
    return re.findall(r"(?m)^prerequisite-patch-id: (\w+)", mail)


def _commit(tree: str, mark: str = "", parents: str = "") -> str:
    """On top of the last."""
    who = "committer abtest <abtest@example.invalid> 0 +0000"
    return f'commit {_BRANCH}\n{mark}{who}\ndata 0\n{parents}M 040000 {tree} ""\n\n'
