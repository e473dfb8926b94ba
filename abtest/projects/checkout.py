"""A project's files, as `init` and `review` read them."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from abtest.projects.draft import Draft

_FOREIGN = re.compile(r"(^|/)(vendor|third[_-]?party|node_modules|external|subprojects|testdata|[._][^/]*)/")
_CODE = re.compile(r"\.(c|cc|cpp|cxx|h|hh|hpp|rs|go)$")


class Checkout:
    def __init__(
        self, paths: Sequence[str], read: Callable[[str], bytes], printed_by: Callable[[Draft], str | None]
    ) -> None:
        """`read` gives nothing for what is no file.

        `printed_by` builds a draft, and gives what its first scenario prints. None if either fails.
        """
        self._read = read
        self.printed_by = printed_by
        self.paths = set(paths)
        self._own = [path for path in paths if not _FOREIGN.search(path)]
        self._folders = {str(folder) for path in paths for folder in Path(path).parents} - {"."}

    def named(self, pattern: str) -> list[str]:
        """The project's own files whose whole name matches."""
        return [path for path in self._own if re.fullmatch(pattern, posixpath.basename(path))]

    def text(self, *paths: str) -> str:
        texts = (self._read(path).decode("utf-8-sig", errors="replace") for path in paths)
        return "\n".join(filter(None, texts)).replace("\r\n", "\n")

    def data_of(self, code: Iterable[str], folder: str = "") -> list[str]:
        """The files and folders that this code names, from the top or from `folder`."""
        named = {name.lstrip("./") for name in re.findall(r'"([\w./-]{2,100})"', self.text(*code))}
        paths = {posixpath.normpath(posixpath.join(start, name)) for name in named for start in ("", folder)}
        return sorted(path for path in paths & (self.paths | self._folders) if not _CODE.search(path))


def within(folder: str, command: str) -> str:
    return f"cd {shlex.quote(folder)} && {command}" if folder else command
