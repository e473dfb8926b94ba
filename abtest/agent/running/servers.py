"""A server that a scenario's `setup` leaves running: its port, its log, and the wait until it is up."""

from __future__ import annotations

import socket
import time
from contextlib import ExitStack
from shlex import quote

from ..protocol import CommandFailed, CommandResult
from ..system import processes
from .arms import PlacedArm

_BETWEEN_TRIES = 0.01  # seconds
# With no process of its own left, a server that something else runs gets so many seconds.
_FOR_A_SERVER_ELSEWHERE = 1
_LOG_SHOWN = 4000  # characters
# In the kernel's tables of sockets: the state of one that takes requests.
_OPEN_STATES = {"tcp": "0A", "tcp6": "0A", "udp": "07", "udp6": "07"}


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


def with_a_log(arm: PlacedArm, setup: str) -> str:
    """A server that fails says why only after `setup` has ended."""
    return f"exec >>{quote(arm.state + '.log')} 2>&1\n{setup}"


def log_of(arm: PlacedArm) -> str:
    return processes.read(arm.state + ".log")[-_LOG_SHOWN:]


def wait_until_ready(arm: PlacedArm, number: int, line: str, timeout: float) -> None:
    """With no line, until something listens on the arm's port. Raises CommandFailed."""
    start = last_seen = time.monotonic()
    while True:
        if line:
            result = arm.keeper.run(line, timeout, ("stdout", "merged"))
            if not result["status"]:
                break
        elif _is_open(int(arm.env["ABTEST_PORT"])):
            break
        if any(map(processes.living, arm.keeper.processes())):
            last_seen = time.monotonic()
        has_ended, is_late = time.monotonic() > last_seen + _FOR_A_SERVER_ELSEWHERE, time.monotonic() > start + timeout
        if has_ended or is_late:
            raise _failure(arm, number, result if line else arm.keeper.run("false", timeout), has_ended)
        time.sleep(_BETWEEN_TRIES)
    arm.start_up += time.monotonic() - start


def _is_open(port: int) -> bool:
    """A connection might be taken for a client, so the kernel is asked where it can be."""
    if not processes.LINUX:
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))
    for table, state in _OPEN_STATES.items():
        for _, address, _, own_state, *_ in map(str.split, processes.read(f"/proc/net/{table}").splitlines()):
            if address.endswith(f":{port:04X}") and own_state == state:
                return True
    return False


def _failure(arm: PlacedArm, number: int, last_try: CommandResult, has_ended: bool) -> CommandFailed:
    cause = "No server of `setup` is running." if has_ended else "The server runs, but has not come up on $ABTEST_PORT."
    last_try["phase"], last_try["arm"], last_try["timed_out"] = "ready", number, not has_ended
    last_try["stdout"] = f"{log_of(arm)}{last_try['stdout'][-_LOG_SHOWN:]}\n{cause}"
    return CommandFailed(last_try)
