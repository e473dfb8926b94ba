"""Link-time optimisation compiles the program inside the linker. Keep those objects, so that layouts can pad them."""

from __future__ import annotations

import os
from shlex import quote

from ..cache import content, pieces
from ..cache.content import Content
from . import elf

# gcc's linker plugin runs this program, which compiles and then lists its objects.
_WRAPPER = """#!/bin/sh
listed=$({real} "$@") || exit
number=1000
printf '%s\\n' "$listed" | while IFS= read -r object; do
    [ ! -f "$object" ] || cp "$object" {folder}/lto.o$((number += 1))
done
printf '%s\\n' "$listed"
"""


def keeping_objects(arguments: list[str], folder: str) -> list[str]:
    """The arguments of a link that leaves its compiled objects in `folder`."""
    changed = list(arguments)
    for place, argument in enumerate(arguments):
        option, _, value = argument.partition("=")
        if option == "-plugin-opt" and value.endswith("/lto-wrapper"):
            wrapper = os.path.join(folder, "lto-wrapper")  # lld ignores an option that ends so, and refuses any other
            with open(os.open(wrapper, os.O_WRONLY | os.O_CREAT, 0o700), "wb") as file:
                file.write(os.fsencode(_WRAPPER.format(real=quote(value), folder=quote(folder))))
            changed[place] = f"{option}={wrapper}"
        elif argument.startswith("-plugin-opt=mcpu="):  # clang always passes this to LLVM's plugin, or to lld
            changed.append(f"-plugin-opt=obj-path={folder}/lto.o")
    return changed


def kept_objects(folder: str) -> list[str]:
    names = sorted((name for name in os.listdir(folder) if name.startswith("lto.o")), key=lambda n: (len(n), n))
    paths = [os.path.join(folder, name) for name in names]
    return [path for path in paths if elf.is_object(content.of(path))]


def is_uncompiled(data: Content) -> bool:
    """It holds gcc's or LLVM's intermediate code."""
    is_of_gcc = elf.is_object(data) and pieces.contain(content.in_pieces(data), b"\0.gnu.lto_")
    return is_of_gcc or data[:4] == b"BC\xc0\xde"
