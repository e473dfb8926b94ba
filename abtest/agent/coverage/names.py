"""A function's symbol becomes the name that its source gives it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from typing import Iterable

from ..layout.differences import function_of
from ..profiling.symbols import plain_name

# Go's type arguments, and what it adds for closures, method values and wrappers.
_OF_GO = re.compile(r"\[.*\]|(\.(func|gowrap|deferwrap)\d+|\.\d+|-range\d+|-fm|\.abi0)+$")


def in_the_source(symbols: Iterable[bytes]) -> dict[bytes, str]:
    """Without its package, class or module."""
    names = {symbol: function_of(symbol) for symbol in symbols}
    mangled = [symbol for symbol in names if symbol.startswith((b"_Z", b"_R"))]
    if mangled and shutil.which("c++filt"):
        asked = os.fsencode("".join(names[symbol] + "\n" for symbol in mangled))
        printed = subprocess.run(["c++filt"], input=asked, capture_output=True).stdout
        demangled = (re.sub(r"::<.*>$", "", line) for line in os.fsdecode(printed).splitlines())
        names.update(zip(mangled, map(plain_name, demangled)))
    return {symbol: re.split(r"::|\.", _OF_GO.sub("", name))[-1] for symbol, name in names.items()}
