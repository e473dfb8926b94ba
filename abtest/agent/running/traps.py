"""Put a trap at the start of each function that differs from another build's. A run that reaches one then crashes."""

from __future__ import annotations

import os

from ..cache.blobs import Blobs
from ..layout import elf
from ..tracing.breakpoints import PROCESSOR
from .artifacts import Artifacts


def set_in(folder: str, own: Artifacts, other: Artifacts, blobs: Blobs) -> None:
    for path in own.other_content(other) & own.links.keys() & other.links.keys():
        ours, theirs = (elf.functions_by_offset(blobs.get(each.files[path].blob)) for each in (own, other))
        kept = {(name, end - start) for start, end, name in theirs}
        with open(os.path.join(folder, path), "r+b") as file:
            for start, end, name in ours:
                if (name, end - start) not in kept:
                    file.seek(start)
                    file.write(PROCESSOR.trap)


def would_tell(first: Artifacts, second: Artifacts, blobs: Blobs) -> bool:
    """Code and data move only where something has come, gone or changed its size. Traps show whether that is used.

    They cannot show it for a variable that both builds have, nor for a binary without symbols.
    """
    has_moved = False
    for path in first.other_content(second) & (first.links.keys() | second.links.keys()):
        if path not in first.links or path not in second.links:
            return False
        before, after = (elf.symbol_sizes(blobs.get(each.files[path].blob)) for each in (first, second))
        if any(before[symbol] != after[symbol] for symbol in before.keys() & after.keys() if not symbol.is_function):
            return False
        has_moved = has_moved or before != after
    return has_moved and bool(PROCESSOR.trap)
