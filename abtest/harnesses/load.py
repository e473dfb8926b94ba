"""What a load tool reports of one kind of request."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# Seconds, each with the number of requests that took so long.
Latencies = Sequence[tuple[float, int]]

_LINE = re.compile(r"(?m)^latencies_us =(.*)")
_ENTRY = re.compile(r"(?<!\S)(\d+\.?\d*(?:[eE][-+]?\d+)?)(?::(\d{1,12}))?(?!\S)")


@dataclass(frozen=True)
class Load:
    name: str
    rate: float  # of the requests that succeeded
    unit: str
    succeeded: int  # 0 if the tool does not say
    failed: int = 0
    resolution: float = 0  # of the rate
    latencies: Latencies = ()
    latency_step: float = 0  # seconds between two latencies that the tool can tell apart


def printed_latencies(output: str) -> list[tuple[float, int]]:
    """From lines such as `latencies_us = 81 79.5 80:3`, where the last stands for three requests."""
    entries = (entry for line in _LINE.findall(output) for entry in _ENTRY.findall(line))
    return [(float(microseconds) / 1e6, int(count or 1)) for microseconds, count in entries]


def from_cumulative(points: Iterable[tuple[float, int]]) -> list[tuple[float, int]]:
    """Each is a latency, and the number of requests that took no longer."""
    latencies, so_far = [], 0
    for seconds, count in sorted(points):
        if count > so_far:
            latencies.append((seconds, count - so_far))
            so_far = count
    return latencies
