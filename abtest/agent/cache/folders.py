"""Make a folder equal to a listing, and a listing from a folder."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
from typing import Collection, Container, Dict, Iterable, Iterator, NamedTuple

from ..protocol import PlainFiles
from . import pieces
from .blobs import Blobs


class FileEntry(NamedTuple):
    mode: int
    blob: str
    mtime: int  # nanoseconds
    names_build_path: bool = False


FileList = Dict[str, FileEntry]


def listing_of(plain: PlainFiles) -> FileList:
    return {path: FileEntry._make(fields) for path, fields in plain.items()}


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        try:
            shutil.rmtree(path)
        except PermissionError:
            for _ in walk(path):  # opens up folders that a build left read-only
                pass
            shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def walk(folder: str, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Everything below `folder`, children before their parent, following no links."""
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(folder, 0o755)
    for item in list(os.scandir(folder)):
        status = item.stat(follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            yield from walk(item.path, prefix + item.name + "/")
        yield prefix + item.name, status


def sizes_and_times(folder: str) -> dict[str, list[int]]:
    """Of the files below `folder`, by which to tell later that one was damaged."""
    return {path: [about.st_size, about.st_mtime_ns] for path, about in walk(folder) if stat.S_ISREG(about.st_mode)}


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Folder:
    """Remembers what it wrote, so that the next listing costs only the difference."""

    def __init__(self, path: str, blobs: Blobs, build_path: str) -> None:
        self.path = path
        self.blobs = blobs
        self.build_path = os.fsencode(build_path)
        self.written: dict[str, tuple[FileEntry, tuple[int, ...]]] = {}

    def become(self, listing: FileList, spared: Container[str] = ()) -> None:
        """The files in `spared` stay, though they are not listed."""
        os.makedirs(self.path, exist_ok=True)
        kept = {}
        for path, status in walk(self.path):
            if stat.S_ISDIR(status.st_mode):
                with contextlib.suppress(OSError):  # succeeds once it is empty
                    os.rmdir(os.path.join(self.path, path))
            elif path in listing and self._holds(path, listing[path], status):
                kept[path] = self._dated(path, listing[path])
            elif path not in spared:
                os.unlink(os.path.join(self.path, path))
        self.written = kept
        for path, entry in listing.items():
            if path not in kept:
                self.write(path, entry)

    def mend(self, listing: FileList, paths: Collection[str]) -> None:
        """Like `become`, where only these paths can differ from the listing. None is a folder that stays."""
        for path in sorted(paths, reverse=True):
            target = os.path.join(self.path, path)
            if path in listing and os.path.lexists(target) and self._holds(path, listing[path], os.lstat(target)):
                self.written[path] = self._dated(path, listing[path])
            else:
                remove(target)
                self.written.pop(path, None)
        for path in sorted(paths):
            if path in listing and path not in self.written:
                self.write(path, listing[path])

    def is_untouched(self, path: str) -> bool:
        """Since it was written here."""
        target = os.path.join(self.path, path)
        return os.path.lexists(target) and self.written[path][1] == _stamp(os.lstat(target))

    def _holds(self, path: str, entry: FileEntry, status: os.stat_result) -> bool:
        """But for its time, which `make install` gives anew to every file of every build."""
        known = self.written.get(path)
        return known is not None and known == (entry._replace(mtime=known[0].mtime), _stamp(status))

    def _dated(self, path: str, entry: FileEntry) -> tuple[FileEntry, tuple[int, ...]]:
        if self.written[path][0] == entry:
            return self.written[path]
        target = os.path.join(self.path, path)
        os.utime(target, ns=(entry.mtime, entry.mtime), follow_symlinks=False)
        return entry, _stamp(os.lstat(target))

    def write(self, path: str, entry: FileEntry, content: Iterable[bytes] | None = None) -> None:
        """RUNPATHs, virtualenvs and links that name the build path come to name this folder."""
        target = os.path.join(self.path, path)
        if stat.S_ISDIR(entry.mode):
            os.makedirs(target, exist_ok=True)
            return
        os.makedirs(os.path.dirname(target), exist_ok=True)
        remove(target)
        data = self.blobs.in_pieces(entry.blob) if content is None else content
        if entry.names_build_path:
            data = pieces.replaced(data, self.build_path, os.fsencode(self.path))
        if stat.S_ISLNK(entry.mode):
            os.symlink(b"".join(data), target)
        else:
            with open(target, "wb") as file:
                file.writelines(data)
            os.chmod(target, stat.S_IMODE(entry.mode))
            os.utime(target, ns=(entry.mtime, entry.mtime))
        if content is None:
            self.written[path] = entry, _stamp(os.lstat(target))

    def read(self, tops: list[str]) -> FileList:
        """Store `tops`, all that is below them, and what their links point to within the folder."""
        listing: FileList = {}
        waiting = list(tops)
        while waiting:
            top = os.path.normpath(waiting.pop())
            full = os.path.join(self.path, top)
            if top in listing or not os.path.lexists(full):
                continue
            found = [] if top == "." else [(top, os.lstat(full))]
            if os.path.isdir(full) and not os.path.islink(full):
                found += walk(full, "" if top == "." else top + "/")
            for path, status in found:
                if stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
                    listing[path] = self._entry(path, status)
                elif stat.S_ISLNK(status.st_mode):
                    listing[path] = self._entry(path, status)
                    link = os.path.join(self.path, path)
                    target = os.path.relpath(os.path.join(os.path.dirname(link), os.readlink(link)), self.path)
                    if target.split("/")[0] != "..":
                        waiting.append(target)
        return dict(sorted(listing.items()))

    def _entry(self, path: str, status: os.stat_result) -> FileEntry:
        if stat.S_ISDIR(status.st_mode):
            return FileEntry(stat.S_IFDIR, "", 0)
        known = self.written.get(path)
        if known and known[1] == _stamp(status):
            return known[0]
        full, own = os.path.join(self.path, path), os.fsencode(self.path)
        is_link = stat.S_ISLNK(status.st_mode)

        def content() -> Iterator[bytes]:
            return iter([os.readlink(os.fsencode(full))]) if is_link else pieces.of(full)

        def as_stored() -> Iterator[bytes]:
            return pieces.replaced(content(), own, self.build_path) if names_itself else content()

        names_itself = pieces.contain(content(), own)
        blob = self.blobs.put_pieces(as_stored, sum(map(len, as_stored())) if names_itself else status.st_size)
        return FileEntry(stat.S_IFLNK if is_link else status.st_mode, blob, status.st_mtime_ns, names_itself)
