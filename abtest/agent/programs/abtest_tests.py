"""Offer a project's tests as workloads: `abtest_tests.py go|cargo|ctest|pytest` answers a review's question.

At first the tests come in groups, which are divided for as long as they run changed code. With `pytest repeat`, this
is the resident command that runs the chosen tests.
"""

from __future__ import annotations

import inspect
import json
import math
import os
import re
import resource
import subprocess
import sys
import time
from functools import lru_cache, partial, wraps
from importlib import import_module
from itertools import groupby
from shlex import join, quote
from typing import Any, Callable, Dict, Iterator, List

_OUT = "abtest-tests"
_LARGEST_GROUP, _PARTS = 200, 6
# A compiled test is repeated within one process until that takes about these seconds, but for this factor.
_SECONDS, _NEAR_ENOUGH, _MOST_REPEATS = 0.03, 1.5, 10_000_000
# It is timed so many times, unless that has already taken more seconds than a stall of the machine would.
_TRIES, _LONGEST_STALL = 3, 1.0
# Wall time counts only beyond this multiple of CPU time, since a busy machine stretches it so far.
_STRETCH_OF_A_BUSY_MACHINE = 5
_PYTEST = ["-q", "-o", "addopts=", "-p", "no:cacheprovider"]  # the project's options may ask for coverage, or workers

Suites = Dict[str, List[str]]  # the names of the tests, by their program or file


def _printed(command: list[str], folder: str = ".") -> str:
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8", errors="replace").stdout


def _folders() -> dict[str, str]:
    """By program: where its tests expect to be run."""
    with open(f"{_OUT}/programs", encoding="utf-8") as file:
        return {name: folder for name, _, folder in (line.rstrip("\n").partition("\t") for line in file)}


def _listed_by_each_program(options: list[str], pattern: str) -> Suites:
    return {
        name: re.findall(pattern, _printed([os.path.abspath(f"{_OUT}/{name}"), *options], folder), re.MULTILINE)
        for name, folder in _folders().items()
    }


def _in_its_folder(program: str, arguments: list[str]) -> str:
    folder = _folders()[program]
    return f"cd {quote(folder)} && " + join(["./" + os.path.relpath(f"{_OUT}/{program}", folder), *arguments])


def _go_command(program: str, tests: list[str], count: int) -> str:
    return _in_its_folder(program, [f"-test.run=^({'|'.join(tests)})$", f"-test.count={count}"])


def _cargo_command(program: str, tests: list[str], count: int) -> str:
    return f"export ABTEST_REPEATS={count}; " + _in_its_folder(program, ["-q", "--test-threads=1", "--exact", *tests])


@lru_cache(maxsize=None)
def _ctests() -> dict[str, tuple[list[str], dict[str, Any]]]:
    """By name: the command and the properties."""
    tests = {}
    for test in json.loads(_printed(["ctest", "--show-only=json-v1"], _OUT))["tests"]:
        properties = {each["name"]: each["value"] for each in test.get("properties", [])}
        if test.get("command") and not (properties.get("DISABLED") or properties.get("WILL_FAIL")):
            tests[test["name"]] = test["command"], properties
    return tests


def _ctest_command(program: str, tests: list[str], count: int) -> str:
    def word(text: str) -> str:
        """Each arm has the build at a path of its own."""
        return '"$top"'.join(part and quote(part) for part in text.split(os.getcwd())) or "''"

    command, properties = _ctests()[tests[0]]
    variables = [word(each) for each in properties.get("ENVIRONMENT", [])]
    if count > 1 and command[0].startswith(os.getcwd()):  # the project's own program, and not an interpreter
        variables += [f"ABTEST_REPEATS={count}", f'LD_PRELOAD="$top/{_OUT}/repeat_main.so $LD_PRELOAD"']
    words = [*(["env", *variables] if variables else []), *map(word, command)]
    return f"top=$PWD; cd {word(properties.get('WORKING_DIRECTORY', _OUT))} && {' '.join(words)}"


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _repeats(command: Callable[[int], str]) -> int:
    """How often a test fits into `_SECONDS`. One that fails when it is repeated is run once."""

    def seconds(count: int) -> float:
        """The least of a few tries, since a stall of the machine would pass for a long test."""
        tries: list[float] = []
        while len(tries) < _TRIES and sum(tries) < _LONGEST_STALL:
            start, cpu = time.perf_counter(), _cpu_of_children()
            if subprocess.run(command(count), shell=True, input=b"", capture_output=True).returncode:
                return math.inf
            tries.append(max(_cpu_of_children() - cpu, (time.perf_counter() - start) / _STRETCH_OF_A_BUSY_MACHINE))
        return min(tries)

    count, taken = 1, seconds(1)
    while taken < _SECONDS and count < _MOST_REPEATS:
        more = min(_MOST_REPEATS, math.ceil(count * _SECONDS / taken))
        if (taken := seconds(more)) < math.inf:
            count = more
        taken *= _NEAR_ENOUGH
    return count


def _pytest_suites() -> Suites:
    printed = _printed([sys.executable, "-m", "pytest", *_PYTEST, "--collect-only", "--continue-on-collection-errors"])
    suites: Suites = {}
    for test in re.findall(r"(?m)^\S+\.py::.*", printed):
        suites.setdefault(test.partition("::")[0], []).append(test)
    if not suites:
        sys.exit(f"pytest found no tests.\n{printed}")
    return suites


_SUITES: dict[str, Callable[[], Suites]] = {
    "go": lambda: _listed_by_each_program(["-test.list=^Test"], r"^Test\w*$"),
    "cargo": lambda: _listed_by_each_program(["--list", "--format=terse"], r"^(.*): test$"),
    "ctest": lambda: {"ctest": list(_ctests())},
    "pytest": _pytest_suites,
}
_COMMANDS = {"go": _go_command, "cargo": _cargo_command, "ctest": _ctest_command}


def _workload(harness: str, suite: str, tests: list[str], is_group: bool) -> dict[str, Any]:
    params = {"tests": "\n".join([suite, *tests])}
    if harness in _COMMANDS:  # of a group, only what it runs matters, and not whether all of it passes
        command = partial(_COMMANDS[harness], suite, tests)
        params["command"] = command(1) + " || true" if is_group else command(_repeats(command))
    name = f"{tests[0]} (a group of {len(tests)})" if is_group else tests[0]
    if harness in ("go", "cargo") and len(_folders()) > 1:
        name = f"{suite}/{name}"
    return {"name": name, "params": params, "origin": "test", "is_group": is_group}


def _divided(tests: list[str], size: int) -> Iterator[list[str]]:
    return (tests[start : start + size] for start in range(0, len(tests), size))


def _parts(tests: list[str]) -> Iterator[list[str]]:
    """The cases of one pytest function run much the same code, so they stay together until they are alone."""
    kinds = [list(cases) for _, cases in groupby(tests, lambda test: test.partition("[")[0])]
    kinds = kinds if len(kinds) > 1 else [[test] for test in tests]
    size = math.ceil(len(kinds) / _PARTS)
    return ([test for kind in kinds[start : start + size] for test in kind] for start in range(0, len(kinds), size))


def _answer(harness: str, question: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """At first even a lone test is a group, so that only those which run changed code are timed for their repeats."""
    if question["ask"] == "all":
        for suite, tests in _SUITES[harness]().items():
            for some in _divided(tests, 1 if harness == "ctest" else _LARGEST_GROUP):
                yield _workload(harness, suite, some, is_group=True)
    elif question["ask"] == "parts":
        for suite, *tests in (params["tests"].split("\n") for params in question["workloads"]):
            for some in _parts(tests):
                yield _workload(harness, suite, some, is_group=len(some) > 1)


class _Repeater:
    """A pytest plugin. For each line that it reads, it runs the tests, and answers with the time of their bodies."""

    def __init__(self, tests: list[str]) -> None:
        self.tests = set(tests)
        self.in_bodies = 0.0  # seconds
        # pytest is about to take over the standard streams.
        self.requests, self.answers = os.dup(0), os.dup(1)
        os.dup2(2, 1)

    def pytest_runtestloop(self, session: Any) -> bool:
        items = [item for item in session.items if item.nodeid in self.tests]
        while items and os.read(self.requests, 1):
            self.in_bodies = 0.0
            reports = [report for item in items for report in _reports_of(item)]
            for report in reports if len(items) == 1 else ():
                if not report.passed:
                    import_module("pytest").exit(f"{report.nodeid} did not pass: {report.longreprtext}", returncode=1)
            seconds = self.in_bodies or sum(report.duration for report in reports if report.when == "call")
            watch: Any = getattr(sys.gettrace(), "__self__", None)
            if hasattr(watch, "note_timed_part"):  # abtest_coverage.py works out the changed code's share of it
                watch.note_timed_part(seconds)
            os.write(self.answers, b"time = %.3f us\n" % (1e6 * seconds or 1))
        return True

    def pytest_runtest_call(self, item: Any) -> None:
        """The duration that pytest reports includes its own hooks, which take longer than many a test."""
        body = getattr(item, "obj", None)
        if inspect.isroutine(body) and not inspect.iscoroutinefunction(body) and not hasattr(body, "is_timed"):
            item.obj = self._timed(body)
            item.obj.is_timed = True

    def _timed(self, body: Any) -> Any:
        @wraps(body)
        def timed(*arguments: Any, **fixtures: Any) -> Any:
            start = time.perf_counter()
            try:
                return body(*arguments, **fixtures)
            finally:
                self.in_bodies += time.perf_counter() - start

        return timed


def _reports_of(test: Any) -> Any:
    """With its parent as the next to run, a test's own fixtures end, and those of its module stay."""
    tracer = sys.gettrace()
    reports = import_module("_pytest.runner").runtestprotocol(test, log=False, nextitem=test.parent)
    if sys.gettrace() != tracer:  # a RecursionError ends the tracing by which abtest sees what runs
        sys.settrace(tracer)
    return reports


def main() -> None:
    os.environ.pop("PYTEST_ADDOPTS", None)  # like the project's own options, these would change what pytest prints
    if sys.argv[2:] == ["repeat"]:
        file, *tests = os.environ["ABTEST_PARAM_TESTS"].split("\n")
        if not os.environ.get("PYTHONSAFEPATH"):
            sys.path[0] = os.getcwd()  # as `python -m pytest` has it
        sys.exit(import_module("pytest").main([*_PYTEST, file], plugins=[_Repeater(tests)]))
    for workload in _answer(sys.argv[1], json.loads(os.environ["ABTEST_PARAM_QUESTION"])):
        print(json.dumps(workload))


if __name__ == "__main__":
    main()
