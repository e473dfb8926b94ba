"""Poses as the linker during a build: links, then saves the command and its inputs for layouts."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from typing import Any, Iterator

from ..cache import content
from ..cache.blobs import Blobs
from ..cache.content import Content
from . import elf, lto, padding

# Not needed to link again; their files may be gone by then.
_DROPPED = ("-plugin", "--plugin", "-Map", "--Map", "--dependency-file", "-o")
_STRIPPING = ("-s", "--strip-all")
_NOT_INPUTS = ("-soname", "-h", "-rpath", "-rpath-link", "-dynamic-linker")


def main() -> None:
    name, blobs, records, tree, *given = sys.argv[1:]
    linker = _real_linker(name)
    arguments = _expanded(given)
    output = arguments[arguments.index("-o") + 1] if "-o" in arguments else "a.out"
    with tempfile.TemporaryDirectory() as compiled:
        status = _link(linker, given, lto.keeping_objects(arguments, compiled), compiled)
        if status == 0 and os.path.isfile(output) and elf.is_native(linked := content.of(output)):
            record = _Link(Blobs(blobs), tree, lto.kept_objects(compiled)).save(linker, arguments)
            record["size"] = len(linked)
            with open(os.path.join(records, elf.identity(linked) + ".json"), "w", encoding="ascii") as file:
                json.dump(record, file)
    sys.exit(status)


def _link(linker: str, given: list[str], arguments: list[str], folder: str) -> int:
    """Arguments that came in a file go in a file again, since they may be too many for a command line."""
    if any(argument.startswith("@") for argument in given):
        with open(os.path.join(folder, "arguments"), "wb") as file:
            file.write(os.fsencode("\n".join(re.sub(r"""[\s\\'"]""", r"\\\g<0>", word) or '""' for word in arguments)))
        arguments = ["@" + file.name]
    return subprocess.call([linker, *arguments], close_fds=False)


def _real_linker(name: str) -> str:
    """Where the driver would have found it. Rust names its own lld with -B."""
    found = shutil.which(name, path=os.environ.get("ABTEST_PREFIXES", "").strip(":"))
    if found is None:
        # Past the shims, gcc names itself in a variable, and clang is the one that runs this.
        driver = os.environ.get("ABTEST_DRIVER") or os.environ.get("COLLECT_GCC") or f"/proc/{os.getppid()}/exe"
        asked = [os.path.realpath(driver) if driver.startswith("/proc/") else driver, "-print-prog-name=" + name]
        plain = {key: value for key, value in os.environ.items() if key != "COMPILER_PATH"}
        found = shutil.which(os.fsdecode(subprocess.check_output(asked, env=plain)).strip())
    return found or sys.exit(f"cannot find the linker '{name}'")


def _expanded(arguments: list[str]) -> list[str]:
    words = []
    for argument in arguments:
        from_file = argument.startswith("@") and os.path.isfile(argument[1:])
        words += _expanded(shlex.split(os.fsdecode(content.of(argument[1:])[:]))) if from_file else [argument]
    return words


class _Link:
    def __init__(self, blobs: Blobs, tree: str, compiled: list[str]) -> None:
        """`compiled` are the objects that link-time optimisation has made."""
        self.compiled = compiled
        self.blobs = blobs
        self.tree = tree
        self.inputs: dict[str, str] = {}  # path below the tree -> blob
        self.functions = 0
        self.fixed: str | None = None

    def save(self, linker: str, arguments: list[str]) -> dict[str, Any]:
        kept: list[str] = []
        for before, argument in zip(["", *arguments], arguments):
            if before in _DROPPED or argument.startswith(_DROPPED[:-1]) or argument in ("-o", *_STRIPPING):
                continue
            option, equals, path = argument.rpartition("=") if argument.startswith("-") else ("", "", argument)
            is_input = before not in _NOT_INPUTS and os.path.isfile(path)
            if is_input and self.compiled and lto.is_uncompiled(content.of(path)):
                kept += self._compiled_objects(kept)
                continue
            if argument.startswith("-l") or (is_input and path.endswith(".a")):
                kept += self._compiled_objects(kept)
            if is_input:
                argument = option + equals + self._save_input(path)
            kept.append(argument)
        folders = _values(kept, "-L")
        for library in _values(kept, "-l"):
            names = [library[1:]] if library.startswith(":") else [f"lib{library}.so", f"lib{library}.a"]
            for path in (os.path.join(folder, name) for folder in folders for name in names):
                if self._inside(path) and os.path.isfile(path):
                    self._save_input(path)
        if not self._inside("."):
            self.fixed = "it was linked outside the tree"
        return {
            "toolchain": "native",
            "linker": linker,
            "arguments": kept,
            "cwd": os.path.relpath(".", self.tree),
            "inputs": self.inputs,
            "functions": self.functions,
            "fixed": self.fixed,
        }

    def _compiled_objects(self, kept: list[str]) -> list[str]:
        """They go before the first library, so that the linker needs none of its uncompiled members."""
        return [] if any("/lto.o" in word for word in kept) else [self._save_input(path) for path in self.compiled]

    def _inside(self, path: str) -> bool:
        return (os.path.abspath(path) + "/").startswith(self.tree + "/")

    def _save_input(self, path: str) -> str:
        """Returns what to call the file when linking again."""
        name = os.path.basename(path)
        runtime = "crt" in name and name.endswith(".o")
        temporary = os.path.abspath(path).startswith(os.environ.get("TMPDIR", "/tmp"))
        if not (self._inside(path) or runtime or temporary):
            return path  # a system library
        with _self_contained(path) as data:
            self._look_at(data)
            blob = self.blobs.put_pieces(lambda: content.in_pieces(data), len(data))
        if not self._inside(path):
            path = os.path.join(self.tree, ".abtest", str(len(self.inputs)), name)
        self.inputs[os.path.relpath(path, self.tree)] = blob
        return path

    def _look_at(self, data: Content) -> None:
        for member in padding.objects(data):
            if lto.is_uncompiled(member) and not self.compiled:
                self.fixed = "its link-time optimisation leaves no objects to pad"
            self.functions += sum(section.name != b".text" for section in padding.functions(member))


def _values(arguments: list[str], option: str) -> list[str]:
    pairs = zip(arguments, [*arguments[1:], ""])
    return [word[len(option) :] or following for word, following in pairs if word.startswith(option)]


@contextmanager
def _self_contained(path: str) -> Iterator[Content]:
    """A thin archive, as meson makes them, only names its members."""
    data = content.of(path)
    if data[:8] != b"!<thin>\n":
        yield data
        return
    members = os.fsdecode(subprocess.check_output(["ar", "t", path])).splitlines()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.check_call(["ar", "qcsD", folder + "/thick.a", *members])
        yield content.of(folder + "/thick.a")
