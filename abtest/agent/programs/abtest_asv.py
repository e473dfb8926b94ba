"""One short run of a project's asv benchmarks, with asv's own runner. It prints what asv's result files hold."""

from __future__ import annotations

import argparse
import contextlib
import json
import math
import os
import re
import sys
import tempfile
import traceback
from importlib import import_module
from itertools import product
from statistics import median
from types import SimpleNamespace
from typing import Any

_SHORT_RUN = SimpleNamespace(repeat=(1, 20, 0.02), min_run_count=1, sample_time=0.004, warmup_time=0.004)


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--config", default="asv.conf.json")
    parser.add_argument("-b", "--bench", action="append", default=[])
    parser.add_argument("--only", action="append", default=[])
    options, _ = parser.parse_known_args()
    folder = _benchmark_folder(options.config)
    import_module("asv_runner._aux").update_sys_path(folder)
    results = {}
    with contextlib.redirect_stdout(sys.stderr), tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # as asv does: benchmarks may write where they are
        for benchmark in import_module("asv_runner.discovery").disc_benchmarks(folder):
            if row := _row(benchmark, options):
                results[benchmark.name] = row
    print(json.dumps({"result_columns": ["result", "params", "unit", "error"], "results": results}))


def _benchmark_folder(config: str) -> str:
    with open(config, encoding="utf-8-sig") as file:  # it is JSON with comments
        named = re.search(r'(?m)^[^/\n]*"benchmark_dir"\s*:\s*"([^"]*)"', file.read())
    return os.path.abspath(os.path.join(os.path.dirname(config), named[1] if named else "benchmarks"))


def _row(benchmark: Any, options: argparse.Namespace) -> list[Any] | None:
    """None if none of its sets of parameters is wanted."""
    names = [f"{benchmark.name}({', '.join(each)})" if each else benchmark.name for each in product(*benchmark.params)]
    wanted = [
        index
        for index, name in enumerate(names)
        if name in (options.only or [name]) and any(re.search(pattern, name) for pattern in options.bench or [""])
    ]
    if not wanted:
        return None
    values: list[float | None] = [math.nan] * len(names)
    error = ""
    benchmark._attr_sources.insert(0, _SHORT_RUN)  # as `asv run --attribute` does
    for index in wanted:
        try:
            values[index] = _value(benchmark, index)
        except NotImplementedError:  # the way in which a benchmark skips itself
            pass
        except Exception as failure:
            traceback.print_exc()
            values[index], error = None, repr(failure)
    return [values, benchmark.params, benchmark.unit.replace("seconds", "s"), error]


def _value(benchmark: Any, index: int) -> float:
    benchmark.set_param_idx(index)
    cache = benchmark.do_setup_cache()
    if cache is not None:
        getattr(benchmark, "set_cache", benchmark.insert_param)(cache)  # the second before asv_runner 0.3
    is_skipped = benchmark.do_setup()
    try:
        result = None if is_skipped else benchmark.do_run()
    finally:
        benchmark.do_teardown()
    if result is None:
        return math.nan
    return float(median(result["samples"]) if isinstance(result, dict) else result)


if __name__ == "__main__":
    main()
