"""A repository of abtest's own, which borrows the user's objects and ignores the user's settings."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from abtest.errors import AbtestError
from abtest.series.git.calls import Git, GitFailed
from abtest.series.git.origin import Origin

TreeEntry = tuple[str, str]  # git's mode and object id
SUBMODULE = "160000"


class Private:
    def __init__(self, folder: Path, origin: Origin) -> None:
        self.folder = folder
        self.origin = origin
        self.objects = folder / "objects"
        self._complete: set[str] = set()  # trees
        self._listed = lru_cache(maxsize=2)(self._list)  # a plan asks about its two ends again and again
        folder.mkdir(parents=True, exist_ok=True)
        self.git = Git(
            folder,
            {
                "GIT_DIR": str(folder),
                "GIT_COMMON_DIR": str(folder),
                "GIT_INDEX_FILE": str(folder / "index"),
                "GIT_OBJECT_DIRECTORY": str(self.objects),
                "GIT_CONFIG_GLOBAL": os.devnull,
                "GIT_CONFIG_NOSYSTEM": "1",
                "GIT_CONFIG_COUNT": "0",
                "GIT_CONFIG_PARAMETERS": "",
                "GIT_DIFF_OPTS": "",
            },
        )
        hashing = origin.git.text("rev-parse", "--show-object-format")
        for lock in ("index.lock", "config.lock", "HEAD.lock"):  # left by a kill
            (folder / lock).unlink(missing_ok=True)
        self.git("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}")
        (folder / "info").mkdir(exist_ok=True)
        (folder / "info/attributes").write_text("* !diff !merge !filter !eol !working-tree-encoding -text -ident\n")
        borrowed = b"".join(os.fsencode(path) + b"\n" for path in origin.object_folders())
        (self.objects / "info/alternates").write_bytes(borrowed)

    def borrow_from(self, other: Path) -> None:
        """Another such repository, until this one is opened again."""
        with (self.objects / "info/alternates").open("ab") as file:
            file.write(os.fsencode(other / "objects") + b"\n")

    def tree_of(self, commit: str) -> str:
        """A partial clone may lack the tree itself."""
        return self.git.blob(commit + "^{commit}").split()[1].decode()

    def complete(self, *trees: str) -> None:
        """Fetch what a partial clone lacks of these."""
        for tree in set(trees) - self._complete if self.origin.promisor else ():
            if self.git.attempt("cat-file", "-e", tree) is None:
                self.origin.fetch([tree], self.objects)
            for _ in ("trees", "blobs"):
                listed = self.git.text("rev-list", "--objects", "--missing=print", "--quiet", tree)
                if missing := [row[1:] for row in listed.split()]:
                    self.origin.fetch(missing, self.objects)
            self._complete.add(tree)

    def complete_changes(self, changes: Sequence[tuple[str, str]]) -> None:
        """Like `complete`, but only for the files that differ within each pair of trees."""
        if self.origin.promisor:
            trees = {tree for change in changes for tree in change}
            self._fetch_missing(trees)
            only_trees = ("--objects", "--filter=blob:none", "--missing=print", "--quiet", "--stdin")
            below = self.git.text("rev-list", *only_trees, stdin="\n".join(trees).encode())
            self._fetch_missing({row[1:] for row in below.split()})
            pairs = "".join(f"{before} {after}\n" for before, after in changes)
            rows = self.git.text("diff-tree", "--stdin", "-r", stdin=pairs.encode()).split("\n")
            fields = [row[1:].split() for row in rows if row.startswith(":")]
            entries = [entry for row in fields for entry in zip(row[:2], row[2:4], strict=True)]
            self._fetch_missing({blob for mode, blob in entries if mode not in (SUBMODULE, "000000")})

    def _fetch_missing(self, names: set[str]) -> None:
        rows = self.git.text("cat-file", "--batch-check", stdin="".join(f"{name}\n" for name in names).encode())
        if missing := [row.split()[0] for row in rows.splitlines() if row.endswith(" missing")]:
            self.origin.fetch(missing, self.objects)

    def entries(self, tree: str) -> dict[str, TreeEntry]:
        return dict(self._listed(tree))

    def _list(self, tree: str) -> dict[str, TreeEntry]:
        self.complete(tree)
        rows = (row.partition("\t") for row in self.git.text("ls-tree", "-r", "-z", tree).split("\0")[:-1])
        return {path: (about.split()[0], about.split()[2]) for about, _, path in rows}

    def files(self, tree: str) -> dict[str, TreeEntry]:
        """Like `entries`, with each submodule's files in its place."""
        files = {}
        entries = self.entries(tree)
        links = tuple(path.lower() + "/" for path, (mode, _) in entries.items() if mode == "120000")
        for path, (mode, name) in entries.items():
            if path.lower().startswith(links) or any(
                part.lower() in ("", ".", "..", ".git") for part in path.split("/")
            ):
                raise AbtestError(f"The tree holds the path {path!r}, which would leave the workspace.")
            if mode != SUBMODULE:
                files[path] = mode, name
            elif self.git.attempt("cat-file", "-e", name) is not None:
                files.update({f"{path}/{inner}": entry for inner, entry in self.files(name).items()})
            elif (self.origin.top / path / ".git").exists():  # one that was never checked out stays empty
                raise AbtestError(
                    f"The submodule {path} lacks the commit {name[:12]}.",
                    "Run `git submodule absorbgitdirs`, and `git fetch` inside it.",
                )
        return files

    def absent_submodules(self, tree: str) -> list[str]:
        """Those that were never checked out, each with a slash at its end."""
        submodules = [(path, name) for path, (mode, name) in self.entries(tree).items() if mode == SUBMODULE]
        return [path + "/" for path, name in submodules if self.git.attempt("cat-file", "-e", name) is None]

    def unseen_submodules(self, before: str, after: str) -> list[str]:
        """Those that differ between two trees, and stay empty in one since they were never checked out."""
        first, second = (
            {(path, name) for path, (mode, name) in self.entries(tree).items() if mode == SUBMODULE}
            for tree in (before, after)
        )
        return sorted({path for path, name in first ^ second if self.git.attempt("cat-file", "-e", name) is None})

    def store(self, contents: Iterable[bytes | Path]) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            paths = []
            for number, content in enumerate(contents):
                paths.append(Path(folder, str(number)))
                if isinstance(content, Path):
                    paths[-1].symlink_to(content.resolve(strict=True))
                else:
                    paths[-1].write_bytes(content)
            listed = b"".join(os.fsencode(path) + b"\n" for path in paths)
            return self.git.text("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listed).split()

    def edited(self, tree: str | None, changes: Mapping[str, TreeEntry | None]) -> str:
        """`tree` with these paths set, or removed where the entry is None."""
        self.git("read-tree", tree or "--empty")
        nothing = ("0", "0" * len(tree or ""))
        removals_first = sorted(changes.items(), key=lambda change: change[1] is not None)
        rows = "".join("{} {}\t{}\0".format(*entry or nothing, path) for path, entry in removals_first)
        self.git("update-index", "--replace", "-z", "--index-info", stdin=os.fsencode(rows))
        return self.git.text("write-tree")

    def patched(self, tree: str, text: bytes, *options: str) -> str:
        self.complete(tree)
        self.git("read-tree", tree)
        if text:
            self.git("apply", "--cached", "--whitespace=nowarn", *options, stdin=text)
        return self.git.text("write-tree")

    def snapshot(self, files: Mapping[str, Path], content: Callable[[Path], bytes | Path] = Path) -> str:
        """A tree of files from the disk. `content` may give a file other bytes."""
        try:
            blobs = self.store(map(content, files.values()))
            modes = ["100755" if path.stat().st_mode & 0o111 else "100644" for path in files.values()]
            return self.edited(None, dict(zip(files, zip(modes, blobs, strict=True), strict=True)))
        except (OSError, GitFailed) as error:
            raise AbtestError(f"The scenario's files could not be read: {error}") from None

    def commit(self, tree: str, *parents: str) -> str:
        who = ("-c", "user.name=abtest", "-c", "user.email=abtest@example.invalid")
        return self.git.text(*who, "commit-tree", "-m", "merged", *(f"-p{parent}" for parent in parents), tree)

    def diff(self, before: str, after: str) -> bytes:
        self.complete(before, after)
        return self.git("diff-tree", "-r", "-M", "-p", "--binary", "--full-index", before, after)

    def close(self) -> None:
        self.git.close()
