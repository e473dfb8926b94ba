"""hyperfine's JSON."""

from collections.abc import Iterator, Sequence

from abtest.harnesses import commands, documents
from abtest.harnesses.reading import Reading


def read(output: str) -> Iterator[Reading]:
    for document in documents.each(output, "results"):
        for row in document["results"]:
            name = documents.without_arm_folder(str(row["command"]))
            failed = next(filter(lambda status: status != 0, row.get("exit_codes") or []), 0)
            yield Reading(name, float(row["mean"]), "s", error=None if failed == 0 else f"it exited with {failed}")


def ways_to_ask(run: str, benchmarks: Sequence[str]) -> list[str]:
    """It cannot be asked for one of its commands."""
    to_file = commands.unless_given(run, {"--export-json": commands.FILE})
    runs = [] if commands.has_option(run, "r", "runs", "m", "min-runs", "M", "max-runs") else ["--runs 2"]
    return commands.given(run, [*runs, *to_file], through_a_file=bool(to_file))
