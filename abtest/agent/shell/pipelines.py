"""To sh, a line succeeds if its last command does. A measured run must succeed as a whole."""

from __future__ import annotations

import re
import shutil
import signal
import subprocess
from functools import lru_cache
from shlex import quote

from ..protocol import CommandResult
from .command import is_plain

_PIPE = re.compile(r"(?<![|>])\|(?!\|)")
_STOPS_READING = re.compile(r"\|\s*(head\b|grep\s+-\w*[qm]|sed\s[^|]*\bq|sed\s[^|]*\dq|awk\s[^|]*\bexit\b)")


def strict(line: str, pipes_may_break: bool = False) -> str:
    """The same line, made to end at the first command that fails, within a pipeline too."""
    if is_plain(line):
        return line
    shell = _shell_with_pipefail() if _PIPE.search(line) and not pipes_may_break else None
    return f"exec {shell} -e -o pipefail -c {quote(line)} sh" if shell else f"set -e\n{line}"


def may_have_lost_its_reader(line: str, run: CommandResult) -> bool:
    """As `yes` does in `yes | head`, which is no failure. A client that has lost its server says the same, though."""
    if not run["status"] or run["timed_out"] or not _PIPE.search(line):
        return False
    has_complained = stops_reading(line) and re.search("(?i)broken ?pipe|EPIPE", run["stderr"])
    return bool(run["status"] == 128 + signal.SIGPIPE or has_complained)


def stops_reading(line: str) -> bool:
    """One of its pipelines has a command that is meant to end before its input does."""
    return bool(_STOPS_READING.search(line))


@lru_cache(maxsize=None)
def _shell_with_pipefail() -> str | None:
    """dash, Debian's sh, has the option only from Debian 13 on. With these options bash behaves as dash does."""
    if subprocess.run(["/bin/sh", "-c", "set -o pipefail"], capture_output=True).returncode == 0:
        return "/bin/sh"
    bash = shutil.which("bash") or shutil.which("/bin/bash")
    return bash and f"{quote(bash)} --posix +B -O xpg_echo"
