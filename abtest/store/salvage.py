"""Copy what can still be read of a damaged database into a new one."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

# After so many rows in a row that cannot be read, the rest of a table is taken to be lost.
_MOST_MISSES = 100_000


def is_damage(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def format_of(damaged: Path) -> int:
    """SQLite keeps `user_version` in these four bytes of its header."""
    with damaged.open("rb") as file:
        return int.from_bytes(file.read(64)[60:])


def copy(damaged: Path, target: sqlite3.Connection) -> None:
    """`target` has the same format."""
    with closing(sqlite3.connect(damaged.as_uri() + "?mode=ro", uri=True)) as source, target:
        source.text_factory = lambda text: text.decode(errors="replace")
        target.execute("BEGIN IMMEDIATE")
        with suppress(sqlite3.DatabaseError):
            source.execute("PRAGMA writable_schema = ON")  # without which a file that is too short is refused whole
        for (table,) in target.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for row in _rows(source, table):
                target.execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def _rows(source: sqlite3.Connection, table: str) -> Iterator[list[Any]]:
    """Numbers that no row has are passed over at once. Only a damaged page is stepped through, one number at a time."""
    number = misses = 0
    while misses < _MOST_MISSES:
        try:
            row = source.execute(
                f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1", (number,)
            ).fetchone()
        except sqlite3.DatabaseError:
            number, misses = number + 1, misses + 1
            continue
        if row is None:
            return
        number, misses = max(row[0], number + 1), 0
        yield list(row[1:])
