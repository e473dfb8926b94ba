"""Link a recorded binary again, with its sections padded."""

from __future__ import annotations

import os
import re
import subprocess
from collections import defaultdict
from typing import IO, Any, Dict, Mapping, Tuple

from ..cache import content
from ..cache.area import Area
from ..cache.folders import remove, sizes_and_times
from . import elf, padding
from .padding import Member, Padding

SectionId = Tuple[str, int]  # an input of the link, and where the section's header is in it
Paddings = Dict[SectionId, Padding]


# Cold code apart from the rest, and code on pages of its own. Several links run at once, so each gets one thread.
_AS_GNU_LD = ("-z", "keep-text-section-prefix", "-z", "separate-code", "--threads=1")


def is_gnu_linker(path: str) -> bool:
    return not re.search("lld|mold", os.path.basename(os.path.realpath(path)))


class RelinkFailed(Exception):
    pass


def run_linker(area: Area, folder: str, command: list[str], cwd: str, env: dict[str, str] | None = None) -> None:
    """The command comes from a patch's build, and so may write only to its `folder`."""
    with area.fence(folder) as fence:
        done = subprocess.run(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, preexec_fn=fence
        )
    if done.returncode:
        raise RelinkFailed("linking it again failed: " + done.stderr.decode(errors="replace").strip()[-300:])


class RecordedLink:
    def __init__(self, area: Area, record: Mapping[str, Any], parsed: dict[str, list[Member]], lld: str | None) -> None:
        """`parsed` keeps the members of each blob, since builds share most of their inputs.

        `lld` is to link in place of the build's own linker.
        """
        self.linker = [lld, *_AS_GNU_LD] if lld else [record["linker"]]
        self.area = area
        self.record = record
        self.tree: str = record["tree"]  # in which it was first linked
        self.members = {}  # by input
        for path, blob in record["inputs"].items():
            if blob not in parsed:
                parsed[blob] = padding.members(area.blobs.get(blob), os.path.basename(path))
            self.members[path] = parsed[blob]

    @property
    def takes_an_address(self) -> bool:
        """It is a program that could be loaded anywhere, on a processor whose range of addresses is known."""
        arguments = self.record["arguments"]
        # A sanitizer has a plan of its own for the address space.
        sanitized = any("san_preinit" in word or "clang_rt." in word or "san." in word for word in arguments)
        # mold relocates such a program as if it were linked for address zero, whatever it is told.
        is_mold = "mold" in os.path.basename(os.path.realpath(self.linker[0]))
        return {"-pie", "-dynamic-linker", "elf_x86_64"} <= set(arguments) and not (sanitized or is_mold)

    def run(self, folder: str, paddings: Paddings, address: int | None = None) -> str:
        """`folder` stands in for the build path, and is as long. Returns the path of a file there."""
        self._write_inputs(folder, paddings)
        cwd, output = os.path.join(folder, self.record["cwd"]), os.path.join(folder, ".abtest-linked")
        os.makedirs(cwd, exist_ok=True)
        arguments = [argument.replace(self.tree, folder) for argument in self.record["arguments"]]
        for argument in arguments:  # `sub/../x.o` opens only if sub exists
            path = os.path.join(cwd, argument[2:] if argument.startswith("-L") else argument)
            if "/../" in path and os.path.normpath(path).startswith(folder):
                os.makedirs(os.path.dirname(path), exist_ok=True)
        if address is not None:
            is_gnu = is_gnu_linker(self.linker[0])
            arguments.append(f"-Ttext-segment={address:#x}" if is_gnu else f"--image-base={address:#x}")
        # Libraries that only the libraries need were not saved; the first link has checked them.
        command = [*self.linker, *arguments, "--allow-shlib-undefined", "--build-id=none", "-o", output]
        run_linker(self.area, folder, command, cwd)
        with open(output, "r+b") as linked:
            _set_search_path(linked, elf.search_path(content.of(output)), os.fsencode(self.record["search_path"]))
            if address is not None:
                elf.fix_its_address(linked)
        return output

    def _write_inputs(self, folder: str, paddings: Paddings) -> None:
        by_input: dict[str, dict[int, Padding]] = defaultdict(dict)
        for (path, header), each in paddings.items():
            by_input[path][header] = each
        # Writing over the last link's files is far quicker than making them anew. No other file may be left, though.
        if not os.path.isdir(folder) or sizes_and_times(folder).keys() != self.record["inputs"].keys():
            remove(folder)
            for parent in {os.path.dirname(path) for path in self.record["inputs"]}:
                os.makedirs(os.path.join(folder, parent), exist_ok=True)
        for path, blob in self.record["inputs"].items():
            with open(os.open(os.path.join(folder, path), os.O_WRONLY | os.O_CREAT, 0o644), "wb") as file:
                padding.write_padded(file, self.area.blobs.get(blob), self.members[path], by_input[path])
                file.truncate()


def _set_search_path(file: IO[bytes], found: tuple[int, bytes], wanted: bytes) -> None:
    """CMake and meson edit the RUNPATH in place when they install."""
    offset, present = found
    if len(wanted) > len(present):
        raise RelinkFailed("its RUNPATH was changed after linking")
    if wanted != present:
        file.seek(offset)
        file.write(wanted + b"\0")
