"""Count how often each line of some Python files runs."""

from __future__ import annotations

import glob
import json
import os
from collections import Counter

from ..cache.folders import remove
from ..shell.keeper import Keeper
from ..system.processes import read

# Python runs this at start-up.
_TRACER = """\
import atexit, collections, json, os, sys, threading

_counts, _watched = collections.defaultdict(collections.Counter), {{}}

def _line(frame, event, argument):
    if event == "line":
        _counts[_watched[frame.f_code.co_filename]][frame.f_lineno] += 1
    return _line

def _call(frame, event, argument):
    name = frame.f_code.co_filename
    if name not in _watched:
        _watched[name] = {files!r}.get(os.path.realpath(name))
    return _line if _watched[name] else None

def _report():
    with open("%s/counts.%d" % ({folder!r}, os.getpid()), "w") as file:
        json.dump(_counts, file)

atexit.register(_report)
threading.settrace(_call)
sys.settrace(_call)
"""


def count(
    keeper: Keeper, line: str, timeout: float, env: dict[str, str], files: list[str]
) -> dict[str, dict[str, int]]:
    """`files` are relative to the arm."""
    folder = env["ABTEST_STATE"] + ".lines"
    remove(folder)
    os.mkdir(folder)
    os.chmod(folder, 0o777)  # a scenario may change user
    by_real_path = {os.path.realpath(os.path.join(env["PWD"], file)): file for file in files}
    with open(folder + "/sitecustomize.py", "w", encoding="utf-8") as tracer:
        tracer.write(_TRACER.format(files=by_real_path, folder=folder))
    keeper.run(line, timeout, PYTHONPATH=os.pathsep.join(filter(None, [folder, env.get("PYTHONPATH")])))
    counts: dict[str, Counter[str]] = {}
    for path in glob.glob(glob.escape(folder) + "/counts.*"):
        for file, lines in json.loads(read(path) or "{}").items():
            counts.setdefault(file, Counter()).update(lines)
    return {file: dict(lines) for file, lines in counts.items()}
