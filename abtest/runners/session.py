"""A conversation with one agent."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from abtest import agent, damage
from abtest.agent.protocol import REFUSALS, AgentRequest, Reply
from abtest.errors import NO_ROOM, AbtestError, DiskFull

AGENT_FOLDER = Path(agent.__file__).parent
_MOST_NAMED = 10  # damaged files, at one time
# A session to fetch has a network, and one to profile may use perf.
Use = Literal["measure", "fetch", "profile"]


def agent_arguments(parent: str, root: str, scratch: str, use: Use, lane: int, portable: bool = False) -> list[str]:
    """For python3, given the folder that holds the agent's package."""
    code = f"import sys; sys.path.append({parent!r}); from agent.serve import main; main()"
    return ["-I", "-S", "-c", code, root, scratch, str(lane), *["guest"] * (use == "fetch"), *["portable"] * portable]


class Session:
    def __init__(self, send: Callable[[bytes], object], replies: Iterator[bytes], epitaph: Callable[[], str]) -> None:
        self._send = send
        self._replies = replies
        self._epitaph = epitaph

    def call(self, request: AgentRequest[Reply], log: Path | None = None) -> Reply:
        """Raises the agent's `Refusal`, if it has one. What a build prints meanwhile goes to `log`."""
        name = type(request).__name__
        try:
            self._send(json.dumps({"request": name, "fields": vars(request)}).encode() + b"\n")
            answer = self._answer(log)
        except (OSError, StopIteration, ValueError):
            raise AbtestError(
                f"The agent that runs the commands stopped. {self._epitaph().strip()[-1000:]}",
                "Check that the machine has memory and disk to spare, and that the engine is up. Then `abtest resume`.",
            ) from None
        for path in answer["damaged"][:_MOST_NAMED]:
            damage.report(f"{path} in the build cache is damaged or missing. What needs it is made again.")
        if "refusal" in answer:
            raise REFUSALS[answer["refusal"]](*answer["args"])
        if "error" in answer and NO_ROOM.search(answer["error"]):
            raise DiskFull(answer["error"])
        if "error" in answer:
            raise AbtestError(f"The agent could not carry out `{name}`: {answer['error']}")
        reply: Reply = answer["reply"]
        return reply

    def _answer(self, log: Path | None) -> Any:
        while "printed" in (message := json.loads(next(self._replies))):
            if log:
                with suppress(OSError), log.open("a", encoding="utf-8") as file:
                    file.write(message["printed"])
        return message


@dataclass(frozen=True)
class Runner:
    """A way to start an agent."""

    name: str
    host: str  # the name of the machine that it runs on
    start: Callable[[Use, int], AbstractContextManager[Session]]  # for a lane
    image: str | None = None
    image_id: str | None = None
    engine: str | None = None
