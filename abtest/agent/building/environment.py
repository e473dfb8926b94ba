"""The variables that builds and runs get."""

from __future__ import annotations

import os
from string import Template

from ..cache.area import Area
from ..cache.folders import Folder, listing_of, remove
from ..protocol import BuildInputs
from ..system import host


def of_build(area: Area, inputs: BuildInputs, fetch: str | None) -> dict[str, str]:
    """It also makes the folders that they name."""
    temp = os.path.join(area.run, "tmp")
    os.makedirs(temp, exist_ok=True)
    env = {name: os.environ[name] for name in inputs["inherit"] if name in os.environ}
    env.update(
        ABTEST_JOBS=str(len(host.cores())),
        TMPDIR=temp,
        SOURCE_DATE_EPOCH=str(inputs["epoch"]),
        GIT_CEILING_DIRECTORIES=area.root,
        CCACHE_DIR=area.folder("ccache"),
        CCACHE_TEMPDIR=temp,
        CCACHE_COMPILERCHECK="content",
        # Else ccache would not open a header that it knows, and the trace would not show what rests on that.
        CCACHE_NOINODECACHE="1",
        # Sources are written just before the build, and never during it.
        CCACHE_SLOPPINESS="include_file_ctime,include_file_mtime",
    )
    env.update(of_dependencies(area, fetch))
    if inputs["files"]:
        Folder(area.files, area.blobs, area.stored_build).become(listing_of(inputs["files"]))
        env["ABTEST_FILES"] = area.files
    return with_settings(env, inputs["env"])


def writable(area: Area, fetch: str | None) -> list[str]:
    """The folders of `of_build` that a build writes to."""
    return [os.path.join(area.run, "tmp"), area.folder("ccache"), *dependencies(area, fetch)]


def dependencies(area: Area, fetch: str | None) -> list[str]:
    """Their folder, if there is one."""
    return [] if fetch is None else [area.folder("deps", fetch)]


def of_dependencies(area: Area, fetch: str | None) -> dict[str, str]:
    if fetch is None:
        return {}
    (deps,) = dependencies(area, fetch)
    return {"ABTEST_DEPS": deps, "CARGO_HOME": deps + "/cargo", "GOMODCACHE": deps + "/go"}


def with_settings(env: dict[str, str], settings: dict[str, str]) -> dict[str, str]:
    """Add the config's `env`, in which `$NAME` stands for a variable that is already set."""
    return {**env, **{name: Template(value).safe_substitute(env) for name, value in settings.items()}}


def forget_byte_code(folder: str, env: dict[str, str]) -> None:
    """What Python has kept elsewhere for this folder's modules, when the folder is to serve another build.

    It goes by a module's path, size and whole seconds, and two builds can generate one within the same second.
    """
    prefix = env.get("PYTHONPYCACHEPREFIX", "")
    if not os.path.isabs(prefix) or os.path.realpath(prefix) == os.sep:
        return
    for path in {folder, os.path.realpath(folder)}:
        kept = os.path.realpath(prefix) + path
        # Python makes no links there. One that a patch has made could lead to what only the agent may remove.
        if os.path.realpath(kept) == kept:
            remove(kept)
