"""pyperf's JSON."""

import re
from collections.abc import Iterator, Sequence
from statistics import fmean

from abtest.harnesses import commands, documents
from abtest.harnesses.reading import Reading

_UNITS = {"second": "s", "byte": "bytes", "integer": "count"}
# pyperf takes any unambiguous start of an option's name. Each of its presets chooses the processes and the values.
_PRESETS = "--fast --rigorous --debug-single-value"
_PROCESSES, _VALUES = f"--processes -p {_PRESETS}", f"--values -n {_PRESETS}"
_SECONDS = "--min-time --debug-single-value"
_LENGTHS: tuple[dict[str, str], ...] = (
    {_PROCESSES: "1", _VALUES: "2", _SECONDS: "0.005"},
    {_PROCESSES: "1", _VALUES: "3", _SECONDS: "0.05"},
    {},
)
_COMMAND = re.compile(r"(?<=pyperf) +command\b")


def read(output: str) -> Iterator[Reading]:
    for document in documents.each(output, "benchmarks|metadata|version"):
        for row in document["benchmarks"]:
            about = {**document.get("metadata", {}), **row.get("metadata", {})}
            if values := [float(value) for run in row["runs"] for value in run.get("values", [])]:
                yield Reading(str(about["name"]), fmean(values), _UNITS[about.get("unit", "second")])


def ways_to_ask(run: str, benchmarks: Sequence[str], length: int) -> list[str]:
    """It cannot be asked for a benchmark by name."""
    written = re.findall(r"(?<!\S)--[a-z-]{3,}", run)
    spelled_out = [name for key in _LENGTHS[0] for name in key.split() if name.startswith(tuple(written))]
    to_file = commands.unless_given(run, {"-o --output --append": commands.FILE})
    # Without `--copy-env`, its workers would lack the variables that lead to the arm's own code.
    options = commands.unless_given(" ".join([run, *spelled_out]), {**_LENGTHS[length], "--copy-env": ""})
    if commands.ARGUMENTS not in run:  # all after the program's name would be the program's
        run = _COMMAND.sub(f" command {commands.ARGUMENTS}", run)
    return commands.given(run, [*options, *to_file], through_a_file=bool(to_file))
