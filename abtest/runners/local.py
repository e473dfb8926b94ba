"""The agent as a child process. It isolates nothing."""

import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from abtest import places
from abtest.runners.session import AGENT_FOLDER, Runner, Session, Use, agent_arguments


def runner(portable: bool = False, withheld: Collection[str] = ()) -> Runner:
    """`portable`: for a worker, whose builds go to other hosts. No command gets the variables in `withheld`."""
    return Runner("local", platform.node(), partial(_start, portable, withheld))


@contextmanager
def _start(portable: bool, withheld: Collection[str], purpose: Use, lane: int) -> Iterator[Session]:
    scratch = str(Path(tempfile.gettempdir()).resolve())
    root = places.portable_cache() if portable else places.cache()
    arguments = agent_arguments(str(AGENT_FOLDER.parent), str(root), scratch, purpose, lane, portable)
    with tempfile.TemporaryFile() as errors:
        # In a session of its own, so that it outlives a signal to abtest's group and cleans up.
        agent = subprocess.Popen(
            [sys.executable, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            cwd="/",
            env={name: value for name, value in os.environ.items() if name not in withheld},
            start_new_session=True,
        )
        requests, replies = agent.stdin, agent.stdout
        assert requests is not None and replies is not None

        def send(line: bytes) -> None:
            requests.write(line)
            requests.flush()

        def epitaph() -> str:
            errors.seek(0)
            return errors.read().decode(errors="replace")

        try:
            yield Session(send, iter(replies), epitaph)
        finally:
            with suppress(OSError):
                requests.close()
            replies.close()
            agent.wait()
