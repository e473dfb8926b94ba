"""One short run of a project's asv benchmarks, with asv's own runner. It prints what asv's result files hold.

As under asv, each benchmark has a process of its own, and each `setup_cache` runs once, in another.
"""

from __future__ import annotations

import argparse
import ast
import contextlib
import hashlib
import json
import math
import os
import pickle
import re
import sys
import time
import traceback
from functools import partial
from importlib import import_module
from itertools import product
from statistics import median
from types import SimpleNamespace
from typing import Any, Callable

# By --length. A benchmark's own attributes come before these, and asv's defaults after them.
_ATTRIBUTES = (
    SimpleNamespace(repeat=(1, 20, 0.02), min_run_count=1, sample_time=0.004, warmup_time=0.004),
    SimpleNamespace(repeat=(5, 20, 0.2), sample_time=0.01, warmup_time=0.05),
    SimpleNamespace(),
    SimpleNamespace(repeat=1, min_run_count=1, sample_time=0.001, warmup_time=0),
)
_QUICK = {"number": 1, "repeat": 1, "warmup_time": 0, "min_run_count": 1}  # what `asv run --quick` sets


class _Failed(Exception):
    pass


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--config", default="asv.conf.json")
    parser.add_argument("-b", "--bench", action="append", default=[])
    parser.add_argument("-a", "--attribute", action="append", default=[])
    parser.add_argument("-q", "--quick", action="store_true")
    parser.add_argument("--only", action="append", default=[])
    parser.add_argument("--length", type=int, default=0)
    options, _ = parser.parse_known_args()
    folder = _benchmark_folder(options.config)
    import_module("asv_runner._aux").update_sys_path(folder)
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # benchmarks may print
    results = {}
    for benchmark in import_module("asv_runner.discovery").disc_benchmarks(folder):
        if row := _row(benchmark, options):
            results[benchmark.name] = row
    print(
        json.dumps({"result_columns": ["result", "params", "unit", "error"], "results": results}),
        file=output,
        flush=True,
    )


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
    benchmark._attr_sources[:] = [_given(options), *benchmark._attr_sources, _ATTRIBUTES[options.length]]
    for index in wanted:
        try:
            folder = _folder_with_cache(benchmark)
            values[index] = _in_a_process(folder, partial(_value, benchmark, index, names[index]))
        except _Failed as failure:
            values[index], error = None, str(failure)
    return [values, benchmark.params, benchmark.unit.replace("seconds", "s"), error]


def _given(options: argparse.Namespace) -> SimpleNamespace:
    attributes: dict[str, Any] = dict(_QUICK) if options.quick else {}
    for name, _, value in (setting.partition("=") for setting in options.attribute):
        with contextlib.suppress(ValueError, SyntaxError):  # those that bear on a run's length are numbers
            attributes[name] = ast.literal_eval(value)
    return SimpleNamespace(**attributes)


def _folder_with_cache(benchmark: Any) -> str:
    """Benchmarks may write where they run, and find there what their `setup_cache` has left. It lasts for a trial."""
    name = hashlib.sha256(ascii(benchmark.setup_cache_key).encode()).hexdigest()[:16]
    folder = os.path.join(os.environ["ABTEST_STATE"], "asv-" + name)
    os.makedirs(folder, exist_ok=True)
    if benchmark.setup_cache_key is not None and not os.path.exists(folder + "/cache.pickle"):
        _in_a_process(folder, partial(_make_cache, benchmark))
    return folder


def _make_cache(benchmark: Any) -> float:
    pickled = pickle.dumps(benchmark.do_setup_cache())
    with open("cache.pickle", "wb") as file:
        file.write(pickled)
    return 0


def _value(benchmark: Any, index: int, name: str) -> float:
    benchmark.set_param_idx(index)
    if benchmark.setup_cache_key is not None:
        if not os.path.exists("cache.pickle"):  # `setup_cache` has skipped itself
            return math.nan
        with open("cache.pickle", "rb") as file:
            cache = pickle.load(file)
        if cache is not None:
            getattr(benchmark, "set_cache", benchmark.insert_param)(cache)  # the second before asv_runner 0.3
    is_skipped = benchmark.do_setup()
    if import_module("abtest_turns").are_wanted():
        benchmark.run = partial(_with_turns, benchmark, name, benchmark.run)
    try:
        result = None if is_skipped else benchmark.do_run()
    finally:
        benchmark.do_teardown()
    if result is None:
        return math.nan
    return float(median(result["samples"]) if isinstance(result, dict) else result)


def _with_turns(benchmark: Any, name: str, as_usual: Callable[..., Any], *params: Any) -> Any:
    """Only a plain timing takes turns, and only if it leaves its warm-up and its number of calls to asv."""
    is_plain = type(benchmark).__name__ == "TimeBenchmark" and benchmark.timer is time.perf_counter
    if is_plain and not (benchmark.number or benchmark.warmup_time):
        import_module("abtest_turns").take(name, partial(_timed, benchmark, params), "s", 1)
        benchmark.timer = time.perf_counter
    return as_usual(*params)


def _timed(benchmark: Any, params: tuple[Any, ...], iterations: int, timer: Callable[[], float]) -> float:
    """Later releases of asv_runner set a benchmark up anew for every call."""
    is_isolated = benchmark._setups and hasattr(benchmark, "_get_interleaved_timer")
    benchmark.timer = timer
    loop = (benchmark._get_interleaved_timer if is_isolated else benchmark._get_timer)(*params)
    return float(loop.timeit(iterations))


def _in_a_process(folder: str, work: Callable[[], float]) -> float:
    reading, writing = os.pipe()
    sys.stdout.flush()
    child = os.fork()
    if not child:
        try:
            os.chdir(folder)
            os.write(writing, json.dumps(_outcome(work)).encode())
            sys.stdout.flush()
        finally:
            os._exit(0)
    os.close(writing)
    _, status = os.waitpid(child, 0)
    os.set_blocking(reading, False)  # a process that the benchmark has left may hold the other end
    with open(reading, "rb", buffering=0) as pipe:
        outcome = json.loads(pipe.read() or json.dumps(f"its process ended with the wait status {status}"))
    if isinstance(outcome, str):
        raise _Failed(outcome)
    return float(outcome)


def _outcome(work: Callable[[], float]) -> float | str:
    try:
        return work()
    except NotImplementedError:  # the way in which a benchmark skips itself
        return math.nan
    except Exception as failure:
        traceback.print_exc()
        return repr(failure)[:1000]


if __name__ == "__main__":
    main()
