"""A pytest plugin. It keeps the benchmarks that abtest asks for, and saves pytest-benchmark a slow start."""

from __future__ import annotations

import json
import os
from typing import Any


def pytest_load_initial_conftests(args: list[str]) -> None:
    """Of two options the last counts, so these yield to the project's own `addopts`."""
    args[:0] = os.environ["ABTEST_DEFAULT_OPTIONS"].split()


def pytest_collection_modifyitems(items: list[Any]) -> None:
    wanted = set(json.loads(os.environ["ABTEST_BENCHMARK_NAMES"]))
    items[:] = [item for item in items if not wanted or item.nodeid in wanted]


def _nothing() -> dict[str, str]:
    return {}


# What `pytest.hookimpl(tryfirst=True)` would set. Describing the processor takes a second.
_nothing.__dict__["pytest_impl"] = {"tryfirst": True}
pytest_benchmark_generate_machine_info = pytest_benchmark_generate_commit_info = _nothing
