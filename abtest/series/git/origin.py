"""The user's repository, which abtest only reads."""

import os
import re
import shutil
import tempfile
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from abtest.errors import AbtestError
from abtest.series.git.calls import Git, GitFailed


class Commit(NamedTuple):
    id: str
    title: str
    tree: str
    is_merge: bool


class Origin:
    def __init__(self, folder: Path) -> None:
        advice = "Run abtest inside the project's git repository, or name it with --repo."
        if not folder.is_dir():
            raise AbtestError(f"{folder} is not a folder.", advice)
        try:
            common = Git(folder).text("rev-parse", "--path-format=absolute", "--git-common-dir")
        except GitFailed as error:
            raise AbtestError(f"{folder.resolve()} is not a usable git repository: {error}", advice) from None
        self.common = Path(common)
        self.top = Path(Git(folder).attempt("rev-parse", "--show-toplevel") or common)
        self.git = Git(self.top)

    def object_folders(self) -> list[Path]:
        """The submodules' too."""
        homes = [self.common / "modules", *self.common.glob("worktrees/*/modules")]
        modules = [path.parent for home in homes for path in home.glob("**/objects/info")]
        return [self.common / "objects", *modules]

    @cached_property
    def promisor(self) -> str | None:
        """Of a partial clone: the remote that has what it lacks."""
        settings = self.git.attempt("config", "--type=bool", "--get-regexp", r"^remote\..*\.promisor$") or ""
        named = re.search(r"(?m)^remote\.(.*)\.promisor true$", settings)
        return named[1] if named else self.git.attempt("config", "extensions.partialClone")

    def fetch(self, names: Sequence[str], objects: Path) -> None:
        """As git does by itself in a partial clone, but into `objects`."""
        git = Git(self.top, {"GIT_OBJECT_DIRECTORY": str(objects)})
        settings = ("-c", "fetch.negotiationAlgorithm=noop", "-c", "core.hooksPath=/dev/null")
        only_objects = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-write-commit-graph")
        options = (*only_objects, "--recurse-submodules=no", "--filter=blob:none", "--stdin")
        try:
            git(*settings, "fetch", *options, "--", self.promisor or "", stdin="\n".join([*names, ""]).encode())
        except GitFailed as error:
            raise AbtestError(
                f"This partial clone lacks files of the series, and could not get them from {self.promisor}: {error}",
                "Check that `git fetch` works.",
            ) from None

    def find(self, revision: str) -> str | None:
        return self.git.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}")

    def commit(self, revision: str) -> str:
        found = self.find(revision)
        if found is None:
            raise AbtestError(
                f"{revision!r} is not a commit in {self.top}.",
                self._shallow_advice() or "Check the name with `git log`, or fetch it.",
            )
        return found

    def commits(self, text: str) -> tuple[str, list[Commit]]:
        """A range's merge base, and the commits from there along first parents. No tree is read."""
        left, _, right = text.replace("...", "..").partition("..")
        start, end = self.commit(left or "HEAD"), self.commit(right or "HEAD")
        base = self.git.attempt("merge-base", start, end)
        if base is None:
            raise AbtestError(f"The ends of {text} have no common ancestor.", self._shallow_advice())
        listed = self.git(
            "rev-list", "--first-parent", "--reverse", "--encoding=UTF-8", "--format=%T %P%n%s%x00", f"{base}..{end}"
        )
        # Each has a line "commit ID", one with its tree and parents, and its subject: anything but a NUL.
        rows = [row.lstrip("\n").split("\n", 2) for row in listed.decode(errors="replace").split("\0")[:-1]]
        if not rows:
            raise AbtestError(f"The range {text} holds no commits.", "A range is written BASE..TIP.")
        commits = [
            Commit(header.removeprefix("commit "), subject.strip(), links.split()[0], len(links.split()) > 2)
            for header, links, subject in rows
        ]
        # A commit from before the branch merged the base would seem to undo all that the base has gained.
        is_straight = rows[0][1].split()[1:2] == [base]
        first = (
            0
            if is_straight
            else bisect_left(commits, True, key=lambda row: self.git.attempt("merge-base", base, row.id) == base)
        )
        if first:
            commits[: first + 1] = [commits[first]._replace(title=f"{first + 1} commits, up to the merge of the base")]
        return base, commits

    def uncommitted(self, objects: Path, untracked: Sequence[str] = ()) -> str:
        """The tree of the tracked files as they are now, and of these others. New objects go to `objects`."""
        with tempfile.TemporaryDirectory() as folder:
            index = Path(self.git.text("rev-parse", "--path-format=absolute", "--git-path", "index"))
            if not index.exists():
                raise AbtestError(f"{self.top} has no work tree, so no uncommitted change.", "Name a series.")
            copy = shutil.copy2(index, folder)  # with its time, by which git spots files changed since
            git = Git(self.top, {"GIT_INDEX_FILE": str(copy), "GIT_OBJECT_DIRECTORY": str(objects)})
            quiet = ("-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=")
            git(*quiet, "add", "--update")
            git(
                *quiet,
                "update-index",
                "--add",
                "-z",
                "--stdin",
                stdin=os.fsencode("".join(p + "\0" for p in untracked)),
            )
            status = git.text(*quiet, "diff-files", "--ignore-submodules=untracked")
            for path in re.findall(r"(?m)^:160000 .*?\t(.*)", status):
                raise AbtestError(f"The submodule {path} has uncommitted changes.", "Commit them inside it.")
            return git.text(*quiet, "write-tree")

    def bases_to_try(self, paths: list[str]) -> list[str]:
        """Newest first: each commit that changed one of these paths, and the one before it."""
        listed = self.git.attempt("--literal-pathspecs", "rev-list", "--all", "-n", "40", "--", *paths) or ""
        parents = self.git.attempt("rev-list", "--no-walk=unsorted", "--parents", *listed.split()) or ""
        return list(dict.fromkeys(parents.split()))

    def _shallow_advice(self) -> str:
        if self.git.text("rev-parse", "--is-shallow-repository") == "true":
            return "This is a shallow clone. Run `git fetch --unshallow`, or in GitHub Actions set `fetch-depth: 0`."
        return ""
