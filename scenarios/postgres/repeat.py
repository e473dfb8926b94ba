"""Set a workload up in a new database, and run its repeated part for each line that is read.

One psql does it all, unless the workload sets `clients`. Its timed statement is then run by so many connections.
With the argument `plan`, that part is run once, and the plans of its statements are printed.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import chosen
import regress
import server
from answering import answer
from catalogue import REPEAT, SHAPE
from clients import Clients

_DONE = "abtest: done\n"
_TIME = re.compile(r"Time: ([\d.]+) ms")
_EXPLAINING = "LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0; SET auto_explain.log_level = warning;\n"


class Session:
    def __init__(self) -> None:
        self.folder = Path(os.environ["ABTEST_STATE"])
        self.errors = self.folder / "workload.log"
        # What is left of an earlier workload goes first. Its replication slot goes when its session has ended.
        server.lines(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'regression';\n"
            "DROP DATABASE IF EXISTS regression WITH (FORCE);\nCREATE DATABASE regression;\n"
            "ALTER SYSTEM RESET ALL;\nSELECT pg_reload_conf();"
        )
        sources = {"PG_SOURCE": str(regress.TESTS), "PG_ABS_SRCDIR": str(regress.TESTS / regress.CORE)}
        with self.errors.open("w") as errors:
            self.psql = subprocess.Popen(
                [*server.PSQL, "--set=ON_ERROR_STOP=on", "--output", os.devnull, "regression"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                encoding="utf-8",
                errors="replace",
                env={
                    **os.environ,
                    **sources,
                    "PGOPTIONS": "-c client_min_messages=warning",
                    "PGCLIENTENCODING": "UTF8",
                },
            )

    def store(self, name: str, sql: str) -> None:
        (self.folder / name).write_text(sql, encoding="utf-8")

    def run(self, name: str) -> float:
        """The milliseconds that psql has printed for that file."""
        assert self.psql.stdin and self.psql.stdout
        path = str(self.folder / name).replace("'", "''")
        self.psql.stdin.write(f"\\i '{path}'\n\\timing off\n\\echo {_DONE}")
        self.psql.stdin.flush()
        total = 0.0
        for line in self.psql.stdout:
            if line.endswith(_DONE):
                return total
            total += sum(map(float, _TIME.findall(line)))
        printed = self.errors.read_text(encoding="utf-8", errors="replace")
        sys.exit(
            re.sub(r"(?m)^psql:\S+ ", "", printed[max(0, printed.rfind("\npsql:")) :].strip()) or "psql has ended."
        )


def serve_by_clients(session: Session, repeated: str, variables: dict[str, str]) -> None:
    """A turn's time is that of all its transactions."""
    before, timed, after = re.fullmatch(r"(?s)(.*?)\\timing on\n(.*?)(?:\\timing off(.*))?", repeated).groups("")
    sql = re.sub(r"(?<!:):(\w+)", lambda found: variables.get(found[1], found[0]), timed).encode()
    session.store("before.sql", before)
    session.store("after.sql", after)
    clients = Clients(int(variables["clients"]), "regression")
    transactions, rate = (variables.get(name, SHAPE[name].usual) for name in ("transactions", "rate"))
    for _ in sys.stdin:
        session.run("before.sql")
        start = time.perf_counter()
        latencies = clients.run(sql, int(transactions), float(rate))
        milliseconds = 1e3 * (time.perf_counter() - start)
        session.run("after.sql")
        answer(f"time = {milliseconds:.3f} ms", latencies)


def main() -> None:
    params = {name: os.environ.get("ABTEST_PARAM_" + name.upper(), "") for name in chosen.PARAMETERS}
    set_up, found, repeated = chosen.script(params).partition(REPEAT)
    is_run_once = regress.ONCE in repeated
    if not found or not (is_run_once or "\\timing" in repeated):
        sys.exit(f"A .pgsql file needs this line, and `\\timing on` below it:\n{REPEAT}")
    session = Session()
    session.store("set-up.sql", set_up)
    session.store("repeated.sql", repeated)
    session.run("set-up.sql")
    if sys.argv[1:] == ["plan"]:
        session.store("plan.sql", _EXPLAINING + repeated)
        session.run("plan.sql")
        print(session.errors.read_text(encoding="utf-8", errors="replace"))
        return
    variables = dict(re.findall(r"(?m)^\\set (\w+) (\S+)$", set_up))
    if "clients" in variables and not is_run_once:
        serve_by_clients(session, repeated, variables)
        return
    for turn, _ in enumerate(sys.stdin):
        # The first turn is taken for a part of the start, so a stretch of tests waits for the second.
        milliseconds = 1.0 if is_run_once and turn != 1 else session.run("repeated.sql")
        answer(f"time = {milliseconds or 1:.3f} ms", [milliseconds / 1e3])


main()
