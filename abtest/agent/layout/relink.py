"""Link a recorded binary again, in a new layout."""

from __future__ import annotations

import os
import random
import subprocess
from typing import Any

from ..cache.area import Area
from ..cache.folders import remove
from . import elf, padding


class RelinkFailed(Exception):
    pass


def relink(area: Area, record: dict[str, Any], folder: str, seed: str, widest: int) -> bytes:
    """`folder` stands in for the build path, and is as long. The result names the build path."""
    rng = random.Random(seed)
    remove(folder)
    for path, blob in record["inputs"].items():
        target = os.path.join(folder, path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(target, "wb") as file:
            file.write(padding.pad(area.blobs.get(blob), os.path.basename(path), widest, rng))
    cwd, output = os.path.join(folder, record["cwd"]), os.path.join(folder, ".abtest-linked")
    os.makedirs(cwd, exist_ok=True)
    arguments = [argument.replace(area.build, folder) for argument in record["arguments"]]
    for argument in arguments:  # `sub/../x.o` opens only if sub exists
        path = os.path.join(cwd, argument[2:] if argument.startswith("-L") else argument)
        if "/../" in path and os.path.normpath(path).startswith(folder):
            os.makedirs(os.path.dirname(path), exist_ok=True)
    # Libraries that only the libraries need were not saved; the first link has checked them.
    command = [record["linker"], *arguments, "--allow-shlib-undefined", "--build-id=none", "-o", output]
    done = subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise RelinkFailed("linking it again failed: " + done.stderr.decode(errors="replace").strip()[-300:])
    with open(output, "rb") as linked:
        data = linked.read().replace(os.fsencode(folder), os.fsencode(area.build))
    remove(folder)
    return _with_search_path(data, os.fsencode(record["search_path"]))


def _with_search_path(data: bytes, wanted: bytes) -> bytes:
    """CMake and meson edit the RUNPATH in place when they install."""
    offset, present = elf.search_path(data)
    if len(wanted) > len(present):
        raise RelinkFailed("its RUNPATH was changed after linking")
    if wanted == present:
        return data
    return data[:offset] + wanted + b"\0" + data[offset + len(wanted) + 1 :]


def check_movement(first: bytes, second: bytes) -> None:
    """Two layouts must differ in the distances between functions, not only in where they start."""
    before, after = elf.function_addresses(first), elf.function_addresses(second)
    shifts = {after[name] - address for name, address in before.items() if name in after}
    if len(shifts) < 2:
        raise RelinkFailed("its functions stay where they are")
