"""A manifest records one build: its artifacts, and how each of its binaries was linked."""

from __future__ import annotations

import glob
import hashlib
import json
import os
import re
import stat
from functools import partial
from typing import Any

from ..cache import pieces
from ..cache.area import Area
from ..cache.blobs import Blobs
from ..cache.folders import FileList, Folder
from ..layout import elf
from ..protocol import ArtifactAbsent, PlainFiles

# A time of day, and the build ids of the linker and of Go, which are hashes of all else in a file.
_TIMES = re.compile(
    rb"\d\d:\d\d:\d\d([.,]\d+)?|\x04\0\0\0\x14\0\0\0\x03\0\0\0GNU\0.{20}|\x04\0\0\0Go\0\0[\w/-]{83}", re.DOTALL
)


def artifacts(folder: Folder, patterns: list[str]) -> FileList:
    """Store them, and list them."""
    tops = []
    for pattern in patterns or ["."]:
        literal = os.path.join(folder.path, pattern)
        matches = glob.glob(os.path.join(glob.escape(folder.path), pattern), recursive=True)
        if not matches and not os.path.lexists(literal):
            raise ArtifactAbsent(pattern)
        tops += [os.path.relpath(match, folder.path) for match in matches or [literal]]
    return folder.read(tops)


def of(area: Area, files: FileList, links: str, fetch: str | None) -> dict[str, Any]:
    """`links` is the folder that has the record of each link."""
    contents = [(path, entry.mode, entry.blob) for path, entry in files.items()]
    digest = hashlib.sha256(json.dumps([contents, fetch]).encode()).hexdigest()
    return {"files": files, "digest": digest, "fetch": fetch, **_binaries(area, files, links)}


def differing(one: PlainFiles | FileList, other: PlainFiles | FileList, blobs: Blobs) -> list[str]:
    """The paths at which two builds' artifacts differ in more than a time of day."""

    def timeless(files: PlainFiles | FileList, path: str) -> bytes | None:
        """A time that lies across two pieces is missed, which only costs needless work."""
        if path not in files or not files[path][1]:
            return None
        digest = hashlib.sha256()
        for piece in blobs.in_pieces(files[path][1]):
            digest.update(_TIMES.sub(b"", piece))
        return digest.digest()

    paths = [path for path in {*one, *other} if path not in one or path not in other or one[path][1] != other[path][1]]
    return sorted(path for path in paths if timeless(one, path) != timeless(other, path))


def _binaries(area: Area, files: FileList, links: str) -> dict[str, Any]:
    """Match each native file with the link that made it."""
    binaries, records = {}, {}
    as_linked = partial(pieces.replaced, old=os.fsencode(area.stored_build), new=os.fsencode(area.build))
    for path, entry in files.items():
        if not stat.S_ISREG(entry.mode) or not (entry.mode & 0o111 or ".so" in path):
            continue
        data = area.blobs.get(entry.blob)
        if not elf.is_native(data):
            continue
        record = area.read(links, elf.identity(data, as_linked))
        if record is None:
            record = {"fixed": "it was not linked by gcc, clang or Go during the build", "functions": 0}
        elif len(data) > record["size"] + 4096:
            record["fixed"] = "something was added to it after linking"
        elif not record["functions"]:
            record["fixed"] = record["fixed"] or "its functions have no sections of their own"
        records[path] = {**record, "tree": area.build, "search_path": os.fsdecode(elf.search_path(data)[1])}
        binaries[path] = {
            "content": entry.blob,
            "size": len(data),
            "functions": record["functions"],
            "fixed": record["fixed"],
        }
    return {"binaries": binaries, "links": records}
