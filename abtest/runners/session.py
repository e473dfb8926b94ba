"""A conversation with one agent."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from abtest.errors import NO_ROOM, AbtestError, DiskFull


def agent_arguments(parent: str, root: str, scratch: str, guest: bool) -> list[str]:
    """For python3, given the folder that holds the agent's package."""
    code = f"import sys; sys.path.append({parent!r}); from agent.serve import main; main()"
    return ["-I", "-S", "-c", code, root, scratch, *["guest"] * guest]


class Session:
    def __init__(self, send: Callable[[bytes], object], replies: Iterator[bytes], epitaph: Callable[[], str]) -> None:
        self._send = send
        self._replies = replies
        self._epitaph = epitaph

    def call(self, operation: str, **arguments: Any) -> Any:
        try:
            self._send(json.dumps({"op": operation, "args": arguments}).encode() + b"\n")
            reply = json.loads(next(self._replies))
        except (OSError, StopIteration, ValueError):
            raise AbtestError(
                f"The agent that runs the commands stopped. {self._epitaph().strip()[-1000:]}",
                "Check that the machine has memory and disk to spare, and that the engine is up. Then `abtest resume`.",
            ) from None
        if "error" in reply and NO_ROOM.search(reply["error"]):
            raise DiskFull(reply["error"])
        if "error" in reply:
            raise AbtestError(f"The agent could not carry out `{operation}`: {reply['error']}")
        return reply["value"]


@dataclass(frozen=True)
class Runner:
    """`start(purpose)` opens a session: to `measure`, to `fetch` with a network, or to `profile`."""

    name: str
    start: Callable[[str], AbstractContextManager[Session]]
    image: str | None = None
    image_id: str | None = None
    engine: str | None = None
