"""Copy what can still be read of a damaged database into a new one."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

_TABLES = ("experiments", "entries", "trials", "failures")
# After so many rows in a row that cannot be read, the rest of a table is taken to be lost.
_MOST_MISSES = 5000


def is_damage(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def copy(damaged: Path, target: sqlite3.Connection) -> None:
    with closing(sqlite3.connect(damaged.as_uri() + "?mode=ro", uri=True)) as source, target:
        source.text_factory = lambda text: text.decode(errors="replace")
        target.execute("BEGIN IMMEDIATE")
        with suppress(sqlite3.DatabaseError):
            source.execute("PRAGMA writable_schema = ON")  # without which a file that is too short is refused whole
        for table in _TABLES:
            for row in _rows(source, table):
                target.execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        target.execute("INSERT OR IGNORE INTO entries (experiment) SELECT id FROM experiments")


def _rows(source: sqlite3.Connection, table: str) -> Iterator[list[Any]]:
    number = misses = 0
    while misses < _MOST_MISSES:
        number += 1
        try:
            row = source.execute(f"SELECT * FROM {table} WHERE rowid = ?", (number,)).fetchone()
        except sqlite3.DatabaseError:
            row = None
        misses = 0 if row else misses + 1
        if row:
            yield list(row)
