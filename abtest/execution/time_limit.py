"""A limit on the time of a whole command. When it is reached, the work stops as it does on Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from abtest.planning import quantities
from abtest.planning.plan import Plan
from abtest.planning.request import Request
from abtest.progress import Listener, TimeLimited

# It takes about this long to end the servers and containers, and to write the report.
_WINDING_UP = 4
# Of the time of a command that goes on building while it measures.
_FOR_TRIALS = 0.7


class OutOfTime(KeyboardInterrupt):
    pass


class TimeLimit:
    def __init__(self, seconds: float = math.inf) -> None:
        self._end = time.monotonic() + seconds - min(_WINDING_UP, seconds / 10)
        self.is_reached = False

    @classmethod
    def of(cls, request: Request) -> "TimeLimit":
        return cls() if request.time is None else cls(quantities.budget(request.time, "time"))

    def unless_set(self, seconds: float) -> "TimeLimit":
        """This one if it is finite, and else one that starts now."""
        return self if math.isfinite(self._end) else TimeLimit(seconds)

    def left(self) -> float:
        return self._end - time.monotonic()

    def fitted(self, plan: Plan) -> Plan:
        """With a budget that fits into what is left, since the trials' lengths and a search's stages follow from it."""
        share = _FOR_TRIALS if plan.policy.locates else 1
        return replace(plan, budget=min(plan.budget, max(1, share * self.left())))

    def announce(self, listener: Listener) -> None:
        if math.isfinite(self._end):
            listener(TimeLimited(self.left()))

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Raises OutOfTime. Only the main thread gets signals; in another, the work keeps to its budgets alone."""
        if math.isinf(self._end) or threading.current_thread() is not threading.main_thread():
            yield
            return
        before = signal.signal(signal.SIGALRM, self._stop)
        try:
            signal.setitimer(signal.ITIMER_REAL, max(self.left(), 1e-3))
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)

    def _stop(self, number: int, frame: object) -> None:
        self.is_reached = True
        raise OutOfTime
