"""`git format-patch --base` names, by their patch ids, the commits that lie between the base and the series."""

from collections.abc import Sequence
from itertools import pairwise

from abtest.errors import AbtestError
from abtest.model import Notice
from abtest.series.git import patch_ids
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


def unmet(
    repo: Private, series: Series, base: str, under: Sequence[Series], trees: Sequence[str], met: Sequence[str] = ()
) -> str:
    """The ids of those that are neither in `base`, nor in `under`, nor among `met`. `under` has led to `trees`."""
    lacking = [name for name in _lacking(repo, series, base) if name not in met]
    if not lacking:
        return ""
    # As it was sent, and as it was applied: the base may have changed a patch's context.
    texts = [patch.text for each in under for patch in with_texts(repo, each).patches]
    given = {repo.git.text("patch-id", "--stable", stdin=text).partition(" ")[0] for text in texts}
    given.update(_ids_if_at_hand(repo, list(pairwise([repo.tree_of(base), *trees]))))
    return _short([name for name in lacking if name not in given])


def _lacking(repo: Private, series: Series, base: str) -> list[str]:
    if not series.prerequisites:
        return []
    named = series.base and repo.origin.find(series.base)
    held = _by_patch_id(repo, base, *[f"^{named}"] * bool(named))
    return [name for name in series.prerequisites if name not in held]


def _by_patch_id(repo: Private, *revisions: str) -> dict[str, str]:
    with_one_parent = ("--min-parents=1", "--max-parents=1", f"--max-count={_MOST_COMMITS}")
    commits = repo.origin.git.text("--no-replace-objects", "rev-list", *with_one_parent, *revisions).split()
    changes = [(repo.tree_of(commit + "^"), repo.tree_of(commit)) for commit in commits]
    return dict(zip(_ids_if_at_hand(repo, changes), commits, strict=False))


def _ids_if_at_hand(repo: Private, changes: Sequence[tuple[str, str]]) -> list[str]:
    """None, where a partial clone cannot reach its remote. --base and --on then still serve."""
    try:
        return patch_ids.of(repo, changes)
    except AbtestError:
        return []


def _short(names: list[str]) -> str:
    return ", ".join(name[:12] for name in names)
