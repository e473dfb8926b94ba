"""The line with which a client answers abtest after each turn."""

import os
from typing import Iterable

_WANTS_LATENCIES = "ABTEST_LATENCIES" in os.environ


def answer(summary: str, latencies: Iterable[float]) -> None:
    """`latencies` are in seconds. A carriage return parts the lines within one answer."""
    if _WANTS_LATENCIES:
        summary += "\rlatencies_us = " + " ".join(f"{1e6 * seconds:.1f}" for seconds in latencies)
    print(summary, flush=True)
