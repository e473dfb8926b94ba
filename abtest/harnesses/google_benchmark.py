"""Google Benchmark, with `--benchmark_format=json`."""

import re
from collections.abc import Iterator
from typing import Any

from abtest.harnesses import documents
from abtest.harnesses.reading import Reading

_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
_ARM_FOLDER = re.compile(r"^(.*/run/a\d{4}|\.)/")


def read(output: str) -> Iterator[Reading]:
    for document in documents.each(output):
        program = _ARM_FOLDER.sub("", document.get("context", {}).get("executable", ""))
        for name, row in _rows(document["benchmarks"]):
            if row.get("error_occurred"):
                yield Reading(name, 0, "ns", origin=program, error=str(row.get("error_message", "")))
            elif not row.get("skipped"):
                yield Reading(name, float(row["real_time"]) * _NANOSECONDS[row["time_unit"]], "ns", origin=program)
                for counted in ("items", "bytes"):
                    if f"{counted}_per_second" in row:
                        rate = float(row[f"{counted}_per_second"])
                        yield Reading(f"{name} {counted}/s", rate, f"{counted}/s", origin=program)


def _rows(rows: list[Any]) -> list[tuple[str, Any]]:
    """Each repetition; or the median, where only aggregates are reported."""
    repetitions = [(str(row["name"]), row) for row in rows if row.get("run_type") != "aggregate"]
    reported = {name for name, _ in repetitions}
    medians = [(str(row["run_name"]), row) for row in rows if row.get("aggregate_name") == "median"]
    return repetitions + [(name, row) for name, row in medians if name not in reported]
