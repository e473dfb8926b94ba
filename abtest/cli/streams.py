"""stdout and stderr that never raise, so that what happens to them cannot pass for a verdict."""

import io
import os
import sys
from typing import Any, TextIO


class Stream:
    """After an error, all that is written is dropped."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.error: OSError | None = None

    def write(self, text: str) -> int:
        try:
            self.stream.write(text)
        except OSError as error:
            self._give_up(error)
        return len(text)

    def flush(self) -> None:
        try:
            self.stream.flush()
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self.error = error
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def protect() -> Stream:
    """Returns stdout."""
    # Python has no stream where the shell has closed one, as `2>&-` does.
    stdout, stderr = (stream or open(os.devnull, "w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    if isinstance(stdout, io.TextIOWrapper):
        stdout.reconfigure(errors="backslashreplace")
    sys.stdout, sys.stderr = protected, _ = Stream(stdout), Stream(stderr)
    return protected
