"""Rivals that differ from the base in one setting: --vs-env, --vs-set, --vs-image, --vs-build and --vs-run."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

from abtest.errors import AbtestError
from abtest.model import Scenario, Setting
from abtest.planning import suite
from abtest.planning.config import nearest
from abtest.planning.request import Request, several


def of(request: Request) -> tuple[Setting, ...]:
    found = [_assignment("env", text) for text in several(request.vs_env)]
    found += [_assignment("set", text) for text in several(request.vs_set)]
    found += [Setting("image", _image(request, name)) for name in several(request.vs_image)]
    found += [Setting("build", line) for line in several(request.vs_build)]
    found += [Setting("run", line) for line in several(request.vs_run)]
    for setting in found:
        if not (setting.name or setting.value.strip()):
            raise AbtestError(f"--vs-{setting.kind} is empty.", "Give it what the rival is to have.")
    return tuple(dict.fromkeys(found))


def _assignment(kind: Literal["env", "set"], text: str) -> Setting:
    found = re.fullmatch(r"([A-Za-z_][\w.-]*)=(.*)", text, re.DOTALL)
    if found is None:
        raise AbtestError(f"--vs-{kind} {text!r} is not a name and a value.", "Write it as NAME=VALUE.")
    return Setting(kind, found[2], found[1])


def _image(request: Request, name: str) -> str:
    if request.cluster or str(request.lanes) != "1":
        raise AbtestError("--vs-image takes one lane on one engine.", "Drop --lanes and --cluster.")
    return suite.image(None, replace(request, image=name, runner=None), Path()) or ""


def check(settings: list[Setting], chosen: suite.Suite) -> None:
    """A rival that differs in nothing would be reported as the same."""
    known = {name for scenario in chosen.scenarios for name in scenario.params}
    for setting in settings:
        if setting.kind == "image" and not chosen.recipe.image:
            raise AbtestError(
                "--vs-image needs an image for the base too.", "Name one with --image, and drop --runner local."
            )
        if setting.kind == "set" and not any(_reads(scenario, setting.name) for scenario in chosen.scenarios):
            raise AbtestError(
                f"--vs-set {setting.name}: no such parameter.{nearest(setting.name, known)}",
                f"Parameters: {', '.join(sorted(known)) or 'none'}.",
            )


def _reads(scenario: Scenario, parameter: str) -> bool:
    return parameter in scenario.params or parameter.upper() in re.findall(r"ABTEST_PARAM_(\w+)", repr(scenario))


def are_of_plain_commands(request: Request, top: Path | None) -> bool:
    """There is no project to build, so the commands run in the user's own folder. `top` is that of its repository."""
    names_a_series = any(map(several, (request.series, request.on, request.vs))) or request.base or request.from_
    is_built = request.build is not None or request.config or (top and (top / suite.CONFIG).exists())
    runs_elsewhere = request.image or request.runner == "docker" or request.cluster
    settings = of(request)
    needs_a_tree = names_a_series or is_built or runs_elsewhere or any(s.kind in ("build", "image") for s in settings)
    return bool(settings) and request.run is not None and not needs_a_tree
