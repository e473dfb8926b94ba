"""Export an experiment, and repeat it from that file on another machine."""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from abtest import config, places
from abtest.errors import AbtestError
from abtest.experiments import conduct, history, suite
from abtest.experiments.plan import Plan
from abtest.experiments.request import Request
from abtest.experiments.variants import Variants
from abtest.result import Result
from abtest.series.gitcalls import GitFailed
from abtest.series.origin import Origin
from abtest.series.private import Private
from abtest.store import bundle
from abtest.store.database import Store, Stored
from abtest.trials import cores

_IMAGE = "image.patch"


def export(stored: Stored, path: Path) -> None:
    plan, result = TypeAdapter(Plan).validate_python(stored.plan), history.result_of(stored)
    with (
        closing(Store(places.data())) as store,
        closing(Private(store.folder_of(stored.id) / "trees", Origin(Path(plan.repo)))) as repo,
    ):
        patches = {name: repo.diff(before, after) for name, before, after in _trees(repo, plan)}
        trials = [asdict(trial) for trial in store.trials(stored.id).values()]
    bundle.write(path, bundle.Bundle(asdict(replace(plan, repo="")), asdict(result), trials, patches))


def _trees(repo: Private, plan: Plan) -> Iterator[tuple[str, str, str]]:
    """A name for each tree, an earlier tree to write it against, and the tree."""
    variants, empty = plan.variants, repo.edited(None, {})
    yield "prerequisites.patch", repo.tree_of(variants.base), variants.start
    for before, patch in zip(variants.trees, variants.patches, strict=False):
        yield f"series/{patch.number:04}.patch", before, patch.tree
    for number, (_, tree) in enumerate(variants.rivals, 1):
        yield f"rivals/{number}.patch", variants.start, tree
    yield from ((f"alone/{n:04}.patch", variants.start, tree) for n, tree in enumerate(variants.alone, 1) if tree)
    yield "files.patch", empty, plan.files
    if plan.image_files:
        yield _IMAGE, empty, plan.image_files


def replay(path: Path, request: Request) -> Result:
    with conduct.begun(request, lambda repo: _plan(path, request, repo)) as (store, name, repo, plan):
        return conduct.conduct(store, name, repo, plan, request.progress)


def _plan(path: Path, request: Request, repo: Private) -> Plan:
    found = bundle.read(path)
    try:
        plan, original = (
            TypeAdapter(Plan).validate_python(found.plan),
            TypeAdapter(Result).validate_python(found.result),
        )
    except ValidationError as error:
        raise AbtestError(f"{path} is damaged: {error}", "Export it again.") from None
    variants: Variants = plan.variants
    if repo.origin.find(variants.base) != variants.base:
        raise AbtestError(
            f"The bundle starts from the commit {variants.base}, which {repo.origin.top} lacks.",
            "Fetch it, or run this in a clone of that project.",
        )
    for name, before, after in _trees(repo, plan):
        try:
            whole = repo.patched(before, found.patches[name]) == after
        except (KeyError, GitFailed):
            whole = False
        if not whole:
            raise AbtestError(
                f"{path} is damaged: {name} does not give the tree that was measured.", "Export it again."
            )
    where = [
        word
        for key in ("runner", "image", "cpus", "budget")
        if getattr(request, key)
        for word in (f"--{key}", str(getattr(request, key)))
    ]
    return replace(
        plan,
        repo=str(repo.origin.top),
        recipe=replace(plan.recipe, image=_image(plan, request, repo)),
        image_files=None if request.image or request.runner == "local" else plan.image_files,
        cpus=cores.parse(request.cpus) if request.cpus else (),
        budget=plan.budget if request.budget is None else config.budget(request.budget),
        repeat=shlex.join(["abtest", "replay", os.fspath(path), *where]),
        original=replace(original, replay=None),
    )


def _image(plan: Plan, request: Request, repo: Private) -> str | None:
    """A bundle is a stranger's code: it runs in Docker unless the user says otherwise, and names no local folder."""
    if request.runner not in (None, "docker") or request.image:
        return suite.image(None, request, Path())
    if plan.image_files:
        folder = repo.folder.parent / "image"
        for name, (mode, blob) in repo.files(plan.image_files).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(repo.git.blob(blob))
            (folder / name).chmod(0o755 if mode == "100755" else 0o644)
        return str(folder)
    named = plan.recipe.image or "c"
    if Path(named).is_absolute() or ".." in named:
        raise AbtestError(f"The bundle names the folder {named} as its image, but does not hold it.", "Give --image.")
    return named
