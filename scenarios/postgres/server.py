"""Ask the arm's server something through its own psql."""

from __future__ import annotations

import os
import subprocess

PSQL = [os.path.join(os.environ.get("PG_BIN", ""), "psql"), "--no-psqlrc", "--quiet", "--no-align", "--tuples-only"]


def lines(sql: str) -> list[str]:
    """What its statements print. One that fails prints nothing."""
    return subprocess.run(PSQL, input=sql, capture_output=True, encoding="utf-8", errors="replace").stdout.splitlines()
