"""Google Benchmark's JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from abtest.harnesses import commands, documents
from abtest.harnesses.reading import DAMAGE, Reading

_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
_OWN_FIELDS = {"real_time", "cpu_time", "items_per_second", "bytes_per_second"}  # other fractions are counters
_SECONDS = ("0.02", "0.2", "", "0.002")
_OWN_PROGRAM = re.compile(r"([\w.+-]+/[\w./+-]+)( +[\w./+=:,@-]+)*")
_APART = "export BENCHMARK_FORMAT=console BENCHMARK_OUT=/dev/fd/9"
_ARM_FOLDER = re.compile(r"^(.*/r\w\w/a\d{4}|\.)/")


def read(output: str) -> Iterator[Reading]:
    for document in documents.each(output):
        program = _ARM_FOLDER.sub("", document.get("context", {}).get("executable", ""))
        for name, row in _rows(document["benchmarks"]):
            found = partial(Reading, origin=program, benchmark=name, is_repetition=bool(row.get("repetition_index")))
            if row.get("error_occurred"):
                yield found(name, 0, "ns", error=str(row.get("error_message", "")))
            elif not row.get("skipped"):
                yield found(name, float(row["real_time"]) * _NANOSECONDS[row["time_unit"]], "ns")
                for counted in ("items", "bytes"):
                    if f"{counted}_per_second" in row:
                        rate = float(row[f"{counted}_per_second"])
                        yield found(f"{name} {counted}/s", rate, f"{counted}/s")
                for counter in sorted(row.keys() - _OWN_FIELDS):
                    if isinstance(row[counter], float):
                        yield found(f"{name} {counter}", row[counter], counter, is_optional=True)


def _rows(rows: list[Any]) -> list[tuple[str, Any]]:
    """Each repetition; or the median, where only aggregates are reported."""
    repetitions = [(str(row["name"]), row) for row in rows if row.get("run_type") != "aggregate"]
    reported = {name for name, _ in repetitions}
    medians = [(str(row["run_name"]), row) for row in rows if row.get("aggregate_name") == "median"]
    return repetitions + [(name, row) for name, row in medians if name not in reported]


def without_waits(output: str, asleep: float) -> str:
    """Take the wait for a core off each real time. The process had one thread, and slept so many seconds in all.

    So no benchmark took longer than its CPU time and all that sleep. Output that is damaged stays as it is.
    """
    try:
        found = list(documents.each(output))
        for row in (row for document in found for row in document["benchmarks"]):
            if row.get("run_type") == "iteration" and row.get("iterations") and "/manual_time" not in row["name"]:
                most_asleep = 1e9 * asleep / row["iterations"] / _NANOSECONDS[row["time_unit"]]
                row["real_time"] = min(row["real_time"], row["cpu_time"] + most_asleep)
    except DAMAGE:
        return output
    return "\n".join(map(json.dumps, found)) or output


def ways_to_ask(run: str, benchmarks: Sequence[str], length: int) -> list[str]:
    """It reads its options from variables too. Those reach every program of a run, and yield to the user's own."""
    settings = ['[ -z "${BENCHMARK_MIN_TIME-}" ] || unset ABTEST_TURNS; export BENCHMARK_FORMAT=json']
    if _SECONDS[length] and "benchmark_min_time" not in run.lower():
        settings.append(f"BENCHMARK_MIN_TIME=${{BENCHMARK_MIN_TIME:-{_SECONDS[length]}}}")
    arguments = []
    if benchmarks and commands.has_option(run, "benchmark_filter"):
        arguments = [f"--benchmark_filter={commands.any_of(benchmarks)}"]
    elif benchmarks:
        settings.append(f"BENCHMARK_FILTER={commands.any_of(benchmarks)}")
    ways = []
    for line in commands.given(run, arguments) if arguments else [run]:
        # What a benchmark prints would land in the middle of the JSON. A pipe takes the results of several programs.
        apart = f"({_APART}\n{line}\n) 9>&1 >&2 | cat"
        if program := _OWN_PROGRAM.fullmatch(run.strip()):
            # A binary takes the place of the shell, so that the kernel's account of the run is its own.
            directly = f"{_APART}; exec {program[0]} {' '.join(arguments)} 9>&1 >&2"
            apart = f"read -r magic <{program[1]} || :; case $magic in ?ELF*) {directly} ;; esac\n{apart}"
        ways += [f"{' '.join(settings)}\n{each}" for each in (apart, line)]
    return ways
