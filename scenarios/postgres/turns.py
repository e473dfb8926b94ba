"""One connection that runs a plain SQL script a few times for each line that it reads, and answers with their rate.

It calls the arm's own libpq, as pgbench would. pgbench itself can wait for a turn only by starting a shell.
"""

from __future__ import annotations

import ctypes
import os
import random
import re
import sys
import time

_SUCCESS = (0, 1, 2)  # PGRES_EMPTY_QUERY, PGRES_COMMAND_OK and PGRES_TUPLES_OK
# All up to a semicolon that is in no quotes, dollar quotes or comment.
_STATEMENT = re.compile(rb"""(?:'[^']*'|"[^"]*"|(\$\w*\$).*?\1|--[^\n]*|/\*.*?\*/|[^;])+""", re.DOTALL)


class Connection:
    def __init__(self) -> None:
        own = os.path.join(os.environ["PG_BIN"], "../lib/libpq.so.5")
        self.libpq = libpq = ctypes.PyDLL(own if os.path.exists(own) else "libpq.so.5")
        libpq.PQconnectdb.restype = libpq.PQexec.restype = ctypes.c_void_p
        libpq.PQerrorMessage.restype = ctypes.c_char_p
        libpq.PQexec.argtypes = ctypes.c_void_p, ctypes.c_char_p
        libpq.PQresultStatus.argtypes = libpq.PQclear.argtypes = libpq.PQerrorMessage.argtypes = (ctypes.c_void_p,)
        self.handle = libpq.PQconnectdb(b"")

    def execute(self, sql: bytes) -> None:
        result = self.libpq.PQexec(self.handle, sql)
        if self.libpq.PQresultStatus(result) not in _SUCCESS:
            sys.exit(os.fsdecode(self.libpq.PQerrorMessage(self.handle)))
        self.libpq.PQclear(result)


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
        start = time.perf_counter()
        for _ in range(count):
            connection.execute(script)
        seconds = time.perf_counter() - start
        since_reset += untimed + count
        os.write(1, b"tps = %.4f\n" % (count / seconds))


main()
