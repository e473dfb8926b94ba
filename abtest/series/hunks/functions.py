"""Name the function that a line is in.

git's hunk header names what precedes the hunk's context, which is often the function before.
"""

import re

_PYTHON = re.compile(rb"\s*(?:async\s+)?(?:def|class)\s+(\w+)")
_KEYWORD = re.compile(rb"\s*(?:\w+(?:\(\w+\))?\s+)*(?:fn|func|function|sub)\s+(?:\([^)]*\)\s*)?(\w+)")
_C_LIKE = re.compile(rb"\s*(?:[\w:<>,*&\[\]]+[\s*&]+)*([A-Za-z_~][\w:~]*)\s*\(")
_ATTRIBUTE = re.compile(rb"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)\s*")
_STATEMENT = re.compile(rb"\s*(if|else|for|foreach\w*|while|switch|return|do|case|catch|match|sizeof|typedef)\b")
_SOURCE = re.compile(r".*\.(c|h|cc|cpp|cxx|hh|hpp|hxx|m|mm|y|l|rs|go|java|kt|cs|js|ts|pl|pm|php|swift|zig|inc)", re.I)
_REACH = 5000


def enclosing(path: str, lines: list[bytes], index: int) -> str | None:
    if path.endswith((".py", ".pyx")):
        return _python(lines, index)
    return _braced(lines, index) if _SOURCE.fullmatch(path) else None


def _indent(line: bytes) -> int:
    return len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())


def _python(lines: list[bytes], index: int) -> str | None:
    names, depth = [], 1 << 30
    for line in reversed(lines[max(0, index - _REACH) : index + 1]):
        if line.strip()[:1] not in (b"", b"#", b")") and _indent(line) < depth:
            depth = _indent(line)
            if found := _PYTHON.match(line):
                names.append(found[1].decode())
            if depth == 0:
                break
    return ".".join(reversed(names)) or None


def _braced(lines: list[bytes], index: int) -> str | None:
    if macro := re.match(rb"#\s*define\s+(\w+)\(", lines[index]):
        return macro[1].decode()
    depth = _indent(lines[index]) + 1 if lines[index][:1] != b"#" else 1
    for row in range(index, max(-1, index - _REACH), -1):
        line = _ATTRIBUTE.sub(b"", lines[row][:300])
        code = line.strip()
        if lines[row].rstrip().endswith(b"\\") and (macro := re.match(rb"#\s*define\s+(\w+)\(", line)):
            return macro[1].decode()
        if not code or code.startswith((b"#", b"/*", b"*", b"//")) or _indent(line) >= depth:
            continue
        if row != index and line.startswith(b"}"):
            return None
        opens_body = b"{" in line or (not code.endswith(b";") and not line[:1].isspace())
        found = _KEYWORD.match(line) or (_C_LIKE.match(line) if opens_body and not _STATEMENT.match(line) else None)
        # Indented, a definition has a type before its name; a loop macro has not.
        if found and (not line[:1].isspace() or line[: found.start(1)].strip()):
            return found[1].decode() if row == index or not code.endswith(b"}") or line[:1].isspace() else None
        if code[:1] not in b"{})" and not code.endswith(b":"):
            depth = _indent(line)
            if depth == 0:
                return None
    return None
