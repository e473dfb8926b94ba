"""Compilers and make note the files that they read or look for, which is many times cheaper than being stopped at each.

The library of programs/abtest_notes.c appends each path to a file that is named after the process: a letter for
reading or probing, the path, and a zero byte. It then makes the call with a mark, for which the filter lets it pass.
"""

from __future__ import annotations

import json
import os
import subprocess
from functools import lru_cache

from ..system.processes import read
from .calls import MARK_OF_A_NOTED_CALL

VARIABLE = "ABTEST_NOTES"  # it names the folder, for the tracer
NOT_INHERITED = "ABTEST_NOTES_NOT_INHERITED"  # with this variable, the library takes itself out of the environment
_SOURCE = os.path.abspath(os.path.join(__file__, "../../programs/abtest_notes.c"))


@lru_cache(maxsize=None)
def library_for(folder: str, search_path: str) -> str | None:
    """One that writes to this folder. None if `cc` cannot make a library that it can itself load."""
    os.makedirs(folder, exist_ok=True)
    library, env = folder + ".so", {"PATH": search_path, "TMPDIR": os.path.dirname(folder)}
    values = {"NOTES": folder, "MARK": MARK_OF_A_NOTED_CALL, "NOT_INHERITED": NOT_INHERITED}
    settings = [f"-D{name}={json.dumps(value, ensure_ascii=False)}" for name, value in values.items()]
    options = ["-shared", "-fPIC", "-O1", "-nostdlib", "-fno-builtin", "-fno-stack-protector", *settings]
    script = 'cc "$@" -o "$0" && LD_PRELOAD=$0 cc -E -x c /dev/null'
    done = subprocess.run(["/bin/sh", "-c", script, library, *options, _SOURCE], env=env, capture_output=True)
    has_written = [take(folder, int(pid)) for pid in os.listdir(folder)]
    return library if has_written and not (done.returncode or done.stderr) else None


def take(folder: str, pid: int) -> tuple[set[str], set[str]]:
    """What a process has read, and what it has only looked for. Its file is removed."""
    path = os.path.join(folder, str(pid))
    notes = set(read(path).split("\0"))
    if os.path.exists(path):
        os.remove(path)
    return {note[1:] for note in notes if note[:1] == "r"}, {note[1:] for note in notes if note[:1] == "p"}
