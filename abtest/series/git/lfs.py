"""Git LFS keeps only a pointer in a tree. Builds and runs must get the content, and never the pointer."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from abtest.errors import AbtestError
from abtest.model import Notice
from abtest.series.git.private import Private, TreeEntry

_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:.*\n)*?oid sha256:([0-9a-f]{64})\r?\n")
_CHANGE = re.compile(r"(?m)^:\d+ \d+ (\w+) (\w+) \w+\t(.*)")  # a row of `git diff-tree`
_LONGEST_POINTER = 1024
_IN_MEMORY = 8 << 20
ADVICE = "`git lfs fetch --all` brings them."


class Contents:
    """The files of a repository's trees, as a checkout would have them."""

    def __init__(self, repo: Private) -> None:
        self.repo = repo
        self.pointers: dict[str, str | None] = {}  # by blob: the SHA-256 that it points to
        self.names: dict[str, str | None] = {}  # by SHA-256: the name of its content, if that is here
        self.stored: dict[str, Path] = {}  # by such a name
        self.absent: dict[str, str] = {}  # by path: a SHA-256 whose content is not here

    def files(self, tree: str) -> dict[str, TreeEntry]:
        """A file whose content was never fetched is left out, so that whatever needs it fails."""
        files = self.repo.files(tree)
        if not self._uses_lfs(files):
            return files
        for path, sha256 in self._pointers_among(files).items():
            name = self._content(sha256)
            if name:
                files[path] = files[path][0], name
            else:
                del files[path]
                if self.absent.setdefault(path, sha256) != sha256:
                    raise _changed(path)
        return files

    def refuse_unfetched_changes(self, trees: Sequence[str]) -> None:
        """A file may be left out only if it is left out of every arm alike."""
        if not any(self._uses_lfs(self.repo.files(tree)) for tree in (trees[0], trees[-1])):
            return
        self.repo.complete_changes(list(pairwise(trees)))
        pairs = "".join(f"{before} {after}\n" for before, after in pairwise(trees))
        changes = _CHANGE.findall(self.repo.git.text("diff-tree", "--stdin", "-r", stdin=pairs.encode()))
        paths = {blob: path for before, after, path in changes for blob in (before, after)}
        for blob, sha256 in self._pointers_among({blob: ("", blob) for blob in paths}).items():
            if not self._content(sha256):
                raise _changed(paths[blob])

    def _uses_lfs(self, files: dict[str, TreeEntry]) -> bool:
        rules = [blob for path, (_, blob) in files.items() if path.rpartition("/")[2] == ".gitattributes"]
        return any(b"filter=lfs" in self.repo.git.blob(blob) for blob in rules)

    def refuse_pointers(self, tree: str) -> None:
        """Among files that were taken from the disk."""
        for path in self._pointers_among(self.repo.files(tree)):
            raise AbtestError(f"{path} is a pointer of Git LFS, not the file itself.", "`git lfs pull` replaces it.")

    def blobs(self, names: Sequence[str]) -> Iterator[tuple[str, IO[bytes]]]:
        for name in names:
            with self.stored[name].open("rb") if name in self.stored else SpooledTemporaryFile(_IN_MEMORY) as content:
                if name not in self.stored:
                    self.repo.git.copy_blob(name, content)
                    content.seek(0)
                yield name, content

    def notices(self, trees: list[str]) -> list[Notice]:
        for tree in trees:
            self.files(tree)
        if not self.absent:
            return []
        shown = ", ".join(sorted(self.absent)[:3]) + f" and {len(self.absent) - 3} more" * (len(self.absent) > 3)
        return [Notice("lfs_absent", f"Files that Git LFS has not fetched were left out: {shown}. {ADVICE}")]

    def _pointers_among(self, files: dict[str, TreeEntry]) -> dict[str, str]:
        unseen = "".join(f"{blob}\n" for _, blob in files.values() if blob not in self.pointers)
        for row in self.repo.git.text("cat-file", "--batch-check", stdin=unseen.encode()).splitlines():
            blob, size = row.split()[0], row.split()[-1]
            small = size.isdigit() and int(size) < _LONGEST_POINTER
            found = _POINTER.match(self.repo.git.blob(blob)) if small else None
            self.pointers[blob] = found[1].decode() if found else None
        return {path: sha256 for path, (_, blob) in files.items() if (sha256 := self.pointers[blob])}

    def _content(self, sha256: str) -> str | None:
        if sha256 not in self.names:
            self.names[sha256] = None
            for path in self._places(sha256):
                if path.is_file() and _sha256(path) == sha256:
                    name = self.names[sha256] = self.repo.git.text("hash-object", "--no-filters", str(path))
                    self.stored[name] = path
        return self.names[sha256]

    def _places(self, sha256: str) -> list[Path]:
        origin = self.repo.origin
        stores = [folder.parent / "lfs" for folder in origin.object_folders()]
        if moved := origin.git.attempt("config", "lfs.storage"):
            stores.append(origin.common / moved)
        return [store / "objects" / sha256[:2] / sha256[2:4] / sha256 for store in stores]


def _changed(path: str) -> AbtestError:
    return AbtestError(f"The series changes {path}, whose contents Git LFS has not fetched.", ADVICE)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
