"""Functions and variables as the compiler leaves them: they hold no addresses yet, only references."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

# Compilers number what has no name in the source, and the numbers shift with any edit.
_NUMBERING = re.compile(rb"\.llvm\.\d+|(?:anon\.|alloc_|vtable\.).*|[._]\d+$")


class Reference(NamedTuple):
    offset: int  # in the part that refers
    kind: int  # of relocation
    addend: int  # with the distance from the start of the target
    target: Part | bytes  # a name, if another object defines it


@dataclass(eq=False)
class Part:
    name: bytes
    is_code: bool
    content: bytes
    references: list[Reference] = field(default_factory=list)
    functions: list[bytes] = field(default_factory=list)  # the symbols in it; more than one in assembly code
    exported: list[bytes] = field(default_factory=list)  # the names by which other objects can refer to a variable
    section: bytes = b""  # where `objdump` finds it

    @property
    def plain_name(self) -> bytes:
        return _NUMBERING.sub(b"", self.name)


class ObjectFile(NamedTuple):
    source: str  # the name of the file that was compiled, without its folder; empty if that is not known
    parts: list[Part]
    data: bytes
