"""The report of redis-benchmark or valkey-benchmark, in full or in one of its short forms. It exits 1 on an error."""

import math
import re
from collections.abc import Iterator

from abtest.harnesses import commands
from abtest.harnesses.load import Load, from_cumulative

PROGRAM = "(?:redis|valkey)-benchmark"
_TEST = re.compile(r"(?ms)^ *====== ([^\n]*) ======$(.*?)(?=^ *======|\Z)")
_POINT = re.compile(r"(?m)<= ([\d.]+) milliseconds \(cumulative count (\d+)\)")
_SUMMARY = re.compile(r"p50 +p95 +p99 +max\n *\S+ +\S+ +(\S+) +(\S+) +(\S+)")
_QUIET = re.compile(r'(?m)^(?: *(.+): (?=[\d.]+ requests per second)|"(.+?)",")([\d.]+)')
_LATENCY_STEP, _CLOCK_STEP = 8e-6, 1e-3  # seconds


def read(output: str) -> Iterator[Load]:
    tests = _TEST.findall(output)
    for name, report in tests:
        count = int(re.findall(r"(\d+) requests completed", report)[0])
        rate = float(re.findall(r"(\S+) requests per second", report)[0])
        points = [(float(milliseconds) / 1e3, int(within)) for milliseconds, within in _POINT.findall(report)]
        for found in _SUMMARY.findall(report):
            points += [
                (float(ms) / 1e3, math.ceil(count * share)) for ms, share in zip(found, (0.5, 0.95, 0.99), strict=True)
            ]
        resolution = rate * _CLOCK_STEP / (count / rate)
        yield Load(name, rate, "req/s", count, 0, resolution, from_cumulative(points), _LATENCY_STEP)
    for quiet, as_csv, printed in [] if tests else _QUIET.findall(output):
        yield Load(quiet or as_csv, float(printed), "req/s", 0, resolution=0.01)


def asked(before: str, after: str) -> list[str]:
    return [" ".join([before, *commands.unless_given(after, {"-n": "10000"})]) + after]
