"""pgbench's summary."""

import re
from collections.abc import Iterator, Sequence

from abtest.harnesses.reading import Reading, last_digit


def read(output: str) -> Iterator[Reading]:
    rates, latencies, clients = (
        re.findall(pattern, output, re.MULTILINE)[-1:]
        for pattern in (r"^tps = (\S+)", r"^latency average = (\S+) ms", r"^number of clients: (\d+)")
    )
    for tps in rates:
        yield Reading("tps", float(tps), "tps", last_digit(tps))
    for printed in latencies:
        latency, resolution = float(printed), last_digit(printed)
        # Three decimals are steps of 7% at 0.015 ms. Unless the clients pause, as under --rate, tps has more digits.
        if rates and float(rates[0]) > 0 and "rate limit" not in output:
            derived = 1000 * int(clients[0] if clients else 1) / float(rates[0])
            if abs(derived - latency) <= max(resolution, latency / 10):
                latency, resolution = derived, derived * last_digit(rates[0]) / float(rates[0])
        yield Reading("latency", latency, "ms", resolution)


def ways_to_ask(run: str, benchmarks: Sequence[str], length: int) -> list[str]:
    """How long it runs is part of the workload."""
    return []
