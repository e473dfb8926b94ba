"""Which changed functions hold a hunk's code: its own, and those into which it is inlined or expanded."""

import posixpath
from functools import cache, cached_property

from abtest.coverage import ChangedCode, ChangedFunction
from abtest.exercising.code_hunks import CodeHunk
from abtest.exercising.definitions import NATIVE, Definition, Definitions
from abtest.series.git.private import Private

# A macro in an inline function in another one is followed so far. Beyond that, abtest does not claim to know.
_MOST_HOPS = 4
_COMPILED_ALONE = (".c", ".cc", ".cpp", ".cxx")


class Holders:
    """At one end of the series."""

    def __init__(self, repo: Private, tree: str, changed: ChangedCode, changed_files: set[str]) -> None:
        self._repo = repo
        self._tree = tree
        self.changed = changed
        self._changed_files = changed_files
        self._compiled_the_same = set(changed.unchanged) - {function.name for function in changed.functions}
        self._functions = {*changed.unchanged, *(function.name for function in changed.functions)}
        self._mentioning = cache(self._find_mentions)

    def holds(self, function: ChangedFunction, hunk: CodeHunk) -> bool | None:
        """None if the source does not tell."""
        source = posixpath.basename(hunk.hunk.file)
        is_of_another_file = function.source not in ("", source) and source in self.changed.sources
        if is_of_another_file and all(each.kind == "function" for each in hunk.definitions):
            return False
        if hunk.defines(function.name, function.symbol):
            return True
        answer: bool | None = False if self._is_written_out(function) else None
        if not all(each.is_named_where_used for each in hunk.definitions):
            answer = None
        latest = seen = set(hunk.names)
        for _ in range(_MOST_HOPS):
            further: set[str] = set()
            for name in latest:
                users = [each for _, each in self._mentioning(name) if name not in each.names]
                if name in function.calls and name in self._functions:
                    # Where it calls that function in several places, one of them may be inlined.
                    answer = None if sum(function.name in each.names for each in users) > 1 else answer
                    continue
                if any(function.name in each.names and each.has_symbol(function.symbol) for each in users):
                    return True
                # A function whose machine code is the same has not taken in anything that differs.
                users = [each for each in users if not (each.names and each.names <= self._compiled_the_same)]
                answer = answer if all(each.is_named_where_used for each in users) else None
                further.update(*(each.names for each in users))
            latest, seen = further - seen, seen | further
        return None if latest else answer

    def users_of(self, name: str) -> list[str]:
        """The functions that mention it."""
        return [user for _, each in self._mentioning(name) if each.kind == "function" for user in each.names]

    def may_have_moved(self, function: ChangedFunction) -> bool:
        """Its file has changed, so the line numbers in its messages may have."""
        own = self._mentioning(function.name)
        return any(path in self._changed_files and function.name in each.names for path, each in own)

    def _is_written_out(self, function: ChangedFunction) -> bool:
        """Else a macro or the compiler has made it, from who knows what."""
        return any(function.name in definition.names for _, definition in self._mentioning(function.name))

    def _find_mentions(self, name: str) -> list[tuple[str, Definition]]:
        word = name.encode()
        files = {path: file for path, file in self._files.items() if word in file.text}
        return [(path, definition) for path, file in files.items() for definition in file.mentioning(name)]

    @cached_property
    def _files(self) -> dict[str, Definitions]:
        """All native sources, but for the files of C and C++ whose objects are known to be the same."""
        sources = {function.source for function in self.changed.functions}
        return {
            path: Definitions(path, self._repo.git.blob(blob))
            for path, (mode, blob) in self._repo.entries(self._tree).items()
            if NATIVE.fullmatch(path) and mode.startswith("100")
            if not path.endswith(_COMPILED_ALONE)
            or path in self._changed_files
            or {"", posixpath.basename(path)} & sources
        }
