"""Read the output of benchmark harnesses. Each reader yields a name, a value and its unit."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from statistics import median
from typing import Any

from abtest.model import Harness, Metric

_Readings = Iterator[tuple[str, Any, str]]
_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


class Unreadable(Exception):
    pass


@lru_cache(maxsize=2)  # it is asked once for each metric
def read(harness: Harness, output: str) -> dict[Metric, float]:
    """Of a benchmark's repetitions, the median."""
    found = defaultdict(list)
    try:
        for name, value, unit in _READERS[harness](output.replace("\r\n", "\n")):
            is_rate = unit == "tps" or unit.endswith(("/s", "/sec"))
            found[Metric(name, unit, "higher" if is_rate else "lower", format=harness)].append(float(value))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise Unreadable(f"printed {harness} output that is damaged: {error!r}") from None
    return {metric: median(values) for metric, values in found.items()}


def _benchmarks(output: str) -> list[Any]:
    """Other lines may come before and after the JSON."""
    start = re.search(r'^\{\s*"(context|machine_info|benchmarks)"', output, re.MULTILINE)
    return list(json.JSONDecoder().raw_decode(output, start.start())[0]["benchmarks"]) if start else []


def _google(output: str) -> _Readings:
    for row in _benchmarks(output):
        if row.get("run_type") != "aggregate" and not row.get("error_occurred") and not row.get("skipped"):
            yield str(row["name"]), float(row["real_time"]) * _NANOSECONDS[row["time_unit"]], "ns"
            for counted in ("items", "bytes"):
                if f"{counted}_per_second" in row:
                    yield f"{row['name']} {counted}/s", row[f"{counted}_per_second"], f"{counted}/s"


def _pytest(output: str) -> _Readings:
    for row in _benchmarks(output):
        yield str(row["fullname"]), float(row["stats"]["median"]) * 1e6, "us"


def _go(output: str) -> _Readings:
    """Two packages may each have a benchmark of one name; the later ones get their package's too."""
    package, owners = "", dict[str, str]()
    for words in map(str.split, output.splitlines()):
        if words[:1] == ["pkg:"]:
            package = words[-1]
        elif len(words) >= 4 and words[0].startswith("Benchmark") and words[1].isdigit():
            name = words[0] if owners.setdefault(words[0], package) == package else f"{package}.{words[0]}"
            yield from ((f"{name} {unit}", value, unit) for value, unit in zip(words[2::2], words[3::2], strict=True))


def _pgbench(output: str) -> _Readings:
    yield from (("tps", value, "tps") for value in re.findall(r"^tps = (\S+)", output, re.MULTILINE)[-1:])
    yield from (("latency", value, "ms") for value in re.findall(r"^latency average = (\S+) ms", output, re.MULTILINE))


_READERS: dict[Harness, Callable[[str], _Readings]] = {
    "google-benchmark": _google,
    "pytest-benchmark": _pytest,
    "go": _go,
    "pgbench": _pgbench,
}
