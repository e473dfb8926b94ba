"""Python runs a copy of this as `sitecustomize`. It logs which of an arm's files and watched lines are run.

Beside the copy are `settings.json`, the `log`, and `shared`. That holds three numbers: a round, which the agent raises
to have everything logged anew, the seconds that were spent in functions with a watched line, and the seconds of the
timed part, where that is less than the whole run.
"""

from __future__ import annotations

import atexit
import dis
import json
import mmap
import os
import sys
import threading
from time import perf_counter
from types import CodeType, FrameType
from typing import Any

_IS_FUNCTION = 1  # CO_OPTIMIZED, which the bodies of modules and classes lack
_ROUND, _SECONDS, _TIMED = 0, 1, 2


class _Watch:
    def __init__(self, folder: str) -> None:
        with open(folder + "/settings.json", encoding="ascii") as settings:
            self.top, self.lines = json.load(settings)
        with open(folder + "/shared", "r+b") as file:
            self.shared: Any = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")
        self.log_path = folder + "/log"
        self.round = -1.0
        self.files: dict[str, str] = {}  # by the name that Python has for it; empty if it is not the arm's
        self.logged: set[str] = set()
        self.is_watched: dict[CodeType, bool] = {}
        self.depth, self.entered = 0, 0.0

    def log(self, entry: str) -> None:
        if self.round != self.shared[_ROUND]:
            self.round, self.logged = self.shared[_ROUND], set()
        if entry not in self.logged:
            self.logged.add(entry)
            descriptor = os.open(self.log_path, os.O_WRONLY | os.O_APPEND)
            os.write(descriptor, os.fsencode(entry + "\0"))
            os.close(descriptor)

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        file = self.files.get(code.co_filename)
        if file is None:
            path = os.path.realpath(code.co_filename)
            file = self.files[code.co_filename] = path[len(self.top) :] if path.startswith(self.top) else ""
        if not file:
            return None
        self.log(file)
        if file not in self.lines:
            return None
        if code not in self.is_watched:
            self.is_watched[code] = any(line in self.lines[file] for _, line in dis.findlinestarts(code))
        if not self.is_watched[code]:
            return None
        if code.co_flags & _IS_FUNCTION:
            self.depth += 1
            self.entered = perf_counter() if self.depth == 1 else self.entered
        return self.on_event

    def on_event(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        file = self.files[code.co_filename]
        if event == "line" and frame.f_lineno in self.lines[file]:
            self.log(f"{file}:{frame.f_lineno}")
        elif event == "return" and code.co_flags & _IS_FUNCTION:
            self.depth -= 1
            self.shared[_SECONDS] += 0 if self.depth else perf_counter() - self.entered
        return self.on_event

    def note_timed_part(self, seconds: float) -> None:
        self.shared[_TIMED] += seconds

    def start(self) -> None:
        self.lines = {file: frozenset(lines) for file, lines in self.lines.items()}
        set_trace = sys.settrace

        def keep_tracing(function: Any) -> None:
            """Harnesses switch tracing off while they time. A debugger or coverage.py takes our place."""
            if function not in (None, self.on_call):
                self.log("!")
            set_trace(function or self.on_call)

        def check() -> None:
            """Python drops a trace function in which an error is raised, as one for too deep a recursion is."""
            if sys.gettrace() is None:
                self.log("!")

        atexit.register(check)
        sys.settrace = keep_tracing
        threading.settrace(self.on_call)
        set_trace(self.on_call)


if __name__ == "sitecustomize":
    _Watch(os.path.dirname(__file__)).start()
