"""Google Benchmark's JSON."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from abtest.harnesses import commands, documents
from abtest.harnesses.reading import Reading

_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
_ARM_FOLDER = re.compile(r"^(.*/r\w\w/a\d{4}|\.)/")


def read(output: str) -> Iterator[Reading]:
    for document in documents.each(output):
        program = _ARM_FOLDER.sub("", document.get("context", {}).get("executable", ""))
        for name, row in _rows(document["benchmarks"]):
            found = partial(Reading, origin=program, benchmark=name)
            if row.get("error_occurred"):
                yield found(name, 0, "ns", error=str(row.get("error_message", "")))
            elif not row.get("skipped"):
                yield found(name, float(row["real_time"]) * _NANOSECONDS[row["time_unit"]], "ns")
                for counted in ("items", "bytes"):
                    if f"{counted}_per_second" in row:
                        rate = float(row[f"{counted}_per_second"])
                        yield found(f"{name} {counted}/s", rate, f"{counted}/s")


def _rows(rows: list[Any]) -> list[tuple[str, Any]]:
    """Each repetition; or the median, where only aggregates are reported."""
    repetitions = [(str(row["name"]), row) for row in rows if row.get("run_type") != "aggregate"]
    reported = {name for name, _ in repetitions}
    medians = [(str(row["run_name"]), row) for row in rows if row.get("aggregate_name") == "median"]
    return repetitions + [(name, row) for name, row in medians if name not in reported]


def ways_to_ask(run: str, benchmarks: Sequence[str]) -> list[str]:
    """It reads its options from variables too. Those reach every program of a run, and yield to the user's own."""
    settings = "export BENCHMARK_FORMAT=json BENCHMARK_MIN_TIME=${BENCHMARK_MIN_TIME:-0.02}"
    if benchmarks and commands.has_option(run, "benchmark_filter"):
        return commands.given(run, [f"--benchmark_filter={commands.any_of(benchmarks)}"], before=settings)
    if benchmarks:
        settings += f" BENCHMARK_FILTER={commands.any_of(benchmarks)}"
    return [f"{settings}\n{run}"]
