"""A stand-in for each of Go's tools. It keeps Go's cache from going stale, and lets each link be recorded.

Go's cache knows only the files in a package's own folder, and so misses a header that cgo or the assembler includes
from elsewhere. But it asks each tool for its version, and the stand-in adds to that a digest of all such files.
"""

from __future__ import annotations

import hashlib
import os
import shutil
from shlex import quote
from typing import NamedTuple

from ..cache import pieces
from ..cache.blobs import Blobs
from ..cache.folders import FileList
from ..system.processes import LINUX
from . import shims, turn_drivers

_TOOL_SHIM = """#!/bin/sh
case ${{1##*/}}:$2 in
cgo:-V=full) version=$("$@") && echo "$version"{cgo}; exit ;;
asm:-V=full) version=$("$@") && echo "$version"{assembler}; exit ;;
link:-V=full) ;;
link:*) exec {link} "$@" ;;
esac
exec "$@"
"""
# A recipe or `go env -w` may set flags of their own, and Go takes them from one place only.
_GO_SHIM = """#!/bin/sh
[ "$GOFLAGS" != {flag} ] || GOFLAGS=$(GOFLAGS= {go} env GOFLAGS)
export GOFLAGS={flag}" $GOFLAGS"
{turn_driver}
exec {go} "$@"
"""


class Salts(NamedTuple):
    cgo: str
    assembler: str


def salts(listing: FileList, blobs: Blobs, surroundings: str) -> Salts | None:
    """None if the tree has no Go. Each salt has the standard library's users of its tool compiled again."""
    code = [entry.blob for path, entry in listing.items() if path.endswith(".go") and entry.blob]
    if not code:
        return None
    others = sorted((path, entry.blob) for path, entry in listing.items() if not path.endswith(".go"))
    of_tree = hashlib.sha256(ascii([surroundings, others]).encode()).hexdigest()[:32]
    has_cgo = any(pieces.contain(blobs.in_pieces(blob), b'"C"') for blob in code)
    has_assembly = any(path.endswith(".s") for path in listing)
    return Salts(of_tree if has_cgo else surroundings, of_tree if has_assembly else "")


def install(
    folder: str, env: dict[str, str], salted: Salts | None, record_to: tuple[str, ...] | None
) -> dict[str, str]:
    """Write the stand-ins beside those of `shims`, and return the variables that make a build use them."""
    if salted is None:
        return {}
    tool = os.path.join(folder, "go-tool")
    link = shims.calling("agent.layout.go_record", *record_to) if record_to else ""
    cgo, assembler = (f" {salt}" if salt else "" for salt in salted)
    shims.write_script(tool, _TOOL_SHIM.format(cgo=cgo, assembler=assembler, link=link))
    flag = f"\"-toolexec='{tool}'\"" if " " in tool else f"-toolexec={tool}"
    if go := shutil.which("go", path=env["PATH"]):
        script = _GO_SHIM.format(go=quote(go), flag=quote(flag), turn_driver=turn_drivers.for_go(go) if LINUX else "")
        shims.write_script(os.path.join(folder, "bin", "go"), script)
    return {"GOFLAGS": f"{flag} {env.get('GOFLAGS', '')}".strip()}
