"""The trees that an experiment compares."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace

from abtest.errors import AbtestError
from abtest.model import Notice, Patch, Setting
from abtest.planning.request import Request, several
from abtest.series.git.private import Private, TreeEntry
from abtest.series.input import loading, prerequisites
from abtest.series.input.applying import DoesNotApply

# Among more commits than this, a hunk is far from the base, and would hardly build there.
_A_HISTORY = 64


@dataclass(frozen=True)
class Variants:
    base: str  # a commit
    start: str  # its tree, with the prerequisites
    name: str
    patches: tuple[Patch, ...]
    on: tuple[str, ...] = ()
    rivals: tuple[tuple[str, str], ...] = ()  # name and tree
    alone: tuple[str | None, ...] = ()  # per patch; None where it does not apply by itself
    pinned: str | None = None  # a range of commits, by the ids of its ends
    is_history: bool = False  # a range so long that only the commits that are visited are read
    untracked: tuple[str, ...] = ()  # of an uncommitted change. Some may be left from a build of the user's
    as_given: tuple[str, ...] = ()  # `trees` before they were edited, by which their hunks are numbered
    settings: tuple[Setting, ...] = ()  # of further rivals, each of which has the base's source and the series'
    instead_of_a_series: Setting | None = None  # the one patch then changes no file, and is built and run under this

    @property
    def trees(self) -> list[str]:
        return [self.start, *(patch.tree for patch in self.patches)]

    @property
    def all_settings(self) -> list[Setting]:
        return list(dict.fromkeys(filter(None, (self.instead_of_a_series, *self.settings))))

    def unedited(self) -> "Variants":
        start, *trees = self.as_given or self.trees
        patches = tuple(replace(patch, tree=tree) for patch, tree in zip(self.patches, trees, strict=True))
        return replace(self, start=start, patches=patches, as_given=())


def of_settings(base: str, tree: str, settings: tuple[Setting, ...]) -> Variants:
    """With no series, the first setting takes its place. Several are listed as rivals too."""
    first, rivals = settings[0], settings if len(settings) > 1 else ()
    return Variants(base, tree, first.label, (Patch(1, first.label, tree),), settings=rivals, instead_of_a_series=first)


def gather(
    repo: Private, request: Request, notices: list[Notice], is_halved: bool = False, settings: tuple[Setting, ...] = ()
) -> Variants:
    """`is_halved`: the command does not build every patch."""
    if several(request.series):
        series = loading.read(repo, several(request.series), request.series_version, notices, request.squash)
        return _of_series(repo, request, series, notices, is_halved, settings)
    series = loading.work_tree(repo, repo.origin.commit(request.base or "HEAD"), notices)
    before, after = series.trees
    if settings and (before == after or not request.base):
        if before != after:
            text = "Both sides have the uncommitted change. To judge that change under each setting, give --base HEAD."
            notices.append(Notice("work_tree", text))
        common = _of_series(repo, request, series, notices, is_halved, settings)
        found = of_settings(common.base, common.trees[-1], settings)
        return replace(found, on=common.on, rivals=common.rivals, untracked=common.untracked)
    if before == after:
        nothing = (
            f"the work tree is the same as {request.base}"
            if request.base
            else "there is no uncommitted change to a tracked file"
        )
        raise AbtestError(
            f"No series was named, and {nothing}.",
            "Name a folder of patches or a range such as main..topic, or `git add` new files. "
            "To compare two settings or commands, give an option such as --vs-env or --vs-run.",
        )
    return _of_series(repo, request, series, notices, is_halved, settings)


def _of_series(
    repo: Private,
    request: Request,
    series: loading.Series,
    notices: list[Notice],
    is_halved: bool,
    settings: tuple[Setting, ...],
) -> Variants:
    if not is_halved:
        loading.check_count(series.name, len(series.patches))
    for place, text in enumerate(series.patches if not request.squash else (), 1):
        if text.number not in (None, place):
            notices.append(
                Notice("renumbered", f"Patches are numbered by their place: {text.name} is {place:04} here.")
            )
            break
    under = [loading.read(repo, [source], None, notices) for source in several(request.on)]
    first = under[0] if under and (under[0].base or series.trees) else series
    base = loading.starting_commit(repo, request.base, first if first.base else series, notices)
    start = repo.tree_of(base)
    if not under and (named := prerequisites.needed(repo, series, base, request.base is not None, notices)):
        under = [named]
    laid: list[str] = []  # the tree after each patch of those
    for prerequisite in under:
        laid += [patch.tree for patch in loading.applied(repo, prerequisite, start, notices)]
        start = laid[-1]
    if several(request.on) and (ids := prerequisites.unmet(repo, series, base, under, laid)):
        needs = f"The series needs {ids} (prerequisite-patch-id)"
        notices.append(Notice("prerequisites", f"{needs}, and no patch of --on has that id."))
    patches = loading.applied(repo, series, start, notices)
    if request.squash and len(patches) > 1:
        if request.alone:
            raise AbtestError("--squash leaves one patch, so --alone has nothing to try.", "Drop one of them.")
        patches = (Patch(1, f"{len(patches)} patches as one", patches[-1].tree),)
    rivals = []
    for source in several(request.vs):
        rival = loading.read(repo, [source], None, notices)
        if ids := prerequisites.unmet(repo, rival, base, under, laid, met=series.prerequisites):
            needs = f"{source} needs {ids} (prerequisite-patch-id)"
            notices.append(Notice("prerequisites", f"{needs}, and is measured without. --on adds patches to all arms."))
        if rival.base and not base.startswith(rival.base):
            its_own = f"{source} is based on {rival.base[:12]}"
            notices.append(Notice("other_base", f"{its_own}, and is measured on {base[:12]}, as all arms are."))
        rivals.append((source, loading.applied(repo, rival, start, notices)[-1].tree))
    if request.alone:
        series = loading.with_texts(repo, series)
    alone = [_alone(repo, series, patch, start, notices) for patch in patches] if request.alone else []
    return Variants(
        base,
        start,
        series.name,
        patches,
        tuple(s.name for s in under),
        tuple(rivals),
        tuple(alone),
        series.pinned,
        is_history=bool(series.commits) and len(patches) > _A_HISTORY,
        untracked=series.untracked,
        settings=settings,
    )


def with_files_from_the_tip(repo: Private, variants: Variants, paths: Sequence[str]) -> Variants:
    """Every tree gets these files and folders as the series' last one has them."""
    loading.check_count(variants.name, len(variants.patches), " with --bench-from-tip")
    wanted = [posixpath.normpath(path) for path in paths]

    def entries(tree: str, tops: list[str]) -> dict[str, TreeEntry]:
        below = tuple(top + "/" for top in tops)
        return {path: entry for path, entry in repo.entries(tree).items() if f"{path}/".startswith(below)}

    for path in wanted:
        if not entries(variants.trees[-1], [path]):
            raise AbtestError(
                f"--bench-from-tip {path}: the series' last tree has no such file or folder below its top.",
                "Paths start at the top of the repository.",
            )
    of_the_tip = entries(variants.trees[-1], wanted)

    def edited(tree: str) -> str:
        return repo.edited(tree, {**dict.fromkeys(entries(tree, wanted)), **of_the_tip})

    return replace(
        variants,
        start=edited(variants.start),
        patches=tuple(replace(patch, tree=edited(patch.tree), is_merge=False) for patch in variants.patches),
        rivals=tuple((name, edited(tree)) for name, tree in variants.rivals),
        alone=tuple(tree and edited(tree) for tree in variants.alone),
        as_given=variants.as_given or tuple(variants.trees),
    )


def _alone(repo: Private, series: loading.Series, patch: Patch, start: str, notices: list[Notice]) -> str | None:
    if patch.number == 1:
        return patch.tree
    single = replace(series, patches=(series.patches[patch.number - 1],), trees=(), commits=())
    advice = "To try its idea on the base, port it and give the port with --vs."
    try:
        return loading.applied(repo, single, start, notices, advice)[0].tree
    except DoesNotApply as error:
        notices.append(Notice("not_alone", f"On the base alone, {error.cause} {advice}"))
        return None
