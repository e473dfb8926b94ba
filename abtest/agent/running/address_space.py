"""Draw for a trial what the kernel would draw for each process: where its libraries are.

With the kernel's randomisation off, the program is where its layout says, the heap follows it, and the stack moves
with the environment. The libraries would be at the same place for ever. So spacers are loaded before them: empty
libraries that only take up room.
"""

from __future__ import annotations

import os
import random
import struct

_PAGE = 4096
# The kernel aligns a mapping of 512 pages or more, and puts small libraries into the hole that this leaves.
_MOST_PAGES = {"small": 500, "large": 1 << 16}
_HEADER, _SEGMENT = struct.Struct("<16sHHIQQQIHHHHHH"), struct.Struct("<IIQQQQQQ")
_LIBRARY, _X86_64 = 3, 62
_LOAD, _DYNAMIC, _STACK = 1, 2, 0x6474E551
_READ, _WRITE = 4, 2
_HASH, _STRINGS, _SYMBOLS, _STRINGS_SIZE, _SYMBOL_SIZE = 4, 5, 6, 10, 11


def with_spacers(env: dict[str, str], folder: str, seed: int) -> dict[str, str]:
    rng = random.Random(f"spacers {seed}")
    preloaded = env.get("LD_PRELOAD", "").split()
    for size, most in _MOST_PAGES.items():
        preloaded.append(os.path.join(folder, f"{size}-spacer.so"))
        with open(preloaded[-1], "wb") as file:
            file.write(_spacer(rng.randrange(1, most)))
        os.chmod(file.name, 0o644)  # a scenario may change user
    return {**env, "LD_PRELOAD": " ".join(preloaded)}


def _spacer(pages: int) -> bytes:
    """Two pages that lie so many apart. What is between them cannot be accessed, and costs no memory."""
    segments = 4
    dynamic = _HEADER.size + segments * _SEGMENT.size
    table, zeros = 512, 1024  # of a hash table with one empty bucket; and of no symbols and no strings
    entries = (_HASH, table, _STRINGS, zeros, _SYMBOLS, zeros, _STRINGS_SIZE, 1, _SYMBOL_SIZE, 24, 0, 0)
    identity = b"\x7fELF\2\1\1"
    parts = [
        _HEADER.pack(
            identity, _LIBRARY, _X86_64, 1, 0, _HEADER.size, 0, 0, _HEADER.size, _SEGMENT.size, segments, 0, 0, 0
        ),
        _SEGMENT.pack(_LOAD, _READ | _WRITE, 0, 0, 0, _PAGE, _PAGE, _PAGE),
        _SEGMENT.pack(_LOAD, _READ, 0, pages * _PAGE, pages * _PAGE, _PAGE, _PAGE, _PAGE),
        _SEGMENT.pack(_DYNAMIC, _READ | _WRITE, dynamic, dynamic, dynamic, 8 * len(entries), 8 * len(entries), 8),
        _SEGMENT.pack(_STACK, _READ | _WRITE, 0, 0, 0, 0, 0, 16),  # else the loader makes the stack executable
        struct.pack(f"<{len(entries)}Q", *entries),
    ]
    return (b"".join(parts).ljust(table, b"\0") + struct.pack("<II", 1, 1)).ljust(_PAGE, b"\0")
