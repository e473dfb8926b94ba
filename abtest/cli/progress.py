"""Progress on stderr: one live line on a terminal, plain lines anywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from abtest.progress import Event, Listener, TrialStarted
from abtest.report.words import printable

_TRIAL_LINE_EVERY = 10  # seconds


@contextmanager
def shown() -> Iterator[Listener]:
    start, last = time.monotonic(), -float(_TRIAL_LINE_EVERY)

    def stamped(event: Event) -> str:
        minutes, seconds = divmod(int(time.monotonic() - start), 60)
        return f"[{minutes}:{seconds:02}] {printable(event.text)}"

    def plain(event: Event) -> None:
        nonlocal last
        routine = isinstance(event, TrialStarted) and event.number > 1
        if not routine or time.monotonic() - last > _TRIAL_LINE_EVERY:
            last = time.monotonic()
            print(stamped(event), file=sys.stderr, flush=True)

    if not sys.stderr.isatty():
        yield plain
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    # No spinner: its thread would wake up during timed runs.
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
        yield lambda event: live.update(Text(stamped(event), no_wrap=True, overflow="ellipsis"), refresh=True)
