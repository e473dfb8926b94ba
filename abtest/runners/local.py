"""The agent as a child process. It isolates nothing."""

import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from abtest import places
from abtest.runners.session import AGENT_FOLDER, Runner, Session, Use, agent_arguments


def runner() -> Runner:
    return Runner("local", platform.node(), _start)


@contextmanager
def _start(purpose: Use) -> Iterator[Session]:
    scratch = str(Path(tempfile.gettempdir()).resolve())
    arguments = agent_arguments(str(AGENT_FOLDER.parent), str(places.cache()), scratch, purpose == "fetch")
    with tempfile.TemporaryFile() as errors:
        # In a session of its own, so that it outlives a signal to abtest's group and cleans up.
        agent = subprocess.Popen(
            [sys.executable, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            cwd="/",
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
