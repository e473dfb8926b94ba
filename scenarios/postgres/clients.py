"""Many clients that stay connected, and share a number of transactions between them."""

from __future__ import annotations

import select
import time

from connection import Connection


class Clients:
    def __init__(self, count: int, database: str) -> None:
        self._connections = [Connection(f"dbname={database}".encode()) for _ in range(count)]

    def run(self, sql: bytes, transactions: int, rate: float) -> list[float]:
        """The latency of each, in seconds. At a fixed `rate` it counts from when the transaction was due."""
        idle, start, sent = list(self._connections), time.perf_counter(), 0
        due_at: dict[Connection, float] = {}
        latencies: list[float] = []
        while len(latencies) < transactions:
            until_due = None
            while idle and sent < transactions and until_due is None:
                now = time.perf_counter()
                due = start + sent / rate if rate else now
                if due > now:
                    until_due = due - now
                else:
                    connection = idle.pop(0)
                    connection.send(sql)
                    due_at[connection], sent = due, sent + 1
            for connection in select.select(list(due_at), [], [], until_due)[0]:
                if connection.has_finished():
                    latencies.append(time.perf_counter() - due_at.pop(connection))
                    idle.append(connection)
        return latencies
