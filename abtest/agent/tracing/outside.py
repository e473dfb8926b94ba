"""The files outside abtest's own folders that a command has used, each with a stamp that changes when it does."""

from __future__ import annotations

import hashlib
import os
import re
import stat
import tempfile
from typing import Dict, Iterable, Mapping

from ..cache import pieces
from .trace import Trace, is_of_the_kernel

# By path. One that begins with `?` was only asked about, so that nothing but its existence counts.
Stamps = Dict[str, str]

_AGENT = os.path.abspath(os.path.join(__file__, "../.."))
# The loader's index changes with every library that is installed; the libraries that it leads to are stamped instead.
# Go names the files in its cache by their content, and changes their times as it uses them.
_IRRELEVANT = re.compile(r"^/etc/ld\.so\.cache$|/go-build(/|$)|/go/telemetry(/|$)")
_BYTE_CODE = re.compile(r"/__pycache__/([^/.]+)\.[^/]*\.pyc$")


def source_of(path: str) -> str:
    """Python opens only a module's byte code, as long as the source has kept its time."""
    return _BYTE_CODE.sub(r"/\1.py", path)


def used(trace: Trace, own_folders: Iterable[str], search_path: str) -> set[str]:
    """The keys of `Stamps`. They include files that were looked for in vain, since those may yet appear."""
    own = (*own_folders, _AGENT)
    # Programs list these on their way to their own folder, and they change all the time.
    on_the_way = {tempfile.gettempdir(), "/tmp", *(parent for folder in own for parent in _parents(folder))}

    def counts(path: str) -> bool:
        real = trace.real(path)
        is_own = (real + "/").startswith(tuple(folder + "/" for folder in own))
        return not (is_own or real in on_the_way or is_of_the_kernel(real) or _IRRELEVANT.search(real))

    def named(path: str) -> str:
        """A symbolic link outside may come to lead elsewhere. One in our own folders will be gone."""
        return trace.real(path) if path.startswith(own) else path

    read = {named(source_of(path)) for path in trace.read() if counts(path)}
    # A shell remembers where it found a program, so not every search of PATH is seen.
    folders = [folder for folder in search_path.split(os.pathsep) if os.path.isabs(folder)]
    rivals = [f"{folder}/{os.path.basename(path)}" for path in trace.executed for folder in folders]
    probed = {named(path) for path in (*trace.probed, *rivals) if counts(path)}
    return read | {"?" + path for path in probed - read}


def written(trace: Trace, own_folders: Iterable[str]) -> set[str]:
    """The keys of `Stamps` that the command's own writing has changed. Such files are caches or logs, not inputs."""
    own = tuple(folder + "/" for folder in own_folders)
    paths = {
        each for path in trace.written() if not trace.real(path).startswith(own) for each in (path, trace.real(path))
    }
    paths |= {parent for path in paths if os.path.isfile(path) for parent in _parents(path)[:1]}
    return {prefix + path for path in paths if os.path.exists(path) for prefix in ("", "?")}


def stamps(keys: Iterable[str]) -> Stamps:
    return {key: _stamp(key) for key in keys}


def digests(keys: Iterable[str]) -> dict[str, str]:
    """Of those that are files. A fresh machine of a CI service has the same files with other stamps."""
    found = {}
    for path in keys:
        if os.path.isabs(path) and os.path.isfile(path) and os.access(path, os.R_OK):
            digest = hashlib.sha1()
            for piece in pieces.of(path):
                digest.update(piece)
            found[path] = digest.hexdigest()
    return found


def changed(known: Mapping[str, str], contents: Mapping[str, str]) -> list[str]:
    """`known` are stamps, and `contents` digests."""
    touched = [key for key, stamp in known.items() if _stamp(key) != stamp]
    now = digests(touched)
    return sorted(key for key in touched if key not in now or now[key] != contents.get(key))


def _stamp(key: str) -> str:
    if key.startswith("?"):
        return "present" if os.path.exists(key[1:]) else "absent"
    try:
        about = os.stat(key)
        if stat.S_ISDIR(about.st_mode):
            names = sorted(set(os.listdir(key)) - {"__pycache__"})
            return hashlib.sha256(ascii(names).encode()).hexdigest()[:16]
    except OSError:
        return "absent"
    is_file = stat.S_ISREG(about.st_mode)
    return f"{about.st_ino} {about.st_size} {about.st_mtime_ns} {about.st_ctime_ns}" if is_file else "special"


def _parents(path: str) -> list[str]:
    """The nearest comes first."""
    parent = os.path.dirname(path)
    return [] if parent == path else [parent, *_parents(parent)]
