"""Offer a project's tests as workloads: `abtest_tests.py go|cargo|ctest|pytest` answers a review's question.

At first the tests come in groups, which are divided for as long as they run changed code. With `pytest repeat`, this
is the resident command that runs the chosen tests.
"""

from __future__ import annotations

import json
import math
import os
import re
import subprocess
import sys
import time
from functools import lru_cache
from importlib import import_module
from shlex import join, quote
from typing import Any, Callable, Dict, Iterator, List

_OUT = "abtest-tests"
_LARGEST_GROUP, _PARTS = 200, 6
# A Go test is repeated within one process until it takes about these seconds.
_SECONDS, _MOST_REPEATS, _REPEATS_TO_TIME = 0.02, 2000, 10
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


def _go_command(program: str, tests: list[str]) -> str:
    def command(count: int) -> str:
        return _in_its_folder(program, [f"-test.run=^({'|'.join(tests)})$", f"-test.count={count}"])

    def seconds(count: int) -> float:
        start = time.perf_counter()
        has_failed = subprocess.run(command(count), shell=True, capture_output=True).returncode
        return math.inf if has_failed else time.perf_counter() - start

    if len(tests) > 1 or (once := seconds(1)) > _SECONDS:
        return command(1)
    each = max((seconds(1 + _REPEATS_TO_TIME) - once) / _REPEATS_TO_TIME, _SECONDS / _MOST_REPEATS)
    return command(max(1, int(_SECONDS / each)))


def _cargo_command(program: str, tests: list[str]) -> str:
    return _in_its_folder(program, ["--quiet", "--test-threads=1", "--exact", *tests])


@lru_cache(maxsize=None)
def _ctest_commands() -> dict[str, str]:
    """By test. Each arm has the build at a path of its own."""

    def word(text: str) -> str:
        return '"$top"'.join(part and quote(part) for part in text.split(os.getcwd())) or "''"

    commands = {}
    for test in json.loads(_printed(["ctest", "--show-only=json-v1"], _OUT))["tests"]:
        properties = {each["name"]: each["value"] for each in test.get("properties", [])}
        if test.get("command") and not (properties.get("DISABLED") or properties.get("WILL_FAIL")):
            variables = properties.get("ENVIRONMENT", [])
            words = map(word, [*(["env", *variables] if variables else []), *test["command"]])
            commands[test["name"]] = f"cd {word(properties.get('WORKING_DIRECTORY', _OUT))} && {' '.join(words)}"
    return commands


def _ctest_command(program: str, tests: list[str]) -> str:
    """Each is a program of its own, so they come in no groups."""
    return "top=$PWD; " + _ctest_commands()[tests[0]]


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
    "ctest": lambda: {"ctest": list(_ctest_commands())},
    "pytest": _pytest_suites,
}
_COMMANDS = {"go": _go_command, "cargo": _cargo_command, "ctest": _ctest_command}


def _workloads(harness: str, suite: str, tests: list[str], size: int) -> Iterator[dict[str, Any]]:
    for start in range(0, len(tests), size):
        some = tests[start : start + size]
        params = {"tests": "\n".join([suite, *some])}
        if harness in _COMMANDS:  # of a group, only what it runs matters, and not whether all of it passes
            params["command"] = _COMMANDS[harness](suite, some) + (" || true" if len(some) > 1 else "")
        name = some[0] if len(some) == 1 else f"{some[0]} and {len(some) - 1} more tests"
        if harness in ("go", "cargo") and len(_folders()) > 1:
            name = f"{suite}/{name}"
        yield {"name": name, "params": params, "origin": "test", "is_group": len(some) > 1}


def _answer(harness: str, question: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if question["ask"] == "all":
        for suite, tests in _SUITES[harness]().items():
            yield from _workloads(harness, suite, tests, 1 if harness == "ctest" else _LARGEST_GROUP)
    elif question["ask"] == "parts":
        for suite, *tests in (params["tests"].split("\n") for params in question["workloads"]):
            yield from _workloads(harness, suite, tests, math.ceil(len(tests) / _PARTS))


class _Repeater:
    """A pytest plugin. For each line that it reads, it runs the tests, and answers with the time of their bodies."""

    def __init__(self, tests: list[str]) -> None:
        self.tests = set(tests)
        # pytest is about to take over the standard streams.
        self.requests, self.answers = os.dup(0), os.dup(1)
        os.dup2(2, 1)

    def pytest_runtestloop(self, session: Any) -> bool:
        items = [item for item in session.items if item.nodeid in self.tests]
        while items and os.read(self.requests, 1):
            reports = [report for item in items for report in _reports_of(item)]
            for report in reports if len(items) == 1 else ():
                if not report.passed:
                    import_module("pytest").exit(f"{report.nodeid} did not pass: {report.longreprtext}", returncode=1)
            seconds = sum(report.duration for report in reports if report.when == "call")
            os.write(self.answers, b"time = %.3f us\n" % (1e6 * seconds or 1))
        return True


def _reports_of(test: Any) -> Any:
    """With its parent as the next to run, a test's own fixtures end, and those of its module stay."""
    tracer = sys.gettrace()
    reports = import_module("_pytest.runner").runtestprotocol(test, log=False, nextitem=test.parent)
    if sys.gettrace() != tracer:  # a RecursionError ends the tracing by which abtest sees what runs
        sys.settrace(tracer)
    return reports


def main() -> None:
    if sys.argv[2:] == ["repeat"]:
        file, *tests = os.environ["ABTEST_PARAM_TESTS"].split("\n")
        if not os.environ.get("PYTHONSAFEPATH"):
            sys.path[0] = os.getcwd()  # as `python -m pytest` has it
        sys.exit(import_module("pytest").main([*_PYTEST, file], plugins=[_Repeater(tests)]))
    for workload in _answer(sys.argv[1], json.loads(os.environ["ABTEST_PARAM_QUESTION"])):
        print(json.dumps(workload))


if __name__ == "__main__":
    main()
