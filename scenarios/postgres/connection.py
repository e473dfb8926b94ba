"""A connection through the arm's own libpq, which pgbench would use too."""

import ctypes
import os
import sys

_SUCCESS = (0, 1, 2)  # PGRES_EMPTY_QUERY, PGRES_COMMAND_OK and PGRES_TUPLES_OK
_OWN = os.path.join(os.environ["PG_BIN"], "../lib/libpq.so.5")

_libpq = ctypes.PyDLL(_OWN if os.path.exists(_OWN) else "libpq.so.5")
_libpq.PQconnectdb.restype = _libpq.PQexec.restype = _libpq.PQgetResult.restype = ctypes.c_void_p
_libpq.PQerrorMessage.restype = ctypes.c_char_p
_libpq.PQexec.argtypes = _libpq.PQsendQuery.argtypes = ctypes.c_void_p, ctypes.c_char_p
for _name in ("resultStatus", "clear", "errorMessage", "socket", "consumeInput", "isBusy", "getResult"):
    getattr(_libpq, "PQ" + _name).argtypes = (ctypes.c_void_p,)


class Connection:
    """Any error ends the program, with the server's words."""

    def __init__(self, settings: bytes = b"") -> None:
        self._handle = _libpq.PQconnectdb(settings)

    def execute(self, sql: bytes) -> None:
        self._take(_libpq.PQexec(self._handle, sql))

    def send(self, sql: bytes) -> None:
        self._require(_libpq.PQsendQuery(self._handle, sql))

    def fileno(self) -> int:
        return _libpq.PQsocket(self._handle)

    def has_finished(self) -> bool:
        """What was sent last. It reads what has come, and does not wait."""
        self._require(_libpq.PQconsumeInput(self._handle))
        while not _libpq.PQisBusy(self._handle):
            result = _libpq.PQgetResult(self._handle)
            if not result:
                return True
            self._take(result)
        return False

    def _take(self, result: int) -> None:
        self._require(_libpq.PQresultStatus(result) in _SUCCESS)
        _libpq.PQclear(result)

    def _require(self, has_worked: bool) -> None:
        if not has_worked:
            sys.exit(os.fsdecode(_libpq.PQerrorMessage(self._handle)))
