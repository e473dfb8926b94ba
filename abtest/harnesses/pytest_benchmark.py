"""pytest-benchmark's JSON."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence

from abtest.harnesses import commands, documents
from abtest.harnesses.reading import Reading

_LENGTHS: tuple[dict[str, str], ...] = (
    {"--benchmark-max-time": "0.02", "--benchmark-min-rounds": "3"},
    {"--benchmark-max-time": "0.2"},
    {},
    {"--benchmark-max-time": "0.002", "--benchmark-min-rounds": "1"},
)
# Many projects have `--benchmark-disable` in their `addopts`, for their ordinary tests.
_ALWAYS = {"--benchmark-only": "", "--benchmark-enable": ""}


def read(output: str) -> Iterator[Reading]:
    for document in documents.each(output):
        for row in document["benchmarks"]:
            name = str(row["fullname"])
            yield Reading(name, float(row["stats"]["mean"]) * 1e6, "us", benchmark=name)


def ways_to_ask(run: str, benchmarks: Sequence[str], length: int) -> list[str]:
    """With the plugin in agent/programs, since pytest itself cannot keep tests by their whole names."""
    if not re.search(r"pytest|\$@", run):
        return []
    to_file = commands.unless_given(run, {"--benchmark-json": commands.FILE})
    options, shortening = [*commands.unless_given(run, _ALWAYS), *to_file], commands.unless_given(run, _LENGTHS[length])
    settings = 'export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$ABTEST_PROGRAMS"'
    settings += f" ABTEST_BENCHMARK_NAMES={shlex.quote(json.dumps(list(benchmarks)))}"
    settings += f" ABTEST_DEFAULT_OPTIONS={shlex.quote(' '.join(shortening))}"
    return [
        *commands.given(run, [*options, "-p abtest_pytest"], settings, through_a_file=bool(to_file)),
        *commands.given(run, [*options, *shortening], through_a_file=bool(to_file)),
    ]
