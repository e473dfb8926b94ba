"""Call git with bytes in and bytes out."""

import os
import tempfile
import threading
from pathlib import Path

from abtest.errors import AbtestError


class GitFailed(AbtestError):
    pass


class Git:
    def __init__(self, folder: Path, env: dict[str, str] | None = None) -> None:
        try:
            import git
        except ImportError:  # GitPython looks for the program as it is imported
            raise AbtestError("git was not found.", "Install git 2.32 or later.") from None
        self._git = git.Git(folder)
        self._reading = threading.Lock()  # lanes share one `git cat-file`
        self._git.update_environment(LC_ALL="C", GIT_OPTIONAL_LOCKS="0", **(env or {}))

    def __call__(self, *arguments: str, stdin: bytes = b"") -> bytes:
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            status, out, err = self._git.execute(
                ["git", *arguments],
                istream=source,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        if status:
            raise GitFailed(err.strip() or f"git {arguments[0]} failed")
        return bytes(out)

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self(*arguments, stdin=stdin)).removesuffix("\n")

    def attempt(self, *arguments: str, stdin: bytes = b"") -> str | None:
        try:
            return self.text(*arguments, stdin=stdin)
        except GitFailed:
            return None

    def blob(self, name: str) -> bytes:
        try:
            with self._reading:
                return self._git.get_object_data(name)[3]
        except ValueError:
            raise AbtestError(
                f"The repository lacks the object {name}.",
                "If it is a partial clone, run `git fetch --refetch --no-filter`.",
            ) from None

    def close(self) -> None:
        self._git.clear_cache()  # ends the `git cat-file` behind blob()
