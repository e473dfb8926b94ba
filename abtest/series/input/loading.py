"""What the user typed for SERIES becomes a base and a list of trees."""

import glob
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from abtest.errors import AbtestError
from abtest.model import Notice, Patch
from abtest.series.git import untracked
from abtest.series.git.private import Private
from abtest.series.input import difftext, selection
from abtest.series.input.applying import DoesNotApply, apply
from abtest.series.input.ordering import arranged
from abtest.series.input.patch_text import PatchText
from abtest.series.input.reading import Reader, natural

MAX_PATCHES = 2000


@dataclass(frozen=True)
class Series:
    """Read, but not yet applied."""

    name: str
    base: str | None  # the commit that it says it starts from
    patches: tuple[PatchText, ...]  # of commits, with no text until `with_texts`
    trees: tuple[str, ...] = ()  # for commits: the tree of `base`, and the tree after each
    commits: tuple[str | None, ...] = ()  # of each patch, unless it is several
    pinned: str | None = None  # the range, by the ids of its ends
    merges: frozenset[str] = frozenset()  # those of `commits`
    prerequisites: tuple[str, ...] = ()  # the patch ids of what it says must come between `base` and it
    untracked: tuple[str, ...] = ()  # the files of an uncommitted change that git does not track


def read(
    repo: Private, sources: Sequence[str], version: float | None, notices: list[Notice], squash: bool = False
) -> Series:
    name = " ".join(sources)
    if len(sources) == 1 and not Path(name).exists() and not _looks_like_path(name):
        if ".." in name:
            return _of_range(repo, name, name, squash)
        if commit := repo.origin.find(name.removesuffix("^!")):
            return _of_commit(repo, name, commit, notices)
    reader = Reader()
    patches: list[PatchText] = []
    for source in sources:
        paths = [source] if Path(source).exists() else sorted(glob.glob(source), key=natural)
        if source == "-":
            found = reader.file("stdin", reader.unpacker.read("stdin", sys.stdin.buffer))
        elif paths:
            found = [patch for path in paths for patch in reader.path(Path(path))]
        else:
            raise AbtestError(
                f"{source} does not exist.",
                "SERIES is a folder, patch files, one commit, or a range such as main..topic.",
            )
        is_one_file = len(found) < 2 and not Path(source).is_dir()
        if is_one_file and len(sources) == 1:
            selection.chosen(source, found, version, notices, reader.left_out)  # it refuses another version
        if not is_one_file and not any(patch.listed for patch in found):
            whole = paths == [source] or source == "-"  # a glob may pick a part of a series
            found = arranged(source, selection.chosen(source, found, version, notices, reader.left_out), whole)
        patches += found
    notices += selection.doubts(name, patches)
    if reader.left_out:
        notices.append(Notice("left_out", f"Left out of the series: {'; '.join(reader.left_out)}."))
    if not any(patch.text for patch in patches):
        advice = "In a folder, patch files end in .patch or .diff; name others one by one."
        raise AbtestError(f"{name} holds no diff.", advice)
    check_count(name, len(patches))
    naming = next((patch for patch in patches if patch.base), patches[0])
    real = tuple(patch for patch in patches if patch.text or patch.number)
    return Series(name, naming.base, real, prerequisites=naming.prerequisites)


def _of_range(repo: Private, name: str, text: str, squash: bool) -> Series:
    base, commits = repo.origin.commits(text)
    pinned = f"{base[:12]}..{commits[-1].id[:12]}"
    if squash and len(commits) > 1:
        commits = [commits[-1]._replace(title=f"{len(commits)} patches as one")]
    series = _of_trees(repo, name, base, [(commit.tree, commit.title) for commit in commits])
    ids: list[str | None] = [commit.id for commit in commits]
    if repo.origin.find(f"{ids[0]}^") != base:
        ids[0] = None
    return replace(series, commits=tuple(ids), pinned=pinned, merges=frozenset(c.id for c in commits if c.is_merge))


def _of_commit(repo: Private, name: str, commit: str, notices: list[Notice]) -> Series:
    if not repo.origin.find(commit + "^"):
        raise AbtestError(
            f"{name} has no parent to compare it with.", "In a shallow clone, run `git fetch --deepen 1`."
        )
    ahead = int(repo.origin.git.attempt("rev-list", "--count", f"HEAD..{commit}") or 0)
    if ahead > 1 and repo.origin.git.attempt("rev-parse", "--symbolic-full-name", name) and not name.endswith("^!"):
        text = f"{name} is taken as its last commit. For all {ahead} that HEAD lacks, write HEAD..{name}."
        notices.append(Notice("one_commit", text))
    return _of_range(repo, name, f"{commit}^..{commit}", squash=False)


def starting_commit(repo: Private, given: str | None, series: Series, notices: list[Notice]) -> str:
    if given is None and series.base:
        found = repo.origin.find(series.base)
        if found:
            return found
        text = f"The series names the base-commit {series.base[:12]}, which this repository lacks; using HEAD."
        notices.append(Notice("base_missing", text))
    return repo.origin.commit(given or "HEAD")


def applied(repo: Private, series: Series, tree: str, notices: list[Notice], advice: str = "") -> tuple[Patch, ...]:
    as_committed = series.trees[:1] == (tree,)
    if as_committed:
        trees = list(series.trees[1:])
    else:
        series = with_texts(repo, series)
        try:
            trees = _trees(repo, series.patches, tree, notices)
        except DoesNotApply as error:
            raise DoesNotApply(error.cause, advice or _other_base(repo, series)) from None
    steps = zip(series.patches, trees, series.commits or [None] * len(trees), strict=True)
    return tuple(
        Patch(number, text.title, tree, commit, is_merge=as_committed and commit in series.merges)
        for number, (text, tree, commit) in enumerate(steps, 1)
    )


def with_texts(repo: Private, series: Series) -> Series:
    """The diffs of commits are needed only to apply them elsewhere."""
    if not series.trees:
        return series
    check_count(series.name, len(series.patches), " where each has to be applied anew")
    diffs = (repo.diff(before, after) for before, after in pairwise(series.trees))
    return replace(series, patches=tuple(replace(p, text=text) for p, text in zip(series.patches, diffs, strict=True)))


def _trees(repo: Private, patches: Sequence[PatchText], tree: str, notices: list[Notice] | None) -> list[str]:
    return [tree := apply(repo, tree, patch, notices) for patch in patches]


def _other_base(repo: Private, series: Series) -> str:
    names = {name for patch in series.patches for pair in difftext.name_pairs(patch.text) for name in pair}
    paths = {difftext.stripped(name, level) for name in names for level in (0, 1)}
    inside = sorted(path for path in paths if path and not path.startswith("/") and ".." not in path)
    for commit in repo.origin.bases_to_try(inside[:200]) if inside else []:
        try:
            _trees(repo, series.patches, repo.tree_of(commit), None)
        except DoesNotApply:
            continue
        subject = repo.origin.git.text("rev-list", "-1", "--format=%s", commit).partition("\n")[2]
        return f"The series applies on {commit[:12]} ({subject!r}). Try --base {commit[:12]}."
    return "Name the commit that it was written for with --base, or a series that it needs with --on."


def work_tree(repo: Private, base: str, notices: list[Notice], belongs: Callable[[str], bool] | None = None) -> Series:
    """As one patch on that commit. `belongs` chooses among the untracked files.

    Without it they all count, but only beside a change to a tracked file.
    """
    head = repo.origin.commit("HEAD")
    tree = repo.origin.uncommitted(repo.objects)
    new = list(filter(belongs, untracked.sources(repo.origin))) if belongs or tree != repo.tree_of(head) else []
    shown = ", ".join(new[:3]) + (f" and {len(new) - 3} more" if len(new) > 3 else "")
    if untracked.are_too_many(repo.origin, new):
        text = f"untracked files were left out of the change. They are too many or too large to add ({shown})."
        notices.append(Notice("untracked_left_out", f"{text} `git add` those that belong, and ignore the others."))
        new = []
    if new:
        tree = repo.origin.uncommitted(repo.objects, new)
        notices.append(Notice("untracked", f"The change includes untracked files ({shown}), unless git ignores them."))
    name, title = ("the uncommitted change", "Uncommitted change") if base == head else ("the work tree", "Work tree")
    return replace(_of_trees(repo, name, base, [(tree, title)]), untracked=tuple(new))


def _of_trees(repo: Private, name: str, base: str, steps: list[tuple[str, str]]) -> Series:
    trees = (repo.tree_of(base), *(tree for tree, _ in steps))
    return Series(name, base, tuple(PatchText(repr(title), title, b"", level=1) for _, title in steps), trees)


def _looks_like_path(text: str) -> bool:
    return ".." in Path(text).parts or text.lower().endswith((".patch", ".diff"))


def check_count(name: str, count: int, where: str = "") -> None:
    if count > MAX_PATCHES:
        raise AbtestError(
            f"{name} has {count} patches; the limit is {MAX_PATCHES}{where}.",
            "Name a shorter range. `bisect`, `history` and --squash take a range of any length, on its own base.",
        )
