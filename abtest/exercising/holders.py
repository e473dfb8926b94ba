"""Which changed functions hold a hunk's code: its own, and those into which it is inlined or expanded."""

import posixpath
from collections import defaultdict
from functools import cache, cached_property
from typing import NamedTuple

from abtest.coverage import ChangedCode, ChangedFunction
from abtest.exercising.code_hunks import CodeHunk
from abtest.exercising.definitions import NATIVE, Definition, Definitions, first_word
from abtest.series.git.private import Private

# A macro in an inline function in another one is followed so far, and through so many names at once. Beyond that,
# abtest does not claim to know.
_MOST_HOPS, _MOST_NAMES = 4, 1000
_COMPILED_ALONE = (".c", ".cc", ".cpp", ".cxx")


class _Users(NamedTuple):
    """The definitions that mention some name."""

    by_name: dict[str, list[Definition]]  # one for each line that does
    may_pass_it_on: set[str]  # the names of those that may have taken in its code
    can_be_followed: bool  # all of those are named wherever they are used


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
        self._users = cache(self._find_users)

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
            if len(latest) > _MOST_NAMES:
                return None
            further: set[str] = set()
            for name in latest:
                users = self._users(name)
                mentions = users.by_name.get(function.name, ())
                if name in function.calls and name in self._functions:
                    # Where it calls that function in several places, one of them may be inlined.
                    answer = None if len(mentions) > 1 else answer
                    continue
                if mentions and any(each.has_symbol(function.symbol) for each in mentions):
                    return True
                answer = answer if users.can_be_followed else None
                further |= users.may_pass_it_on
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
        paths = self._paths_by_word.get(first_word(name), ())
        return [(path, definition) for path in paths for definition in self._files[path].mentioning(name)]

    def _find_users(self, name: str) -> _Users:
        users = [each for _, each in self._mentioning(name) if name not in each.names]
        by_name = defaultdict(list)
        for user in users:
            for own_name in user.names:
                by_name[own_name].append(user)
        # A function whose machine code is the same has not taken in anything that differs.
        users = [each for each in users if not (each.names and each.names <= self._compiled_the_same)]
        return _Users(
            by_name, {name for each in users for name in each.names}, all(each.is_named_where_used for each in users)
        )

    @cached_property
    def _paths_by_word(self) -> dict[bytes, list[str]]:
        """A change to a header can lead to thousands of names, and to search all text for each would take minutes."""
        paths = defaultdict(list)
        for path, file in self._files.items():
            for word in file.words:
                paths[word].append(path)
        return paths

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
