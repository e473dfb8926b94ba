"""Do some work in a process of its own, so that whatever a patch does to it costs only that turn."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import NamedTuple

from abtest.errors import AbtestError, SeriesFails
from abtest.series.input.applying import DoesNotApply

_GRACE = 30  # seconds after its own limit, or after it has been asked to stop


class Problem(NamedTuple):
    cause: str
    is_of_the_base: bool = False  # the series may work on another
    is_of_time: bool = False


def run(work: Callable[[], object], seconds: float | None) -> Problem | None:
    """`work` should end by itself within `seconds`."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_work, args=(work, theirs))
    child.start()
    theirs.close()
    try:
        if not ours.poll(seconds and seconds + _GRACE):
            return Problem("The time ended, and the experiment did not stop.", is_of_time=True)
        problem: Problem | None = ours.recv()
        return problem
    except EOFError:
        return Problem("The experiment's process has died. It may have run out of memory.")
    finally:
        child.terminate()
        child.join(_GRACE)
        child.kill()
        ours.close()


def _work(work: Callable[[], object], outcome: Connection) -> None:
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    problem = None
    try:
        work()
    except KeyboardInterrupt:
        return
    except AbtestError as error:
        problem = Problem(
            error.cause, isinstance(error, SeriesFails | DoesNotApply), error.cause.startswith("The time ended")
        )
    except Exception as error:
        problem = Problem(f"The experiment has failed in abtest itself: {error!r}")
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    outcome.send(problem)


def _end_with_the_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([parent.sentinel])
    os._exit(1)
