"""Keep every lane busy with trials of one measurement. They are used in the order in which they were asked for.

So a trial that ends sooner has no more say in when measuring stops, and all follows from the jobs' results.
"""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from abtest.execution.executor import Executor, run
from abtest.execution.jobs import Failure, TrialJob, Unmovable, WidthJob
from abtest.measuring.tally import Side, Tally
from abtest.model import Trial

# To judge all trials so far takes time too. For each so many that have been begun, one more is used between two looks.
_TRIALS_FOR_A_LOOK = 20


@dataclass(frozen=True)
class Flight:
    """A trial that has been asked for."""

    job: TrialJob
    future: Future[Trial | Failure | Unmovable]
    sides: Sequence[Side] = ()
    wanted: Sequence[Tally] = ()


class Pipeline:
    def __init__(self, executor: Executor, scenario: str, is_parallel: bool) -> None:
        self._executor = executor
        self._scenario = scenario
        self._is_parallel = is_parallel
        self._flights: deque[Flight] = deque()
        self._measurement: object = None
        self._launched = 0  # for that measurement
        self._widths_asked = 0
        self._width, self._until_asking = 1, 0

    @property
    def width(self) -> int:
        if self._is_parallel and self._until_asking <= 0:
            self._widths_asked += 1
            self._width = self._until_asking = run(self._executor, WidthJob(self._scenario, self._widths_asked)).lanes
        return self._width

    def next(self, measurement: object, launch: Callable[[int, int], Flight]) -> tuple[list[Flight], int]:
        """The trials to use now, and how many ran at once. `launch` gets a number in this call, and one in all."""
        if measurement != self._measurement:
            self.drop()
            self._measurement = measurement
        width = self.width
        # Most measurements end within two waves. Trials that were begun ahead would then be in the next one's way.
        is_wave = self._launched < 2 * width and not self._flights
        batch = min(width, 1 + self._launched // _TRIALS_FOR_A_LOOK)
        # Each lane has its next trial at hand, so that none stands idle while the oldest are awaited.
        wanted = width if is_wave or width == 1 else 2 * width + batch
        for number in range(wanted - len(self._flights)):
            self._flights.append(launch(number, self._launched))
            self._launched += 1
        used = [self._flights.popleft() for _ in range(width if is_wave else batch)]
        self._until_asking -= len(used)
        return used, width

    def drop(self) -> None:
        """What has been begun ahead is of no more use."""
        while self._flights:
            self._flights.pop().future.cancel()
        self._launched = 0
