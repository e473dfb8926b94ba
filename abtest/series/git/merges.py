"""The commits that a merge brings, one by one on top of its first parent.

As they were written, they lack all that the main line has gained since they branched off, and would seem to undo it.
"""

from dataclasses import dataclass

from abtest.series.git.private import Private

_MOST_COMMITS = 1000


@dataclass(frozen=True)
class Replayed:
    commit: str | None  # None if it holds the changes of several
    title: str
    tree: str


def replayed(repo: Private, merge: str) -> list[Replayed]:
    """Those that change anything. None at all before git 2.38. The merge's own changes are not among them."""
    listed = repo.git.attempt("rev-list", "--topo-order", "--reverse", f"{merge}^@", f"^{merge}^") or ""
    commits = listed.split()
    state, tree = f"{merge}^", repo.tree_of(f"{merge}^")
    found = []
    for commit in commits if len(commits) <= _MOST_COMMITS else ():
        if repo.origin.promisor:
            fork = repo.git.attempt("merge-base", state, commit) or commit
            repo.complete(tree, repo.tree_of(commit), repo.tree_of(fork))
        merged = repo.git.attempt("merge-tree", "--write-tree", "--allow-unrelated-histories", state, commit)
        if merged is None:  # a conflict. A later commit may resolve it, and then brings this one along
            continue
        is_alone = repo.git.text("rev-list", "--count", commit, f"^{state}") == "1"
        state = repo.commit(merged, state, commit)
        if merged != tree:
            title = repo.git("show", "--no-patch", "--encoding=UTF-8", "--format=%s", commit).decode(errors="replace")
            found.append(Replayed(commit if is_alone else None, title.strip(), merged))
        tree = merged
    return found
