"""Percentiles of latency. All requests of one arm in one trial go into one histogram, which gives one number."""

import math
from collections.abc import Iterable

from hdrh.histogram import HdrHistogram

# A trial counts once so many requests lie beyond its percentile, and goes on until so many do if it has the time.
_FEWEST_BEYOND, _WANTED_BEYOND = 10, 30
_DIGITS = 3
PRECISION = 10.0**-_DIGITS
_LONGEST = 3600 * 10**9  # nanoseconds


def fewest(rank: float) -> int:
    """Requests."""
    return round(100 * _FEWEST_BEYOND / (100 - rank))


def wanted(rank: float) -> int:
    return round(100 * _WANTED_BEYOND / (100 - rank))


class Histogram:
    def __init__(self, encoded: Iterable[str] = ()) -> None:
        """The sum of these."""
        self._nanoseconds = HdrHistogram(1, _LONGEST, _DIGITS)
        for each in encoded:
            self._nanoseconds.decode_and_add(each)

    def add(self, latencies: Iterable[tuple[float, int]]) -> None:
        """Seconds, each with its number of requests."""
        for seconds, count in latencies:
            if count > 0:
                self._nanoseconds.record_value(max(1, math.ceil(min(_LONGEST, 1e9 * seconds))), count)

    def __len__(self) -> int:
        return int(self._nanoseconds.get_total_count())

    def at(self, rank: float) -> float:
        """Seconds."""
        return float(self._nanoseconds.get_value_at_percentile(rank)) / 1e9

    def at_each(self, ranks: list[float]) -> list[float]:
        found = self._nanoseconds.get_percentile_to_value_dict(ranks)
        return [found[rank] / 1e9 for rank in ranks]

    def encoded(self) -> str:
        return str(self._nanoseconds.encode().decode())
