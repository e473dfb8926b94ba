"""The trees that an experiment compares."""

from dataclasses import dataclass, replace

from abtest.errors import AbtestError
from abtest.model import Notice, Patch
from abtest.planning.request import Request, several
from abtest.series.git.private import Private
from abtest.series.input import loading
from abtest.series.input.applying import DoesNotApply


@dataclass(frozen=True)
class Variants:
    base: str  # a commit
    start: str  # its tree, with the prerequisites
    name: str
    patches: tuple[Patch, ...]
    on: tuple[str, ...] = ()
    rivals: tuple[tuple[str, str], ...] = ()  # name and tree
    alone: tuple[str | None, ...] = ()  # per patch; None where it does not apply by itself

    @property
    def trees(self) -> list[str]:
        return [self.start, *(patch.tree for patch in self.patches)]


def gather(repo: Private, request: Request, notices: list[Notice]) -> Variants:
    series = loading.read(repo, several(request.series), request.series_version, notices, request.squash)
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
    for prerequisite in under:
        start = loading.applied(repo, prerequisite, start, notices)[-1].tree
    patches = loading.applied(repo, series, start, notices)
    if request.squash and len(patches) > 1:
        if request.alone:
            raise AbtestError("--squash leaves one patch, so --alone has nothing to try.", "Drop one of them.")
        patches = (Patch(1, f"{len(patches)} patches as one", patches[-1].tree),)
    rivals = []
    for source in several(request.vs):
        rival = loading.read(repo, [source], None, notices)
        rivals.append((source, loading.applied(repo, rival, start, notices)[-1].tree))
    alone = [_alone(repo, series, patch, start, notices) for patch in patches] if request.alone else []
    return Variants(base, start, series.name, patches, tuple(s.name for s in under), tuple(rivals), tuple(alone))


def _alone(repo: Private, series: loading.Series, patch: Patch, start: str, notices: list[Notice]) -> str | None:
    if patch.number == 1:
        return patch.tree
    single = replace(series, patches=(series.patches[patch.number - 1],), trees=())
    advice = "To try its idea on the base, port it and give the port with --vs."
    try:
        return loading.applied(repo, single, start, notices, advice)[0].tree
    except DoesNotApply as error:
        notices.append(Notice("not_alone", f"On the base alone, {error.cause} {advice}"))
        return None
