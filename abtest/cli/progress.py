"""Progress on stderr: one live line on a terminal, plain lines anywhere else. It is never silent for long."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from abtest.progress import BuildFailed, Event, Listener, TimeLimited, TrialStarted
from abtest.report.words import duration, printable

# Seconds. No spinner and no clock: their thread would keep waking up during timed runs.
_SILENCE = 10.0
_START = time.monotonic()

# Shows a line. One that is to stay is not replaced by the next.
_Show = Callable[[str, bool], None]


class _Progress:
    def __init__(self, show: _Show, every_trial: bool) -> None:
        self._show = show
        self._every_trial = every_trial
        self._lock = threading.Lock()
        self._doing, self._since = "working", time.monotonic()
        self._shown_at = time.monotonic()
        self._end: float | None = None

    def hear(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, TimeLimited):
                self._end = time.monotonic() + event.seconds
                return
            self._doing, self._since = event.text, time.monotonic()
            is_routine = isinstance(event, TrialStarted) and event.number > 1
            if self._every_trial or not is_routine:
                self._say(event.text, stays=isinstance(event, BuildFailed))

    def break_silences(self, done: threading.Event) -> None:
        while not done.wait(self._shown_at + _SILENCE - time.monotonic()):
            with self._lock:
                now = time.monotonic()
                if now - self._shown_at >= _SILENCE:
                    so_far = f"for {duration(now - self._since)}: " if now - self._since >= _SILENCE / 2 else ""
                    self._say(so_far + self._doing, stays=False)

    def _say(self, text: str, stays: bool) -> None:
        self._shown_at = time.monotonic()
        left = "" if self._end is None else f", {_clock(self._end - self._shown_at)} left"
        self._show(f"[{_clock(self._shown_at - _START)}{left}] {printable(text)}", stays)


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(max(0, int(seconds)), 60))


@contextmanager
def shown() -> Iterator[Listener]:
    done = threading.Event()
    with _display() as show:
        progress = _Progress(show, every_trial=sys.stderr.isatty())
        thread = threading.Thread(target=progress.break_silences, args=(done,), daemon=True)
        thread.start()
        try:
            yield progress.hear
        finally:
            done.set()
            thread.join()


def logged() -> Listener:
    """Plain lines with no thread behind them, for a process that runs for days and forks."""
    return _Progress(lambda line, stays: print(line, file=sys.stderr, flush=True), every_trial=False).hear


def first_words(text: str) -> None:
    print(f"[0:00] {text}", file=sys.stderr, flush=True)


@contextmanager
def _display() -> Iterator[_Show]:
    if not sys.stderr.isatty():
        yield lambda line, stays: print(line, file=sys.stderr, flush=True)
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
        yield lambda line, stays: live.console.print(Text(line)) if stays else live.update(Text(line), refresh=True)
