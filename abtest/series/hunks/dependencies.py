"""Guess from identifiers which hunks need which, in C-like and Python source."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from abtest.hunk_ids import HunkId, patch_of
from abtest.model import Hunk, Relations, Subset

_WORD = re.compile(r"[A-Za-z_]\w*")
_COMMENT = re.compile(r"/\*.*?(\*/|$)|//.*|^\s*\*( .*|/|$)|(^|\s)#( .*|$)")
_KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        "and as assert async await bool break case char class const continue def default define do double elif "
        "else endif enum except extern False finally float fn for from goto if ifdef ifndef import in include "
        "inline int is lambda let long mut new None not NULL or pass pub raise return self short signed sizeof "
        "static struct switch True try typedef union unsigned use void volatile while with yield _",
    )
)
# Visible from other files.
_GLOBAL = re.compile(
    r"^\s*#\s*define\s+(\w+)"
    r"|\b(?:def|class|fn|func|function|trait)\s+(\w+)"
    r"|\b(?:struct|enum|union)\s+(\w+)\s*(?:\{|$)"
    r"|^\}\s*(\w+)\s*;"
    r"|^(?:[A-Za-z_][\w:<>]*[\s*&]+|__attribute__\(\(.*?\)\)\s*)*(\w+)\s*(?:\(|\[|=[^=]|;|:\s*\w.*=)"
    r"|^\s+self\.(\w+)\s*=[^=]"
)
# Visible in the same file, or in any if that is a header: variables, fields, enum members.
_LOCAL = re.compile(
    r"^\s+(?!return\b|else\b|goto\b|case\b|raise\b|delete\b)(?:\w+[\s*&]+)+(\w+)\s*(?:\[|=[^=]|;|,)"
    r"|^\s+([A-Z][A-Z0-9_]+)\s*(?:=[^=;]*)?,?\s*$"
)
_IMPORT = re.compile(r"\s*(?:from\s+\S+\s+)?import\s+(.*)")
_INERT = re.compile(
    r"(^|/)(docs?|tests?|testsuite|regress|examples|\.github)/|\.(md|rst|adoc|sgml|po|man|[1-9])$"
    r"|(^|/)(README|CHANGE|NEWS|AUTHORS|LICENSE|COPYING|HISTORY)[^/]*$|(^|/)test_[^/]*$|_test\.\w+$"
)
# A name that many hunks define is a common word, not a link between them.
_MOST_DEFINERS = 4
_MOST_SOURCES = 2


@dataclass(frozen=True)
class _Lines:
    """The added or the removed lines of a hunk. A definition is a name and its scope: a file, or ""."""

    words: frozenset[str]
    defined: frozenset[tuple[str, str]]
    work: frozenset[str]  # its statements without their spaces, and the names that they call


def words(text: str) -> frozenset[str]:
    return frozenset(map(sys.intern, _WORD.findall(text))) - _KEYWORDS


def relations(hunks: Sequence[Hunk], required: Mapping[HunkId, Iterable[HunkId]]) -> Relations:
    inert = frozenset(hunk.id for hunk in hunks if _INERT.search(hunk.file))
    code = [hunk for hunk in hunks if hunk.id not in inert]
    added = {hunk.id: _side(hunk, "+") for hunk in code}
    removed = {hunk.id: _side(hunk, "-") for hunk in code}
    definers, droppers = _by_definition(code, added), _by_definition(code, removed)
    guessed: dict[HunkId, set[HunkId]] = defaultdict(set)
    for hunk in code:
        for scope in ("", hunk.file):
            for key in ((word, scope) for word in added[hunk.id].words):
                # A use needs the definition, unless that only replaces one in the same place.
                guessed[hunk.id] |= definers.get(key, set()) - droppers.get(key, set())
            for key in ((word, scope) for word in removed[hunk.id].words):
                # A definition can go only with its uses, or once it stands elsewhere.
                for dropper in droppers.get(key, set()) - definers.get(key, set()):
                    guessed[dropper] |= definers.get(key) or {hunk.id}
                # A changed signature and the changed calls need each other.
                if key[0] in added[hunk.id].words:
                    for changer in droppers.get(key, set()) & definers.get(key, set()):
                        guessed[changer].add(hunk.id)
                        guessed[hunk.id].add(changer)
    return Relations(
        required={unit: frozenset(needs) for unit, needs in required.items() if needs},
        # A patch built on its own day, so it needs nothing from a later one.
        guessed={
            unit: frozenset(n for n in needs if n != unit and patch_of(n) <= patch_of(unit))
            for unit, needs in guessed.items()
        },
        mentions={hunk.id: added[hunk.id].words | removed[hunk.id].words for hunk in code},
        moved_from=_moves(code, added, removed),
        inert=inert,
    )


def _moves(hunks: Sequence[Hunk], added: dict[HunkId, _Lines], removed: dict[HunkId, _Lines]) -> dict[HunkId, Subset]:
    gone = defaultdict(set)
    for hunk in hunks:
        for work in removed[hunk.id].work - added[hunk.id].work:
            gone[work].add(hunk.id)
    return {
        hunk.id: frozenset(
            source
            for work in added[hunk.id].work - removed[hunk.id].work
            if len(gone[work]) <= _MOST_SOURCES
            for source in gone[work]
        )
        for hunk in hunks
    }


def _by_definition(hunks: Sequence[Hunk], sides: dict[HunkId, _Lines]) -> dict[tuple[str, str], set[HunkId]]:
    index = defaultdict(set)
    for hunk in hunks:
        for key in sides[hunk.id].defined:
            index[key].add(hunk.id)
    return {key: units for key, units in index.items() if len(units) <= _MOST_DEFINERS}


def _side(hunk: Hunk, sign: str) -> _Lines:
    lines = [_COMMENT.sub("", line[1:300]) for line in hunk.diff.split("\n") if line.startswith(sign)]
    wide = "" if hunk.file.endswith((".h", ".hpp", ".hh")) else hunk.file
    defined = set()
    for line in lines:
        if imported := _IMPORT.fullmatch(line):
            defined |= {(name, hunk.file) for name in words(imported[1])}
        elif found := _GLOBAL.search(line):
            defined.add((found[found.lastindex or 0], wide if line.startswith("static") else ""))
        elif found := _LOCAL.search(line):
            defined.add((found[found.lastindex or 0], wide))
    if hunk.kind == "renamed" or hunk.kind == ("new" if sign == "+" else "deleted"):
        defined.add((PurePosixPath(hunk.file).stem.partition("-")[0], ""))  # for #include, import and Makefiles
    named = frozenset(key for key in defined if key[0] not in _KEYWORDS)
    statements = {"".join(line.split()) for line in lines if words(line)}
    calls = set(re.findall(r"(\w+)\s*\(", "\n".join(lines))) - _KEYWORDS
    return _Lines(words("\n".join(lines)) | {name for name, _ in named}, named, frozenset(statements | calls))
