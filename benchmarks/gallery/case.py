"""One program of the gallery."""

import re
from dataclasses import dataclass
from pathlib import Path

from abtest.explanation import Explanation
from benchmarks.common import commit

_CARGO = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
# By the source file's name: the other files, the build, and the run.
_PROJECTS = {
    "main.c": ({}, "cc -O3 -fno-toplevel-reorder main.c -o app", "./app"),
    "main.cpp": ({}, "c++ -O2 main.cpp -o app", "./app"),
    "src/main.rs": ({"Cargo.toml": _CARGO}, "cargo build --release --offline", "target/release/app"),
    "app.py": ({}, None, "python3 app.py"),
}


@dataclass(frozen=True)
class Case:
    cause: str
    function: str  # a regex for that of the top row: a call's cost falls on both of its sides
    file: str
    source: str
    old: str
    new: str

    def is_explained_by(self, found: Explanation) -> bool:
        return found.cause == self.cause and bool(re.fullmatch(self.function, found.functions[0].name))

    def commit(self, repo: Path) -> dict[str, str | None]:
        """The program and then its change. Returns abtest's options for it."""
        others, build, run = _PROJECTS[self.file]
        commit(repo, "Base", {self.file: self.source, **others})
        commit(repo, "Change", {self.file: self.source.replace(self.old, self.new)})
        return {"build": build, "run": run}
