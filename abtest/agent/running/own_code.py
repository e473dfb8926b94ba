"""Each arm must run its own code, not a copy of the project that is installed on the machine."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shutil
import subprocess
import sys
from typing import Iterable

from ..system.processes import read

_NOT_THE_PROJECT = {
    "setup",
    "conftest",
    "test",
    "tests",
    "docs",
    "examples",
    "benchmarks",
    "__init__",
    "__main__",
}

# Python runs this at start-up, in the warm-up run alone.
_WITNESS = """\
import atexit, os, sys

def _report():
    with open({report!r}, "a") as file:
        for name, module in list(sys.modules.items()):
            path = vars(module).get("__file__") if isinstance(module, type(sys)) else None
            if path and (name in {names!r} or os.path.realpath(path) in {originals!r}):
                print(os.path.realpath(path), file=file)

atexit.register(_report)
sys.path.remove({folder!r})
_self = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = _self
"""


def python_modules(paths: Iterable[str]) -> dict[str, str]:
    """The project's top-level packages and modules, each with the folder that holds it."""
    pattern = re.compile(r"(?:(src|lib|python)/)?(\w+)(?:/__init__)?\.py")
    taken = _NOT_THE_PROJECT.union(getattr(sys, "stdlib_module_names", ()))
    return {m[2]: m[1] or "" for m in map(pattern.fullmatch, paths) if m and m[2] not in taken}


def import_folders(paths: Iterable[str], modules: dict[str, str]) -> list[str]:
    """Source folders to import from, unless the build installed its own copy, perhaps compiled."""
    installed = {m[1] for m in map(re.compile(r".*/site-packages/(\w+)").match, paths) if m}
    return sorted({folder for name, folder in modules.items() if name not in installed})


def witnesses(
    folder: str, env: dict[str, str], modules: dict[str, str], libraries: set[str], originals: set[str]
) -> dict[str, str]:
    """Variables that make a run leave word in `folder` of what it loaded. `originals` are in the user's checkout."""
    os.makedirs(folder)
    os.chmod(folder, 0o777)  # a scenario may change user
    extra = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": folder + "/loader"} if libraries else {}
    if modules or originals:
        with open(folder + "/sitecustomize.py", "w", encoding="utf-8") as file:
            file.write(
                _WITNESS.format(report=folder + "/python", names=set(modules), originals=originals, folder=folder)
            )
        extra["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, env.get("PYTHONPATH")]))
    return extra


def outside_copies(line: str, env: dict[str, str], arm: str, modules: dict[str, str], originals: set[str]) -> set[str]:
    """Files that a run has no reason to open: the user's own copies of those that differ, and installed ones.

    This catches what leaves no word, such as Python with -I or -E, which then ignores PYTHONPATH.
    """
    copies = set(originals)
    for python in re.findall(r"([\w./+-]*python[\d.]*)(?: +-\w+)*? +-[a-zA-Z]*[IE]", line) if modules else ():
        code = "import sys, importlib.util as u\nfor s in map(u.find_spec, sys.argv[1:]): print(s and s.origin)"
        with contextlib.suppress(OSError):  # the run itself will say what is wrong with that program
            asked = subprocess.run([python, "-I", "-c", code, *modules], cwd=arm, env=env, capture_output=True)
            copies.update(path for path in os.fsdecode(asked.stdout).splitlines() if not path.startswith(arm + "/"))
    for folder, name in [os.path.split(path) for path in copies if path.endswith(".py")]:
        copies.update(glob.glob(glob.escape(f"{folder}/__pycache__/{name[:-3]}") + ".*.pyc"))
    return copies


def stranger(folder: str, homes: tuple[str, ...], libraries: set[str], servers: list[int]) -> str | None:
    """A part of the project that the run loaded from outside `homes`, the first of which is the arm."""
    for path in read(folder + "/python").splitlines():
        if not path.startswith(homes):
            return path
    loaded = set()
    for log in glob.glob(glob.escape(folder) + "/loader.*"):
        loaded.update(re.findall(r"calling init: (.*)", read(log)))
    for pid in servers:
        loaded.update(re.findall(r" (/.*)", read(f"/proc/{pid}/maps")))
    real = {os.path.realpath(os.path.join(homes[0], path)) for path in loaded}
    # A helper such as python may well load the machine's libz beside an arm that loads its own.
    unused = libraries - {library_name(path) for path in real if path.startswith(homes)}
    return next((path for path in sorted(real) if library_name(path) in unused), None)


def stranger_on_path(line: str, env: dict[str, str], arm: str, programs: set[str]) -> str | None:
    """`run: app` finds the machine's app, where `./app` was meant."""
    for word in re.findall(r"""(?<![^\s;&|('"])[\w./+-]+""", line):
        found = shutil.which(word, path=env.get("PATH")) if os.path.basename(word) in programs else None
        if found and os.path.isabs(found) and not found.startswith(arm):
            return str(found)
    return None


def stranger_in_checkout(line: str, checkout: str, differing: set[str]) -> str | None:
    """The user's shell has turned `$PWD/app` into a path that is the same for every arm."""
    for found in re.finditer(re.escape(checkout) + r"""(/[^\s'":;]*)?(?![\w.-])""", line):
        named = os.path.normpath(found[0]) + "/"
        if any(f"{checkout}/{path}/".startswith(named) for path in differing):
            return found[0]
    return None


def library_name(path: str) -> str:
    name, so, _ = os.path.basename(path).partition(".so")
    return name + so
