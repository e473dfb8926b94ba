"""A pytest plugin. It keeps the benchmarks that abtest asks for, lets them take turns, and saves a slow start."""

from __future__ import annotations

import json
import os
import time
from importlib import import_module
from typing import Any


def pytest_load_initial_conftests(args: list[str]) -> None:
    """Of two options the last counts, so these yield to the project's own `addopts`."""
    args[:0] = os.environ["ABTEST_DEFAULT_OPTIONS"].split()


def pytest_collection_modifyitems(items: list[Any]) -> None:
    wanted = set(json.loads(os.environ["ABTEST_BENCHMARK_NAMES"]))
    items[:] = [item for item in items if not wanted or item.nodeid in wanted]


def pytest_configure() -> None:
    """`benchmark.pedantic` says itself how often it is to run, and so takes no turns."""
    turns, fixture = import_module("abtest_turns"), import_module("pytest_benchmark.fixture").BenchmarkFixture
    if not turns.are_wanted():
        return
    as_usual = fixture._raw

    def with_turns(benchmark: Any, function: Any, /, *arguments: Any, **options: Any) -> Any:
        if benchmark._timer is time.perf_counter and not benchmark._warmup:
            loop = benchmark._make_runner(function, arguments, options)
            turns.take(benchmark.fullname, lambda iterations, timer: loop(range(iterations), timer), "us", 1e6)
            benchmark._max_time = 0
        return as_usual(benchmark, function, *arguments, **options)

    fixture._raw = with_turns


def _nothing() -> dict[str, str]:
    return {}


# What `pytest.hookimpl(tryfirst=True)` would set. Describing the processor takes a second.
_nothing.__dict__["pytest_impl"] = {"tryfirst": True}
pytest_benchmark_generate_machine_info = pytest_benchmark_generate_commit_info = _nothing
