"""The harnesses by name, and a metric's number in the output of any of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import median
from typing import Protocol

from abtest.harnesses import (
    asv,
    catch2,
    criterion,
    go,
    google_benchmark,
    hyperfine,
    jmh,
    libtest,
    loads,
    pgbench,
    pyperf,
    pytest_benchmark,
    regex,
)
from abtest.harnesses.reading import DAMAGE, Reading, Unreadable, usable
from abtest.model import SHORT, Harness, Metric


class _Module(Protocol):
    def read(self, output: str) -> Iterator[Reading]: ...

    def ways_to_ask(self, run: str, benchmarks: Sequence[str], length: int) -> list[str]:
        """Shell lines for a run of these benchmarks, or of all if none is named. The likeliest to work comes first.

        Every length has the same ways, in the same order. A table by length has the entry for BRIEF last.
        """


_MODULES: dict[Harness, _Module] = {
    "asv": asv,
    "catch2": catch2,
    "criterion": criterion,
    "go": go,
    "google-benchmark": google_benchmark,
    "hyperfine": hyperfine,
    "jmh": jmh,
    "libtest": libtest,
    "pgbench": pgbench,
    "pyperf": pyperf,
    "pytest-benchmark": pytest_benchmark,
    **{name: loads.AsHarness(name) for name in loads.TOOLS if name},
}

# agent/programs has a turn driver for each of these.
WITH_TURN_DRIVERS: tuple[Harness, ...] = ("asv", "criterion", "go", "google-benchmark", "pytest-benchmark")


def ways_to_ask(harness: Harness, run: str, benchmarks: Sequence[str] = (), length: int = SHORT) -> list[str]:
    return _MODULES[harness].ways_to_ask(
        run, benchmarks, length if harness in WITH_TURN_DRIVERS else max(length, SHORT)
    )


def read(metric: Metric, stdout: str, stderr: str) -> Reading:
    if metric.format is None:
        return regex.read(metric, stdout, stderr)
    found = offered(metric.format, stdout, stderr)
    reading = found.get(metric.source or metric.name)
    if reading is None:
        raise Unreadable(f"printed nothing for {metric.name}")
    if reading.error is not None:
        raise Unreadable(f"reported an error in {metric.name}: {reading.error}")
    if not usable(reading.value):
        raise Unreadable(f"printed {reading.value} for {metric.name}, which is negative or not finite")
    if metric.exact is None:
        return reading
    return replace(reading, resolution=0 if metric.exact else reading.resolution or float(reading.value.is_integer()))


def offered(harness: Harness, stdout: str, stderr: str) -> dict[str, Reading]:
    """By source. A load tool may report its errors apart from its results."""
    if harness in loads.TOOLS:
        return _readings(harness, f"{stdout}\n{stderr}")
    return _readings(harness, stdout) or _readings(harness, stderr)


@lru_cache(maxsize=2)  # it is asked once for each metric
def _readings(harness: Harness, output: str) -> dict[str, Reading]:
    """Of a benchmark's repetitions, the median. Other benchmarks of the same name are numbered."""
    repetitions = defaultdict(list)
    namesakes: Counter[str] = Counter()
    try:
        for reading in _MODULES[harness].read(output.replace("\r\n", "\n")):
            if not all(isinstance(text, str) for text in (reading.name, reading.unit, reading.benchmark)):
                raise TypeError("a name or unit is not text")
            namesakes[reading.source] += not reading.is_repetition
            if namesakes[reading.source] > 1:
                reading = replace(reading, name=f"{reading.name} #{namesakes[reading.source]}")
            repetitions[reading.source].append(reading)
    except DAMAGE as error:
        raise Unreadable(f"printed {harness} output that is damaged: {error!r}") from None
    found = {}
    for source, readings in repetitions.items():
        failed = [reading for reading in readings if reading.error is not None]
        found[source] = failed[0] if failed else replace(readings[0], value=median(r.value for r in readings))
    return found
