"""JMH's JSON."""

from collections.abc import Iterator, Sequence

from abtest.harnesses import commands, documents
from abtest.harnesses.reading import Reading

# One fork, and a second for the JIT compiler. With less it would be the interpreter that is measured.
_SHORT_RUN = {"-f": "1", "-wi": "4", "-w": "250ms", "-i": "1", "-r": "250ms", "-foe": "true"}


def read(output: str) -> Iterator[Reading]:
    for document in documents.each(output, "jmhVersion|benchmark"):
        for row in document:
            params = ", ".join(f"{name}={value}" for name, value in row.get("params", {}).items())
            name = f"{row['benchmark']}({params})" if params else str(row["benchmark"])
            score = row["primaryMetric"]
            yield Reading(
                f"{name} {row['mode']}", float(score["score"]), str(score["scoreUnit"]), benchmark=str(row["benchmark"])
            )


def ways_to_ask(run: str, benchmarks: Sequence[str]) -> list[str]:
    to_file = commands.unless_given(run, {"-rff": commands.FILE})
    options = [*commands.unless_given(run, {**_SHORT_RUN, "-rf": "json"}), *to_file]
    chosen = [commands.any_of(benchmarks)] if benchmarks else []
    return commands.given(run, [*chosen, *options], through_a_file=bool(to_file))
