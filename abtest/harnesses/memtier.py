"""memtier_benchmark's tables. It reports each error in a line of its own, and exits 0 all the same."""

import re
from collections.abc import Iterator

from abtest.harnesses import commands
from abtest.harnesses.load import Load, from_cumulative

PROGRAM = "memtier_benchmark"
_RATE = re.compile(r"(?m)^(\S+)s +([\d.]+) +(?:\S+ +){2,}\S+ *$")  # a row such as Sets or Totals
_POINT = re.compile(r"(?m)^(\S+) +([\d.]+) +([\d.]+) *$")
_ERROR = re.compile(r"(?im)handle error response|^connection (?:dropped|error)|^error: response parsing")
_LATENCY_STEP = 8e-6  # seconds


def read(output: str) -> Iterator[Load]:
    rates = {name.upper(): float(rate) for name, rate in _RATE.findall(output)}
    if "TOTAL" not in rates:
        return
    answered, failed = int(re.findall(r"(\d+) ops,", output)[-1]), len(_ERROR.findall(output))
    points, latencies = _POINT.findall(output.partition("Request Latency Distribution")[2]), []
    for kind in rates.keys() - {"TOTAL"}:
        count = answered * rates[kind] / rates["TOTAL"]
        own = [(float(ms) / 1e3, round(count * float(percent) / 100)) for name, ms, percent in points if name == kind]
        latencies += from_cumulative(own)
    succeeded = max(0, answered - failed)
    rate = rates["TOTAL"] * succeeded / answered
    yield Load("requests", rate, "req/s", succeeded, failed, 0.01, sorted(latencies), _LATENCY_STEP)


def asked(before: str, after: str) -> list[str]:
    return [" ".join([before, *commands.unless_given(after, {"--requests -n --test-time": "200"})]) + after]
