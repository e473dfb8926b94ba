"""`replay`: repeat an exported experiment on this machine."""

import os
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from abtest.cluster import access
from abtest.errors import AbtestError
from abtest.execution.time_limit import TimeLimit
from abtest.experiments import experiment
from abtest.experiments.running import carry_out
from abtest.planning import quantities, suite, trees
from abtest.planning.plan import Plan
from abtest.planning.request import Request
from abtest.planning.variants import Variants
from abtest.progress import Listener
from abtest.result import Result
from abtest.series.git.calls import GitFailed
from abtest.series.git.private import Private
from abtest.store import bundle


def run(path: Path, request: Request, listener: Listener) -> Result:
    limit = TimeLimit.of(request)
    with experiment.begun(Path(request.repo), partial(_plan, path, request), access.of(request)) as begun:
        return carry_out(begun, listener, limit=limit)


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
    needed = {"starts from": variants.base, "ends at": trees.is_by_reference(plan) and variants.patches[-1].commit}
    for how, commit in needed.items():
        if commit and repo.origin.find(commit) != commit:
            raise AbtestError(
                f"The bundle {how} the commit {commit}, which {repo.origin.top} lacks.",
                "Fetch it, or run this in a clone of that project.",
            )
    for name, before, after in trees.as_patches(repo, plan):
        try:
            whole = repo.patched(before, found.patches[name]) == after
        except (KeyError, GitFailed):
            whole = False
        if not whole:
            raise AbtestError(
                f"{path} is damaged: {name} does not give the tree that was measured.", "Export it again."
            )
    for image in (setting.value for setting in variants.all_settings if setting.kind == "image"):
        if Path(image).is_absolute() or ".." in image or request.runner == "local" or request.cluster:
            raise AbtestError(
                f"The bundle's rival needs the image {image}.",
                "It can be replayed only in Docker on this host, and only if that image is no folder.",
            )
    where = [
        word
        for key in ("runner", "image", "cpus", "budget", "time", "cluster")
        if getattr(request, key)
        for word in (f"--{key}", str(getattr(request, key)))
    ]
    return replace(
        plan,
        repo=str(repo.origin.top),
        recipe=replace(plan.recipe, image=_image(plan, request, repo)),
        image_files=None if request.image or request.runner == "local" else plan.image_files,
        cpus=quantities.cores(request.cpus) if request.cpus else (),
        budget=plan.budget if request.budget is None else quantities.budget(request.budget),
        repeat=shlex.join(["abtest", "replay", os.fspath(path), *where]),
        name=None,
        extends=None,
        first_start=None,
        lanes=quantities.lanes(request.lanes),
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
