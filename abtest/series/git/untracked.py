"""Which untracked files belong to an uncommitted change: those that `git add --all` would add, less what was built."""

import os
import re
from pathlib import Path

from abtest.series.git.origin import Origin

# More than this is no part of a change, but a folder that .gitignore has forgotten.
_MOST_FILES, _MOST_BYTES = 1000, 64 << 20
# A folder with one of these holds a build, a virtual environment, a cache, or abtest's own store.
_MARKS = ("CMakeCache.txt", "build.ninja", "CACHEDIR.TAG", "pyvenv.cfg", "abtest.sqlite")
_NO_SOURCE = re.compile(r"(^|/)(abtest\.yaml$|__pycache__/|node_modules/)|\.(patch|diff|orig|rej|swp|d|log)$|~$|/$")
_COMPILED = (b"\x7fELF", b"!<ar", b"!<th", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"BC\xc0\xde")


def sources(origin: Origin) -> list[str]:
    listed = origin.git.text("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
    folders = {str(parent) for path in listed for parent in Path(path).parents} - {"."}
    built = tuple(f"{each}/" for each in folders if any((origin.top / each / mark).exists() for mark in _MARKS))
    candidates = (path for path in listed if not (path.startswith(built) or _NO_SOURCE.search(path)))
    return [path for path in candidates if not _is_compiled(origin.top / path)]


def are_too_many(origin: Origin, paths: list[str]) -> bool:
    return len(paths) > _MOST_FILES or sum(os.lstat(origin.top / path).st_size for path in paths) > _MOST_BYTES


def _is_compiled(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in _COMPILED
