"""The outline of a diff as people send it: enough to hand it to git or patch in the right way."""

import ast
import os
import re
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

_START = re.compile(
    rb"^(diff --git |--- .*\n\+\+\+ .*\n@@ |\*\*\* .*\n--- .*\n\*{15})",
    re.MULTILINE,
)
_RANGE = re.compile(rb"@@ -\d{1,12}(?:,(\d{1,12}))? \+\d{1,12}(?:,(\d{1,12}))? @@")
_DIFFSTAT = re.compile(rb"^ (\d{1,9}) files? changed", re.MULTILINE)
_SEPARATOR = re.compile(rb"^--- ?\r?\n", re.MULTILINE)
_MOST_CONTEXT = 3


@dataclass
class FileDiff:
    """One file's part of a unified diff."""

    head: list[bytes] = field(default_factory=list)
    body: list[bytes] = field(default_factory=list)
    lacking: tuple[int, int] = (0, 0)  # old and new lines that its last hunk counts, and the text ends before


def has_diff(text: bytes) -> bool:
    return _START.search(text) is not None


def is_context(text: bytes) -> bool:
    return re.search(rb"^\*\*\* .*\n--- .*\n\*{15}", text, re.MULTILINE) is not None


def normalised(text: bytes) -> bytes:
    """Undo what mail and editors do to a file as a whole: CRLF on every line, and no final newline."""
    if re.search(rb"^(diff --git .*|\+\+\+ .*\n@@ .*|\*{15}.*)\r$", text, re.MULTILINE):
        text = text.replace(b"\r\n", b"\n")
    return text if text.endswith(b"\n") else text + b"\n"


def lines_of(text: bytes) -> list[bytes]:
    """Only a newline ends a line, as in git."""
    return re.findall(rb"[^\n]*\n|[^\n]+", text)


def sections(text: bytes) -> list[FileDiff]:
    found = [FileDiff()]
    old = new = 0
    for line in lines_of(text):
        counts = _RANGE.match(line)
        if old > 0 or new > 0 or (line.startswith(b"\\") and found[-1].body):
            old -= line[:1] not in b"+\\"
            new -= line[:1] not in b"-\\"
            found[-1].body.append(line)
        elif counts:
            old, new = int(counts[1] or 1), int(counts[2] or 1)
            found[-1].body.append(line)
        elif found[-1].body:
            found.append(FileDiff([line]))
        else:
            found[-1].head.append(line)
    found[-1].lacking = old, new
    return found


def at_the_separator(text: bytes) -> tuple[bytes, bytes]:
    """A mail's commit message, which may quote a diff, and all after it."""
    stat = _DIFFSTAT.search(text)
    candidates = list(_SEPARATOR.finditer(text, 0, stat.start()))[-1:] if stat else _SEPARATOR.finditer(text)
    for separator in candidates:
        message, rest = text[: separator.start()], text[separator.end() :]
        # Without a diffstat, `---` may also be a hunk's own line, which removes `--`.
        if has_diff(rest) and (stat or max(sections(message)[-1].lacking) <= 0):
            return (message, rest) if has_diff(message) else (b"", text)
        if not has_diff(rest):
            break
    return b"", text


def overrun(text: bytes) -> str | None:
    """The header of a hunk that goes on after the lines that it counts. git would drop those in silence."""
    for section, following in pairwise(sections(text)):
        for line in takewhile(lambda line: line[:1] in b" +-" and line[:2] != b"--", following.head):
            if line[:1] != b" " and not line.startswith(b"+++ "):
                return next(found[0] for row in section.body[::-1] if (found := _RANGE.match(row))).decode()
    return None


def with_blank_lines_at_its_end(text: bytes) -> bytes:
    """Mail and editors drop them, though they are a hunk's context."""
    old, new = sections(text)[-1].lacking
    return text + b" \n" * old if old == new and 0 < old <= _MOST_CONTEXT else text


def files_counted(text: bytes) -> int:
    """By its diffstat, or 0."""
    first = _START.search(text)
    stats = _DIFFSTAT.findall(text, 0, first.start() if first else 0)
    return int(stats[-1]) if stats else 0


def has_context(text: bytes) -> bool:
    return any(line[:1] in b" \n" for section in sections(text) for line in section.body)


def name_pairs(text: bytes) -> list[tuple[str, str]]:
    """Each file's old and new name as written, prefixes and all."""
    heads = text if is_context(text) else b"".join(line for section in sections(text) for line in section.head)
    pairs = re.findall(rb"^(?:--- (.*)\n\+\+\+ |\*\*\* (.*)\n--- (?!\d+(?:,\d+)? ----))(.*)", heads, re.MULTILINE)
    return [(_name(unified or context), _name(new)) for unified, context, new in pairs]


def _name(written: bytes) -> str:
    quoted = re.match(rb'"(?:[ !#-\[\]-~]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])*"', written)
    return os.fsdecode(ast.literal_eval("b" + quoted[0].decode()) if quoted else written.split(b"\t")[0].rstrip())


def stripped(name: str, level: int) -> str:
    return "/".join(re.split("/+", name)[level:])


def strip_level(text: bytes, paths: Container[str]) -> int:
    """How many leading folders to drop from the diff's names, as `patch -p` counts them."""
    gits = re.findall(rb'^diff --git "?(.*?)"? "?(\1|\w/.*?)"?$', text, re.MULTILINE)
    if gits and all(old[:2] in (b"a/", b"b/", b"c/", b"i/", b"w/") and old != new for old, new in gits):
        return 1
    if re.search(rb"^diff --git (.*) \1$", text, re.MULTILINE):
        return 0
    pairs = name_pairs(text)
    matches = {
        level: sum(stripped(old, level) in paths or stripped(new, level) in paths for old, new in pairs)
        for level in range(12)
    }
    best = max(matches, key=lambda level: matches[level])
    if matches[best]:
        return best
    return int(all(new.startswith("b/") or old.split("/")[0] not in ("", new.split("/")[0]) for old, new in pairs))


def with_endings_of_targets(text: bytes, level: int, read: Callable[[str], bytes]) -> bytes:
    """Give each file's lines the endings that the file has, where mail has made them all alike."""
    result = []
    for section in sections(text):
        names = [name for pair in name_pairs(b"".join(section.head))[-1:] for name in pair]
        target = next(filter(None, (read(stripped(name, level)) for name in names)), b"")
        ending = b"\r\n" if b"\r\n" in target else b"\n"
        result += section.head
        for line, following in zip(section.body, [*section.body[1:], b""], strict=False):
            as_is = not target or line[:1] in b"@\\" or following.startswith(b"\\")
            result.append(line if as_is else (line.rstrip(b"\r\n") or b" ") + ending)
    return b"".join(result)
