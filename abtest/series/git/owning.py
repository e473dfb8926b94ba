"""Copy what an experiment needs beyond its base into its own repository, so that a rebase cannot take it away."""

import re
from collections.abc import Sequence

from abtest.series.git.private import SUBMODULE, Private


def own(repo: Private, base: str, trees: Sequence[str], merges: Sequence[str]) -> None:
    """Of `merges`, also the commits that they bring."""
    start = repo.tree_of(base)
    names = _reached(repo, [*trees, f"^{start}"])
    if merges:
        names |= _reached(repo, [*merges, f"^{base}", f"^{start}"])
    if len(repo.origin.object_folders()) > 1:
        pairs = "".join(f"{start} {tree}\n" for tree in trees).encode()
        changes = repo.git.attempt("diff-tree", "--stdin", "-r", "--no-abbrev", stdin=pairs) or ""
        for commit in set(re.findall(rf"(?m)^:\d+ {SUBMODULE} \w+ (\w+)", changes)):
            names |= _reached(repo, [f"{commit}^!", f"{commit}^{{tree}}"])
    borrowed = sorted(name for name in names if not (repo.objects / name[:2] / name[2:]).exists())
    if borrowed:
        repo.git("pack-objects", "--quiet", str(repo.objects / "pack/pack"), stdin="\n".join([*borrowed, ""]).encode())


def _reached(repo: Private, revisions: list[str]) -> set[str]:
    """As far as they are here: a partial clone lacks some, and so may a submodule."""
    options = ("--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin")
    return set((repo.git.attempt("rev-list", *options, stdin="\n".join([*revisions, ""]).encode()) or "").split())
