"""Read a build's trace: which files of the tree went into which.

A step is one command that a build tool such as make has started, with all that the command starts in turn. A build
tool may skip any of its steps the next time. So a file rests on what its own step read, and on what the steps around
that had read before it began: a Makefile, the output of `$(shell ...)`, or all that `configure` looked at.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from typing import NamedTuple

from ..tracing.trace import Process, Trace

_BUILD_TOOLS = ("make", "gmake", "ninja", "samu", "cargo", "go")
_COMPILER = re.compile(
    r"(.*/)?((\w+(-\w+)+-)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+|gfortran|as|nasm|yasm)(-[\d.]+)?|s?ccache|rustc)"
    r"|.*/pkg/tool/\w+/(compile|asm|cgo)"
)
# Compilers list there what they have read, for the build tool. These lists change no product.
_DEPENDENCY_FILE = re.compile(r"\.(d|Po|Tpo|Plo)$|(^|/)(compiler_)?depend\.\w+$")


class Product(NamedTuple):
    inputs: frozenset[str]
    time: float  # by which it was finished
    is_compiled: bool


class _BuildStep:
    def __init__(self, around: _BuildStep | None, started: float) -> None:
        self.around = around
        self.started = started
        self.reads: dict[str, float] = {}
        self.writes: set[str] = set()

    def read_before(self, time: float) -> set[str]:
        """A file that the step writes itself, such as its log or a temporary file, is no input."""
        own = {path for path, when in self.reads.items() if when <= time} - self.writes
        return own | self.around.read_before(self.started) if self.around else own


class BuildSteps:
    """All paths are relative to the tree, but those of `compiler_files`."""

    def __init__(self, trace: Trace, tree: str) -> None:
        self.compiled: set[str] = set()  # files that a compiler has read
        self.interpreted: set[str] = set()  # files that any other program has read
        self.compiler_files: set[str] = set()  # the compilers' own programs and libraries
        self._writers: dict[str, tuple[float, Process]] = {}  # the last of each file
        self._step_of: dict[Process | None, _BuildStep] = defaultdict(lambda: _BuildStep(None, 0))
        self._compilers: set[Process | None] = set()
        inside = {path: trace.below(tree, path) for path in trace.read() | trace.written()}
        inside = {path: name for path, name in inside.items() if name and not _DEPENDENCY_FILE.search(name)}
        for process in trace.processes:
            reads = {inside[path] or "": process.reads[path] for path in process.reads.keys() & inside.keys()}
            writes = {inside[path] or "": process.writes[path] for path in process.writes.keys() & inside.keys()}
            self._add(process, reads, writes)
        libraries = {path for path in trace.read() if ".so" in os.path.basename(path)} | trace.executed
        for compiler in filter(None, self._compilers):
            self.compiler_files.update(compiler.programs, libraries.intersection(compiler.reads))

    def _add(self, process: Process, reads: dict[str, float], writes: dict[str, float]) -> None:
        step = self._step_of[process.parent]
        if _begins_a_step(process):
            step = _BuildStep(step, process.started)
        self._step_of[process] = step
        if process.parent in self._compilers or any(map(_COMPILER.fullmatch, process.programs)):
            self._compilers.add(process)
        (self.compiled if process in self._compilers else self.interpreted).update(reads)
        for path, time in reads.items():
            step.reads[path] = min(time, step.reads.get(path, time))
        for path, time in writes.items():
            step.writes.add(path)
            if time > self._writers.get(path, (0, process))[0]:
                self._writers[path] = time, process

    def product(self, path: str) -> Product | None:
        """None if no process was seen to write it, as when its whole folder was moved into place."""
        if _DEPENDENCY_FILE.search(path):
            return Product(frozenset(), 0, is_compiled=False)
        if path not in self._writers:
            return None
        writer = self._writers[path][1]
        # A build tool's own files are its records of what is up to date, and links to what its steps have made.
        inputs = () if writer.name in _BUILD_TOOLS else self._step_of[writer].read_before(writer.ended)
        return Product(frozenset(inputs), writer.ended, writer in self._compilers)

    def last_written(self, path: str) -> float:
        return self._writers[path][0] if path in self._writers else 0


def _begins_a_step(process: Process) -> bool:
    """What make captures is the text of a `$(shell ...)`, which becomes part of its rules."""
    tool = process.parent.name if process.parent else ""
    return tool in _BUILD_TOOLS and not (tool.endswith("make") and process.is_captured)
