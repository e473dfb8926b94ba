"""Set a workload up in a new database, and run its repeated part for each line that is read. One psql does it all.

With the argument `plan`, that part is run once, and the plans of its statements are printed.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from pathlib import Path

import chosen
import regress
import server
from catalogue import REPEAT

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
            "DROP DATABASE IF EXISTS regression WITH (FORCE);\nCREATE DATABASE regression;"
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
    for turn, _ in enumerate(sys.stdin):
        # The first turn is taken for a part of the start, so a stretch of tests waits for the second.
        milliseconds = 1.0 if is_run_once and turn != 1 else session.run("repeated.sql")
        print(f"time = {milliseconds or 1:.3f} ms", flush=True)


main()
