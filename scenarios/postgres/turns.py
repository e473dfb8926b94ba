"""One connection that runs a plain SQL script a few times for each line that it reads, and answers with their rate.

pgbench itself can wait for a turn only by starting a shell.
"""

from __future__ import annotations

import os
import random
import re
import sys
import time

from answering import answer
from connection import Connection

# All up to a semicolon that is in no quotes, dollar quotes or comment.
_STATEMENT = re.compile(rb"""(?:'[^']*'|"[^"]*"|(\$\w*\$).*?\1|--[^\n]*|/\*.*?\*/|[^;])+""", re.DOTALL)


def statements(sql: bytes) -> list[bytes]:
    """Statements that are sent together form one transaction, in which VACUUM is refused."""
    return [found[0] for found in _STATEMENT.finditer(sql) if found[0].strip()]


def main() -> None:
    with open(sys.argv[1], "rb") as file:
        script = file.read()
    reset = statements(os.fsencode(os.environ["ABTEST_PARAM_RESET"]))
    between_resets, timed, untimed = (
        int(os.environ["ABTEST_PARAM_" + name]) for name in ("TRANSACTIONS", "TIMED", "UNTIMED")
    )
    # The same lengths in every arm. They vary, so that no cost that comes every few transactions is always untimed.
    # The workload does not depend on them, so they come from the trial's hash seed, and need no wait for many seeds.
    rng = random.Random(os.environ["PYTHONHASHSEED"])
    connection, since_reset = Connection(), 0
    while os.read(0, 1):
        if reset and since_reset >= between_resets:
            for statement in reset:
                connection.execute(statement)
            since_reset = 0
        # Another arm has just had the processor's caches. Refilling them costs every arm alike, and would thin out
        # the difference between them.
        for _ in range(untimed):
            connection.execute(script)
        count = rng.randint(timed - timed // 4, timed + timed // 4)
        times = [time.perf_counter()]
        for _ in range(count):
            connection.execute(script)
            times.append(time.perf_counter())
        since_reset += untimed + count
        answer(f"tps = {count / (times[-1] - times[0]):.4f}", (end - start for start, end in zip(times, times[1:])))


main()
