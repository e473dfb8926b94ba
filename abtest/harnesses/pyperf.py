"""pyperf's JSON."""

from collections.abc import Iterator, Sequence
from statistics import median

from abtest.harnesses import commands, documents
from abtest.harnesses.reading import Reading

_UNITS = {"second": "s", "byte": "bytes", "integer": "count"}
# Without `--copy-env`, its workers would lack the variables that lead to the arm's own code.
_SHORT_RUN = {"--processes": "1", "--values": "2", "--warmups": "1", "--min-time": "0.005", "--copy-env": ""}


def read(output: str) -> Iterator[Reading]:
    for document in documents.each(output, "benchmarks|metadata|version"):
        for row in document["benchmarks"]:
            about = {**document.get("metadata", {}), **row.get("metadata", {})}
            if values := [float(value) for run in row["runs"] for value in run.get("values", [])]:
                yield Reading(str(about["name"]), median(values), _UNITS[about.get("unit", "second")])


def ways_to_ask(run: str, benchmarks: Sequence[str]) -> list[str]:
    """It cannot be asked for a benchmark by name."""
    if commands.has_option(run, "o", "output"):
        return commands.given(run, commands.unless_given(run, _SHORT_RUN))
    return commands.given(run, [*commands.unless_given(run, _SHORT_RUN), "-o", commands.FILE], through_a_file=True)
