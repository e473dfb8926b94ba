"""Count how often each line of some Python files runs."""

from __future__ import annotations

import json
import os
from collections import Counter

from ..protocol import ScenarioSpec
from ..running.arms import PlacedArm
from .python_hook import StartUpHook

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


def count(arm: PlacedArm, scenario: ScenarioSpec, files: list[str]) -> dict[str, dict[str, int]]:
    """`files` are relative to the arm."""
    by_real_path = {os.path.realpath(os.path.join(arm.folder, file)): file for file in files}
    hook = StartUpHook(arm, _TRACER, files=by_real_path)
    hook.run_a_whole_process(scenario)
    counts: dict[str, Counter[str]] = {}
    for text in hook.written("counts"):
        for file, lines in json.loads(text or "{}").items():
            counts.setdefault(file, Counter()).update(lines)
    return {file: dict(lines) for file, lines in counts.items()}
