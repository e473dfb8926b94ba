"""Scripts that were saved on Windows. To the shell a carriage return is part of a word."""

import codecs
import posixpath
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from abtest.model import Notice, Recipe, Scenario
from abtest.series.git.private import Private

_FIRST_LINE = 4096  # bytes


def for_the_shell(path: Path) -> bytes | Path:
    """One of the scenario's files: a script with plain line ends, and any other as it is."""
    with path.open("rb") as file:
        is_script = _has_crlf(path.name, file.readline(_FIRST_LINE))
    return path.read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n") if is_script else path


def notices(repo: Private, tree: str, recipe: Recipe, scenarios: Sequence[Scenario]) -> Iterator[Notice]:
    """Of committed scripts that a command names. They are the project's, and so stay as they are."""
    commands = [recipe.build, recipe.fetch]
    commands += [
        line for s in scenarios for line in (s.template, s.setup, s.ready, s.prepare, s.run, s.check, s.teardown)
    ]
    words = {posixpath.normpath(word) for word in re.findall(r"[\w./+-]+", " ".join(filter(None, commands)))}
    for path, (mode, blob) in repo.entries(tree).items():
        if path in words and (mode == "100755" or path.endswith(".sh")):
            with tempfile.TemporaryFile() as content:
                repo.git.copy_blob(blob, content)
                content.seek(0)
                first_line = content.readline(_FIRST_LINE)
            if _has_crlf(path, first_line):
                text = f"The script {path} has Windows line ends (CRLF), which the shell cannot read."
                yield Notice("crlf_script", f"{text} Commit it with LF, or give it as --scenario.")


def _has_crlf(name: str, first_line: bytes) -> bool:
    is_script = name.lower().endswith((".sh", ".bash")) or first_line.removeprefix(codecs.BOM_UTF8).startswith(b"#!")
    return is_script and (first_line.endswith(b"\r\n") or first_line.startswith(codecs.BOM_UTF8))
