"""Give a client turns for a while, and count what the busy sessions are found waiting for.

The argument is the action of pg.sh that starts the client.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter

import server

_SECONDS = 2
_SAMPLING = b"""SELECT coalesce(wait_event_type || ':' || wait_event, 'running') FROM pg_stat_activity
WHERE state = 'active' AND backend_type = 'client backend' AND pid <> pg_backend_pid() \\watch 0.003
"""


def take_turn(client: subprocess.Popen) -> None:
    client.stdin.write(b"\n")
    client.stdin.flush()
    if not client.stdout.readline():
        sys.exit("The client has ended.")


def main() -> None:
    command = ["sh", os.path.join(os.path.dirname(__file__), "pg.sh"), sys.argv[1]]
    client = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with client, tempfile.TemporaryFile("w+", dir=os.environ["ABTEST_STATE"]) as samples:
        take_turn(client)  # the first has its set-up in it
        with subprocess.Popen(server.PSQL, stdin=subprocess.PIPE, stdout=samples, bufsize=0) as sampler:
            try:
                sampler.stdin.write(_SAMPLING)
                deadline = time.monotonic() + _SECONDS
                while time.monotonic() < deadline:
                    take_turn(client)
            finally:
                sampler.kill()
        samples.seek(0)
        for name, count in Counter(samples.read().split("\n")[:-1]).items():
            if name:
                print(count, name)


main()
