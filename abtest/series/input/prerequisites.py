"""`git format-patch --base` names, by their patch ids, the commits that lie between the base and the series."""

import os
from collections.abc import Sequence

from abtest.errors import AbtestError
from abtest.model import Notice
from abtest.series.git.private import Private
from abtest.series.input.loading import Series, with_texts
from abtest.series.input.patch_text import PatchText

_MOST_COMMITS = 1000  # that are looked at, of the base's and of the other branches'


def needed(repo: Private, series: Series, base: str, is_chosen: bool, notices: list[Notice]) -> Series | None:
    """Those that `base` lacks. `is_chosen`: the user has named the base, which may hold them in another form."""
    lacking = _lacking(repo, series, base)
    elsewhere = _by_patch_id(repo, "--all", f"^{base}") if lacking else {}
    if unknown := [name for name in lacking if name not in elsewhere]:
        cause = f"The series needs patches that were not found here: {_short(unknown)} (prerequisite-patch-id)."
        if not is_chosen:
            raise AbtestError(cause, "Give them with --on, or name a commit that has them with --base.")
        notices.append(Notice("prerequisites", f"{cause} --base is taken to have them."))
        return None
    commits = [elsewhere[name] for name in lacking]
    if not commits:
        return None
    notices.append(Notice("prerequisites", f"The series needs {_short(commits)}, which is applied under every arm."))
    texts = [
        PatchText(commit[:12], "", repo.diff(repo.tree_of(commit + "^"), repo.tree_of(commit)), level=1)
        for commit in commits
    ]
    return Series(_short(commits), None, tuple(texts))


def unmet(repo: Private, series: Series, base: str, under: Sequence[Series], met: Sequence[str] = ()) -> str:
    """The ids of those that are neither in `base`, nor in `under`, nor among `met`."""
    lacking = [name for name in _lacking(repo, series, base) if name not in met]
    texts = [patch.text for each in under for patch in with_texts(repo, each).patches] if lacking else []
    given = {repo.git.text("patch-id", "--stable", stdin=text).partition(" ")[0] for text in texts}
    return _short([name for name in lacking if name not in given])


def _lacking(repo: Private, series: Series, base: str) -> list[str]:
    if not series.prerequisites:
        return []
    named = series.base and repo.origin.find(series.base)
    held = _by_patch_id(repo, base, *[f"^{named}"] * bool(named))
    return [name for name in series.prerequisites if name not in held]


def _by_patch_id(repo: Private, *revisions: str) -> dict[str, str]:
    commits = repo.origin.git("rev-list", "--no-merges", f"--max-count={_MOST_COMMITS}", *revisions)
    diffs = repo.git.attempt("diff-tree", "--stdin", "-r", "-p", "--full-index", stdin=commits) or ""
    rows = repo.git.text("patch-id", "--stable", stdin=os.fsencode(diffs + "\n")).splitlines()
    return {row.split()[0]: row.split()[1] for row in rows}


def _short(names: list[str]) -> str:
    return ", ".join(name[:12] for name in names)
