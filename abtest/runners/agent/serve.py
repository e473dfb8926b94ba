"""The agent's main loop: one JSON request per line on stdin, one reply per line on stdout."""

from __future__ import annotations

import base64
import contextlib
import fcntl
import json
import os
import queue
import signal
import sys
import threading
import traceback
from typing import Any, Callable

from . import collection, host, processes
from .area import Area
from .build import Workspace
from .trial import Stage


def main() -> None:
    area = Area(sys.argv[1], scratch=sys.argv[2], guest="guest" in sys.argv[3:])
    processes.adopt_orphans()
    signal.signal(signal.SIGTERM, processes.exit_on_signal)
    requests: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    workspace, stage = Workspace(area), Stage(area)

    def put(blobs: dict[str, str]) -> None:
        for name, content in blobs.items():
            area.blobs.put(base64.b64decode(content), name)

    operations: dict[str, Callable[..., Any]] = {
        "host": host.describe,
        "tools": host.tools,
        "installed": host.installed,
        "idle": host.idle_shares,
        "missing": area.blobs.missing,
        "put": put,
        "cached": workspace.cached,
        "build": workspace.build,
        "differing": workspace.differing,
        "fetched": workspace.fetched,
        "fetch": workspace.fetch,
        "collect": lambda limit: collection.collect(area, limit),
        "open": stage.open,
        "warm_up": stage.warm_up,
        "rounds": stage.rounds,
        "profile": stage.profile,
        "close": stage.close,
    }
    with open(os.path.join(area.root, "lock"), "a") as lock:
        if not area.guest:  # a guest works while the agent that holds the lock waits for it
            fcntl.flock(lock, fcntl.LOCK_EX)
            processes.kill_strays(area.run, (f"ABTEST_STATE={area.scratch}/", f"CCACHE_TEMPDIR={area.run}/"))
        area.clear()
        try:
            while True:
                request = json.loads(requests.get())
                try:
                    reply = {"value": operations[request["op"]](**request["args"])}
                except OSError as error:
                    reply = {"error": str(error)}
                except Exception:
                    reply = {"error": traceback.format_exc()}
                print(json.dumps(reply), flush=True)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            with contextlib.suppress(OSError):
                stage.abort()
            processes.kill_descendants()
            area.clear()


def _listen(requests: queue.Queue[bytes]) -> None:
    """However abtest dies, stdin closes, and that ends the agent even in the middle of a build."""
    # Not sys.stdin: Python aborts at exit if a thread holds its lock.
    with open(os.dup(0), "rb") as stream:
        for line in stream:
            requests.put(line)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    requests.put(b"")  # should the signal have come just before the wait for a request
