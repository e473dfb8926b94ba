"""The watch's own clone of the remote. Its work tree is at the shared base, and so has that base's config."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from abtest.errors import AbtestError
from abtest.report.columns import clipped
from abtest.series.git.calls import Git, GitFailed
from abtest.watching.entries import Entry

_WATCHED, _BRANCH = "refs/watched/", "refs/branch"
# What a rebase changes in a diff: the names of blobs, and the numbers of lines.
_OF_THE_BASE = re.compile(rb"(?m)^(index .*|@@ [-+\d, ]+@@)")


def address_of(name: str, repo: Path) -> str:
    """A remote of the user's repository; else the name is itself a folder or an address."""
    git = Git(repo)
    configured = git.attempt("remote", "get-url", "--", name)
    folder = Path(git.attempt("rev-parse", "--show-toplevel") or repo, configured) if configured else Path(name)
    if folder.exists():
        return str(folder.resolve())
    if not (configured or ":" in name):
        raise AbtestError(
            f"There is no remote {name!r} in {repo.resolve()}.",
            "Give --remote a remote's name, a folder or an address.",
        )
    return configured or name


def full_pattern(glob: str) -> str:
    if not re.fullmatch(r"[^\s*?\[:^~\\]*\*?[^\s*?\[:^~\\]*", glob) or not glob:
        raise AbtestError(
            f"--refs {glob!r} is no pattern that git can fetch.", "It may have one *, as in 'refs/pull/*/head'."
        )
    return glob if glob.startswith("refs/") else f"refs/heads/{glob}"


class Clone:
    def __init__(self, folder: Path, address: str) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self._address = address
        self._git = Git(folder, {"GIT_TERMINAL_PROMPT": "0"})
        for lock in folder.glob(".git/**/*.lock"):  # left by a kill
            lock.unlink()
        self._git("init", "--quiet", "--template=")

    def fetch(self, patterns: Sequence[str], branch: str | None) -> dict[str, str]:
        """The commit of each ref that matches. With no `branch`, the remote's HEAD is the main one."""
        own = [pattern.replace("refs/", _WATCHED, 1) for pattern in patterns]
        specs = [f"+{theirs}:{ours}" for theirs, ours in zip(patterns, own, strict=True)]
        settings = ("-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false", "-c", "core.hooksPath=/dev/null")
        try:
            options = ("--quiet", "--prune", "--no-tags", "--no-recurse-submodules")
            self._git(*settings, "fetch", *options, "--", self._address, *specs, f"+{branch or 'HEAD'}:{_BRANCH}")
        except GitFailed as error:
            advice = "Check that `git fetch` works, and name the main branch with --branch."
            raise AbtestError(f"The remote could not be fetched: {error}", advice) from None
        rows = map(
            str.split, self._git.text("for-each-ref", "--format=%(refname) %(objectname)", _WATCHED).splitlines()
        )
        wanted = re.compile("|".join(re.escape(pattern).replace(r"\*", ".*") for pattern in own))
        return {ref.replace(_WATCHED, "refs/", 1): commit for ref, commit in rows if wanted.fullmatch(ref)}

    @property
    def tip(self) -> str:
        """Of the main branch."""
        return self._git.text("rev-parse", _BRANCH)

    def check_out(self, commit: str) -> None:
        self._git("-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--force", "--detach", commit)

    def is_before(self, commit: str, other: str) -> bool:
        return self._git.attempt("merge-base", "--is-ancestor", commit, other) is not None

    def before_the_tip(self, count: int) -> str:
        return self._git.text("rev-list", "--first-parent", f"--max-count={count + 1}", _BRANCH).split()[-1]

    def entry(self, ref: str, commit: str) -> Entry | None:
        """None if the ref has nothing that the main branch lacks."""
        base, end = self._git.attempt("merge-base", _BRANCH, commit), commit
        if base is None or not (diff := self._git("diff-tree", "-r", "-p", "--binary", base, commit)):
            return None
        parents = self._git.text("rev-parse", f"{commit}^@").split()
        # PostgreSQL's robot merges each series into its base. The series' own commits are behind the second parent.
        if len(parents) == 2 and parents[0] == base and not self._git("diff-tree", "-r", parents[1], commit):
            end = parents[1] if self.is_before(base, parents[1]) else end
        title = self._git("log", "-1", "--format=%s", "--encoding=UTF-8", commit).decode(errors="replace").strip()
        fingerprint = hashlib.sha256(_OF_THE_BASE.sub(b"", diff)).hexdigest()[:32]
        return Entry(ref, commit, f"{base}..{end}", fingerprint, clipped(title, 200))
