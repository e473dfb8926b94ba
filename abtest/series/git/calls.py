"""Call git with bytes in and bytes out."""

import io
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from abtest.errors import AbtestError

_READER = ["git", "cat-file", "--batch"]
_PIECE = 1 << 20


class GitFailed(AbtestError):
    pass


class Git:
    def __init__(self, folder: Path, env: dict[str, str] | None = None) -> None:
        try:
            import git
        except ImportError:  # GitPython looks for the program as it is imported
            raise AbtestError("git was not found.", "Install git 2.32 or later.") from None
        self._git = git.Git(folder)
        self._reader: Any = None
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

    def lines(self, *arguments: str) -> Iterator[bytes]:
        """As they come, so that the reader works while git does."""
        process: Any = self._git.execute(["git", *arguments], as_process=True)
        yield from process.stdout
        errors = process.stderr.read()
        if process.proc.wait():
            raise GitFailed(os.fsdecode(errors).strip() or f"git {arguments[0]} failed")

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self(*arguments, stdin=stdin)).removesuffix("\n")

    def attempt(self, *arguments: str, stdin: bytes = b"") -> str | None:
        try:
            return self.text(*arguments, stdin=stdin)
        except GitFailed:
            return None

    def blob(self, name: str) -> bytes:
        content = io.BytesIO()
        self.copy_blob(name, content)
        return content.getvalue()

    def copy_blob(self, name: str, target: IO[bytes]) -> None:
        """GitPython's own reader refuses the names of a SHA-256 repository."""
        with self._reading:
            if self._reader is None:
                self._reader = self._git.execute(_READER, istream=subprocess.PIPE, as_process=True)
            self._reader.stdin.write(f"{name}\n".encode())
            self._reader.stdin.flush()
            header = self._reader.stdout.readline().split()
            left = int(header[2]) if len(header) == 3 else -1
            while left > 0 and (piece := self._reader.stdout.read(min(left, _PIECE))):
                left -= target.write(piece)
            if left or not self._reader.stdout.read(1):
                self.close()
                raise AbtestError(f"The repository lacks the object {name}.", "`git fsck` says what is damaged.")

    def close(self) -> None:
        self._reader = None  # GitPython then ends the process
