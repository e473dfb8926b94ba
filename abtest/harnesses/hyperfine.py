"""hyperfine's JSON."""

from collections.abc import Iterator, Sequence

from abtest.harnesses import commands, documents
from abtest.harnesses.reading import Reading

# hyperfine takes a shell's start off each time, and gives zero for what is then less than nothing.
_ERROR_OF_ITS_CORRECTION = 0.001  # seconds
_RUNS = "--runs -r -m --min-runs -M --max-runs"
_LENGTHS: tuple[dict[str, str], ...] = ({_RUNS: "2"}, {_RUNS: "10"}, {})


def read(output: str) -> Iterator[Reading]:
    for document in documents.each(output, "results"):
        for row in document["results"]:
            name = documents.without_arm_folder(str(row["command"]))
            failed = next(filter(lambda status: status != 0, row.get("exit_codes") or []), 0)
            if [other["command"] for other in document["results"]].count(row["command"]) > 1:
                name = " ".join([name, *(f"{key}={value}" for key, value in (row.get("parameters") or {}).items())])
            seconds, error = float(row["mean"]), None if failed == 0 else f"it exited with {failed}"
            yield Reading(name, seconds, "s", 0 if seconds else _ERROR_OF_ITS_CORRECTION, error=error)


def ways_to_ask(run: str, benchmarks: Sequence[str], length: int) -> list[str]:
    """It cannot be asked for one of its commands."""
    to_file = commands.unless_given(run, {"--export-json": commands.FILE})
    runs = commands.unless_given(run, _LENGTHS[length])
    return commands.given(run, [*runs, *to_file], through_a_file=bool(to_file))
