"""To sh, a pipeline succeeds if its last command does. A measured run must succeed as a whole."""

from __future__ import annotations

import re
import shutil
import signal
import subprocess
from functools import lru_cache
from shlex import quote

from ..protocol import CommandResult

_PIPE = re.compile(r"(?<![|>])\|(?!\|)")


def strict(line: str) -> str:
    """The same line, made to fail if any command of a pipeline does."""
    shell = _shell_with_pipefail() if _PIPE.search(line) else None
    return f"exec {shell} -o pipefail -c {quote(line)} sh" if shell else line


def only_lost_its_reader(run: CommandResult) -> bool:
    """As `yes` does in `yes | head`, which is no failure."""
    if not run["status"] or run["timed_out"]:
        return False
    return bool(run["status"] == 128 + signal.SIGPIPE or re.search("(?i)broken ?pipe|EPIPE", run["stderr"]))


@lru_cache(maxsize=None)
def _shell_with_pipefail() -> str | None:
    """dash, Debian's sh, has the option only from Debian 13 on. With these options bash behaves as dash does."""
    if subprocess.run(["/bin/sh", "-c", "set -o pipefail"], capture_output=True).returncode == 0:
        return "/bin/sh"
    bash = shutil.which("bash") or shutil.which("/bin/bash")
    return bash and f"{quote(bash)} --posix +B -O xpg_echo"
