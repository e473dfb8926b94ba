"""The one handler that turns errors into exit codes."""

import resource
import signal
import sqlite3
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from typing import NoReturn

import typer

from abtest.cli import streams
from abtest.errors import AbtestError, SeriesFails
from abtest.status import Status

_AMPLE = 16 << 30  # bytes
_FOR_GIT_BISECT: dict[object, Status] = {Status.ERROR: Status.GIT_ABORT, Status.UNDECIDED: Status.GIT_SKIP}


def guarded(run: Callable[[], object]) -> NoReturn:
    for ending in (signal.SIGINT, signal.SIGTERM):  # a shell starts background jobs with SIGINT ignored
        signal.signal(ending, signal.default_int_handler)
    stdout = streams.protect()
    bisecting = "--git-bisect" in sys.argv  # read here, so that a mistyped option stops git too
    status: str | int | None = Status.PASSED
    try:
        _require_memory()
        _with_the_errors_that_typer_hides(run)
    except SystemExit as ended:
        status = ended.code
    except KeyboardInterrupt:
        status = Status.INTERRUPTED
    except Exception as error:
        from abtest.report.words import printable

        print(printable(f"abtest: {_explained(error)}"), file=sys.stderr)
        status = Status.GIT_SKIP if bisecting and isinstance(error, SeriesFails) else Status.ERROR
    stdout.flush()
    if stdout.error and not isinstance(stdout.error, BrokenPipeError):  # `| head` must not change the status
        print(f"abtest: The report could not be written: {stdout.error}. `abtest report` repeats it.", file=sys.stderr)
        status = Status.ERROR
    sys.exit(_FOR_GIT_BISECT.get(status, status) if bisecting else status)


def _require_memory() -> None:
    """Under a tight `ulimit`, OpenBLAS exits with status 1 as numpy loads it. That would read as "slower"."""
    limit = min(resource.getrlimit(kind)[0] % 2**64 for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    if (
        limit < _AMPLE
        and subprocess.run([sys.executable, "-c", "import scipy.special"], capture_output=True).returncode
    ):
        raise AbtestError(
            f"abtest cannot start within a memory limit of {limit >> 20} MB.", "Raise `ulimit -v` or `-d`."
        )


def _with_the_errors_that_typer_hides(run: Callable[[], object]) -> None:
    """After a broken pipe, or an early end of file, it ends with status 1. That would read as "slower"."""
    try:
        run()
    except SystemExit as ended:
        hidden = ended.__context__
        if isinstance(hidden, OSError):
            raise hidden from None
        if isinstance(hidden, typer.Abort):
            raise hidden.__context__ or hidden from None
        raise


def _explained(error: Exception) -> str:
    if isinstance(error, AbtestError):
        return str(error)
    if isinstance(error, OSError | sqlite3.Error):
        return f"{error}\nCheck the disk, its permissions and the engine. `abtest resume` goes on from the last trial."
    try:
        with tempfile.NamedTemporaryFile(
            "w", prefix="abtest-bug-", suffix=".log", delete=False, errors="replace"
        ) as log:
            traceback.print_exception(error, file=log)
    except OSError:
        return f"This is a bug in abtest: {error!r}\nPlease report it."
    return f"This is a bug in abtest: {error!r}\nPlease report it, with {log.name}."
