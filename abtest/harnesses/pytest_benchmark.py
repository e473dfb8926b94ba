"""pytest-benchmark, with `--benchmark-json`."""

from collections.abc import Iterator

from abtest.harnesses import documents
from abtest.harnesses.reading import Reading


def read(output: str) -> Iterator[Reading]:
    for document in documents.each(output):
        for row in document["benchmarks"]:
            yield Reading(str(row["fullname"]), float(row["stats"]["median"]) * 1e6, "us")
