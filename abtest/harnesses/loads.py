"""The load tools by name. Each is read as a harness whose benchmarks are its rates, and its percentiles."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from abtest.harnesses import fio, memtier, oha, redis_benchmark, sysbench, wrk
from abtest.harnesses.load import Load
from abtest.harnesses.reading import DAMAGE, Reading, Unreadable
from abtest.model import PERCENTILES, Harness


class _Tool(Protocol):
    PROGRAM: str

    def read(self, output: str) -> Iterator[Load]: ...

    def asked(self, before: str, after: str) -> list[str]:
        """Shell lines for a short run with full output. The user's line is cut in two after the program's name."""


TOOLS: dict[Harness | None, _Tool] = {
    "fio": fio,
    "memtier": memtier,
    "oha": oha,
    "redis-benchmark": redis_benchmark,
    "sysbench": sysbench,
    "wrk": wrk,
}


def _mentions(tool: _Tool, run: str) -> Iterator[re.Match[str]]:
    return re.finditer(rf"(?<![\w.-])({tool.PROGRAM})(?!\S)", run)


def tool_in(run: str) -> Harness | None:
    return next((name for name, tool in TOOLS.items() if any(_mentions(tool, run))), None)


@lru_cache(maxsize=16)  # it is asked several times for each run of a round
def read(name: Harness, output: str) -> list[Load]:
    try:
        found = list(TOOLS[name].read(output.replace("\r\n", "\n").replace("\r", "\n")))
    except DAMAGE as error:
        raise Unreadable(f"printed {name} output that is damaged: {error!r}") from None
    for load in found:
        if load.failed and not load.succeeded:
            raise Unreadable(f"reported that all its {load.failed:,} requests failed")
    return found


@dataclass(frozen=True)
class AsHarness:
    name: Harness

    def read(self, output: str) -> Iterator[Reading]:
        """A percentile's number is only a stand-in, for the list of benchmarks. Trials take it from all their runs."""
        found = read(self.name, output)
        yield from (Reading(load.name, load.rate, load.unit, load.resolution, better="higher") for load in found)
        if slowest := max((seconds for load in found for seconds, _ in load.latencies), default=0):
            yield from (Reading(name, 1e3 * slowest, "ms", is_optional=True) for name in PERCENTILES)

    def ways_to_ask(self, run: str, benchmarks: Sequence[str], length: int) -> list[str]:
        """The options go right after the program's name, since some tools take all later words for a command."""
        tool = TOOLS[self.name]
        return [line for found in _mentions(tool, run) for line in tool.asked(run[: found.end()], run[found.end() :])]
