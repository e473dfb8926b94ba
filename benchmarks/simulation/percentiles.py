"""Do the intervals of percentiles cover the truth? A server's requests are simulated, on a machine that stalls.

The truth is the ratio of the percentiles of all requests in very many trials, with the stalls in them.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from abtest.model import PERCENTILES, Trial
from abtest.stats import latency
from abtest.stats.alpha import ALPHA
from abtest.stats.comparison import Comparison
from abtest.stats.cost_model import MOST_TRIALS
from abtest.stats.stopping import Goal

_RUNS, _THRESHOLD = 10, 5  # of each arm in a trial; percent
_SLOW_SHARE, _SLOW_FACTOR = 0.02, 4  # of the base's requests


@dataclass(frozen=True)
class Row:
    text: str
    metric: str
    level: float = 1  # the series multiplies all latencies by this,
    tail: float = 1  # and those of the slow requests by this
    stalls: float = 0.02  # the chance that a run meets one


ROWS = [
    Row("p99, no effect", "p99"),
    Row("p99, no effect; a stall in every fifth run", "p99", stalls=0.2),
    Row("p99, all requests +10%", "p99", level=1.1),
    Row("p99, the slow requests three times slower", "p99", tail=3),
    Row("p99, the same; a stall in every fifth run", "p99", tail=3, stalls=0.2),
    Row("p50, all requests +10%", "p50", level=1.1),
    Row("p99.9, no effect", "p99.9"),
    Row("p99.9, the slow requests three times slower", "p99.9", tail=3),
]


def _requests(row: Row, rng: np.random.Generator) -> np.ndarray:
    """Of one trial, in milliseconds: a row for each arm. A stall delays the eight requests that are under way."""
    shape = 2, _RUNS, max(100, latency.wanted(PERCENTILES[row.metric].percentile) // _RUNS)
    factors = np.array([[1, 1], [row.level, row.tail]])[:, :, None, None]
    times = rng.lognormal(0, 0.25, shape) * factors[:, 0]
    times *= np.where(rng.random(shape) < _SLOW_SHARE, _SLOW_FACTOR * factors[:, 1], 1)
    drift, layout = rng.lognormal(0, 0.1), rng.lognormal(0, 0.01, (2, 1, 1))
    times *= drift * layout * rng.lognormal(0, 0.05, (2, _RUNS, 1))
    times[:, :, :8] += (rng.random((2, _RUNS, 1)) < row.stalls) * rng.lognormal(np.log(20), 1, (2, _RUNS, 1))
    return times.reshape(2, -1)


def _percentiles(row: Row, requests: np.ndarray) -> np.ndarray:
    return np.percentile(requests, PERCENTILES[row.metric].percentile, axis=1, method="inverted_cdf")


@cache
def truth(row: Row) -> float:
    rng = np.random.default_rng(0)
    before, after = _percentiles(
        row, np.hstack([_requests(row, rng) for _ in range(300 if row.metric == "p99.9" else 2000)])
    )
    return 100 * (after / before - 1) if (row.level, row.tail) != (1, 1) else 0


def covers(row: Row, seed: int) -> bool:
    """The interval at which measuring stops."""
    rng, comparison, goal = np.random.default_rng(seed + 1), Comparison(PERCENTILES[row.metric]), Goal(_THRESHOLD)
    while True:
        requests = _requests(row, rng)
        values = {row.metric: _percentiles(row, requests)[:, None].tolist(), "wall": [[1.0], [1.0]]}
        comparison.add(Trial("", 0, ("", ""), (None, None), values, 1, 0, requests=(requests.shape[1],) * 2), (0, 1))
        effect = comparison.effect(ALPHA, _THRESHOLD)
        if (goal.decided(effect) and goal.settled(effect)) or len(comparison) == MOST_TRIALS:
            return effect.low <= truth(row) <= effect.high
