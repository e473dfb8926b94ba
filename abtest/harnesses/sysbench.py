"""sysbench's statistics. Under --rate, an event's latency includes its time in the queue."""

import re
from collections.abc import Iterator

from abtest.harnesses import commands
from abtest.harnesses.load import Load

PROGRAM = "sysbench"
_BUCKET = re.compile(r"(?m)^ *([\d.]+) \|[* ]*(\d+)$")
_CLOCK_STEP = 1e-4  # seconds
# Latencies are printed to the microsecond, and each bucket is so much wider than the one before.
_LATENCY_STEP, _BUCKET_GROWTH = 1e-6, 0.018


def read(output: str) -> Iterator[Load]:
    for report in re.split(r"(?m)^(?=sysbench \d)", output):
        totals = re.search(r"total time: +([\d.]+)s\s+total number of events: +(\d+)", report)
        if totals is None:
            continue
        seconds, events = float(totals[1]), int(totals[2])
        failed = sum(map(int, re.findall(r"ignored errors: +(\d+)", report)))  # each was tried again
        latencies = [(float(milliseconds) / 1e3, int(count)) for milliseconds, count in _BUCKET.findall(report)]
        usual = max(latencies, key=lambda bucket: bucket[1], default=(0, 0))[0]
        rate, step = events / seconds, max(_LATENCY_STEP, _BUCKET_GROWTH * usual)
        yield Load("events", rate, "events/s", events, failed, rate * _CLOCK_STEP / seconds, latencies, step)


def asked(before: str, after: str) -> list[str]:
    options = commands.unless_given(after, {"--time=1 --time --events --max-time": "", "--histogram": ""})
    return [" ".join([before, *options]) + after]
