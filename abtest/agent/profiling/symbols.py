"""Addresses in an arm's binaries become source functions and lines, through all that was inlined there."""

from __future__ import annotations

import bisect
import os
import re
import shutil
import subprocess
from typing import Iterable

from ..cache import content
from ..layout import elf
from ..protocol import PlainFrame

# What compilers add to a function's name: parts, clones, versions, and Rust's hash.
_DECORATION = re.compile(
    r" \[clone [^\]]*\]|\[abi:\w+\]|\[[0-9a-f]{8,16}\]|::h[0-9a-f]{16}\b|\(anonymous namespace\)::|@.*"
    r"|(\.(cold|part|isra|constprop|llvm|lto_priv|\d+))+$"
)
_CLOSURE = re.compile(r"::\{+(closure|lambda).*")  # it counts for the function that it is written in
_OPERATOR = re.compile(r"\boperator\s*(\(\)|[<>=!+*/%&|^~,\[\]-]+)")
_OF_THE_LANGUAGE = re.compile(r"<?&?(std|core|alloc|__gnu_cxx)::|runtime\.|__?(start|rust|rdl)")
_PLACE = re.compile(r"(.*):(\d+|\?)( \(discriminator \d+\))?")


def plain_name(demangled: str) -> str:
    """Without types, so that it is the same whether a symbol or the debug information gives it."""
    name = _CLOSURE.sub("", _DECORATION.sub("", demangled))
    if operator := _OPERATOR.search(name):
        return plain_name(name[: operator.start()] + "operator") + operator[1]
    kept, depth = "", 0
    for letter in name.replace("->", ""):
        if depth or (letter in "<(" and re.search(r"\w$", kept)):
            depth += (letter in "<(") - (letter in ">)")
        else:
            kept += letter
    kept = re.sub(r"( const| &+| volatile)+(?=$|::)", "", kept)
    # A template's name begins with the type that it returns. Rust's `<A as B>::f` has spaces of its own.
    return kept if kept.startswith("<") or "::<" in kept or "operator " in kept else kept.rpartition(" ")[2]


class BinarySymbols:
    def __init__(self, path: str, homes: tuple[str, ...]) -> None:
        """The project's source is in one of the folders `homes`."""
        self.path = path
        self.homes = homes
        data = content.of(path)
        self.code = [section for section in elf.sections(data) if section.is_code]
        self.functions = sorted(
            (self.address_of(start), end - start, name) for start, end, name in elf.functions_by_offset(data)
        )
        self.frames: dict[int, list[PlainFrame]] = {}  # by address, the outermost first

    def address_of(self, offset: int) -> int:
        inside = (each for each in self.code if each.offset <= offset < each.offset + each.size)
        return next((each.address + offset - each.offset for each in inside), 0)

    def function_around(self, address: int) -> tuple[int, int, bytes] | None:
        """Its start, its length and its symbol."""
        index = bisect.bisect_left(self.functions, (address + 1,)) - 1
        found = self.functions[index] if index >= 0 else None
        return found if found and address < found[0] + found[1] else None

    def look_up(self, addresses: Iterable[int]) -> None:
        """Fills `frames`."""
        new = sorted(set(addresses) - self.frames.keys())
        for address in new:
            function = self.function_around(address)
            nameless = f"({os.path.basename(self.path)})", "", 0, False
            self.frames[address] = [self._frame(os.fsdecode(function[2]), "") if function else nameless]
        if not (new and shutil.which("addr2line")):
            return
        asked = "".join(f"{address:#x}\n" for address in new if self.function_around(address))
        command = ["addr2line", "--addresses", "--functions", "--inlines", "--demangle", "-e", self.path]
        printed = subprocess.run(command, input=asked, capture_output=True, text=True, errors="replace").stdout
        for block in ("\n" + printed).split("\n0x")[1:]:
            number, *rows = block.splitlines()
            frames = [self._frame(name, place) for name, place in zip(rows[::2], rows[1::2]) if name != "??"]
            if frames:
                self.frames[int(number, 16)] = frames[::-1]

    def _frame(self, demangled: str, place: str) -> PlainFrame:
        name, found = plain_name(demangled), _PLACE.fullmatch(place)
        if not found or found[2] in "?0":
            return name, "", 0, not _OF_THE_LANGUAGE.match(name)
        path = os.path.normpath(found[1])
        for home in self.homes:
            if path.startswith(home + "/"):
                return name, path[len(home) + 1 :], int(found[2]), name != "operator()"  # a lambda, if inlined
        return name, path, int(found[2]), not os.path.isabs(path)


class ArmSymbols:
    def __init__(self, folder: str, build_path: str) -> None:
        self.homes = os.path.realpath(folder), folder, build_path
        self.binaries: dict[str, BinarySymbols] = {}

    def of(self, path: str) -> BinarySymbols | None:
        """None for a binary that is not the project's."""
        if path not in self.binaries and path.startswith(self.homes[0] + "/") and os.path.isfile(path):
            self.binaries[path] = BinarySymbols(path, self.homes)
        return self.binaries.get(path)


def owner(frames: list[PlainFrame]) -> str | None:
    """The innermost function that is the project's. Libraries work on its behalf."""
    return next((name for name, _, _, is_own in reversed(frames) if is_own), None)
