"""Poses as Go's linker during a build: links, then saves the command and its packages for layouts."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from typing import Any

from ..cache import content
from ..cache.blobs import Blobs
from . import elf, go_objects

# The linker reads these, and so does the C compiler that it calls for a program with cgo.
_VARIABLES = re.compile(r"GO(?!FLAGS)\w+|PATH|HOME|(LD_)?LIBRARY_PATH")


def main() -> None:
    blobs, records, tree, linker, *arguments = sys.argv[1:]
    status = subprocess.call([linker, *arguments], close_fds=False)
    if status == 0 and {"-o", "-importcfg"} <= set(arguments):
        linked = content.of(_take(arguments, "-o"))
        if elf.is_native(linked):
            record = {**_saved(Blobs(blobs), tree, linker, arguments), "size": len(linked)}
            with open(os.path.join(records, elf.identity(linked) + ".json"), "w", encoding="ascii") as file:
                json.dump(record, file)
    sys.exit(status)


def _take(arguments: list[str], option: str) -> str:
    place = arguments.index(option)
    del arguments[place]
    return arguments.pop(place)


def _saved(blobs: Blobs, tree: str, linker: str, arguments: list[str]) -> dict[str, Any]:
    """The standard library is the same in every arm, and is not padded."""
    lines = os.fsdecode(content.of(_take(arguments, "-importcfg"))[:]).splitlines()
    packages = dict(line[len("packagefile ") :].split("=", 1) for line in lines if line.startswith("packagefile "))
    packages[""] = arguments.pop()  # the main package
    standard = os.path.normpath(os.path.join(linker, "../../../../src"))
    inputs, padded, functions = {}, [], 0
    for name, path in packages.items():
        archive = content.of(path)[:]
        inputs[name] = blobs.put(archive)
        if not (name and os.path.isdir(os.path.join(standard, name))):
            padded.append(name)
            functions += len(list(go_objects.functions(archive)))
    return {
        "toolchain": "go",
        "linker": linker,
        "arguments": [argument for argument in arguments if argument != "-s"],
        "settings": [line for line in lines if not line.startswith("packagefile ")],
        "env": {name: value for name, value in os.environ.items() if _VARIABLES.fullmatch(name)},
        "inputs": inputs,
        "padded": padded,
        "functions": functions,
        "fixed": None,
    }
