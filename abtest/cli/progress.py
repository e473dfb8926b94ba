"""Progress on stderr: one live line on a terminal, plain lines anywhere else."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from abtest.model import Progress
from abtest.report.words import printable

_TRIAL_LINE_EVERY = 10  # seconds


@contextmanager
def shown() -> Iterator[Progress]:
    start, last = time.monotonic(), -float(_TRIAL_LINE_EVERY)

    def stamped(message: str) -> str:
        minutes, seconds = divmod(int(time.monotonic() - start), 60)
        return f"[{minutes}:{seconds:02}] {printable(message)}"

    def plain(message: str) -> None:
        nonlocal last
        routine = re.search(r" trial (?!1\b)", message)
        if not routine or time.monotonic() - last > _TRIAL_LINE_EVERY:
            last = time.monotonic()
            print(stamped(message), file=sys.stderr, flush=True)

    if not sys.stderr.isatty():
        yield plain
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    # No spinner: its thread would wake up during timed runs.
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
        yield lambda message: live.update(Text(stamped(message), no_wrap=True, overflow="ellipsis"), refresh=True)
