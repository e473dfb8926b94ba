"""`git format-patch --base` names, by their patch ids, the commits that lie between the base and the series."""

from collections.abc import Sequence
from itertools import pairwise

from abtest.errors import AbtestError
from abtest.model import Notice
from abtest.series.git import patch_ids
from abtest.series.git.private import Private
from abtest.series.input.loading import Series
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


def unmet(repo: Private, series: Series, base: str, under: Sequence[str], met: Sequence[str] = ()) -> str:
    """The ids of those that are neither in `base`, nor among `met`, nor lead to one of the trees `under`."""
    lacking = [name for name in _lacking(repo, series, base) if name not in met]
    given = patch_ids.of(repo, list(pairwise([repo.tree_of(base), *under]))) if lacking else []
    return _short([name for name in lacking if name not in given])


def _lacking(repo: Private, series: Series, base: str) -> list[str]:
    if not series.prerequisites:
        return []
    named = series.base and repo.origin.find(series.base)
    held = _by_patch_id(repo, base, *[f"^{named}"] * bool(named))
    return [name for name in series.prerequisites if name not in held]


def _by_patch_id(repo: Private, *revisions: str) -> dict[str, str]:
    with_one_parent = ("--min-parents=1", "--max-parents=1", f"--max-count={_MOST_COMMITS}")
    commits = repo.origin.git.text("rev-list", *with_one_parent, *revisions).split()
    changes = [(repo.tree_of(commit + "^"), repo.tree_of(commit)) for commit in commits]
    return dict(zip(patch_ids.of(repo, changes), commits, strict=True))


def _short(names: list[str]) -> str:
    return ", ".join(name[:12] for name in names)
