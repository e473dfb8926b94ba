"""Starting a line."""

import os
import signal
import time

import pytest

from abtest.agent.shell.keeper import Keeper
from abtest.agent.system import processes


@pytest.mark.parametrize(
    ("line", "script", "status", "output"),
    [
        ("./tool a  b=1", '#!/bin/sh\necho "$#: $*"', 0, "2: a b=1\n"),
        ("tool on-path", '#!/bin/sh\necho "$1"', 0, "on-path\n"),
        ("./tool", "echo no first line", 0, "no first line\n"),
        ("X=1 ./tool", '#!/bin/sh\necho "$X"', 0, "1\n"),
        ("./tool t*", '#!/bin/sh\necho "$1"', 0, "tool\n"),
        ("./tool 1\n./tool 2", '#!/bin/sh\necho "$1"', 0, "1\n2\n"),
        ("./absent", "", 127, ""),
        ("exit 3", "", 3, ""),
    ],
)
def test_a_line_means_what_it_would_to_the_shell(tmp_path, line, script, status, output):
    (tmp_path / "tool").write_text(script)
    (tmp_path / "tool").chmod(0o755)
    keeper = Keeper(str(tmp_path), {"PATH": str(tmp_path)}, (), str(tmp_path))
    run = keeper.run(line, 10, ("stdout", "output"))
    keeper.end()
    assert (run["status"], run["stdout"]) == (status, output)


def test_a_trace_ends_with_its_keeper_and_takes_what_is_left_with_it(tmp_path):
    keeper = Keeper(str(tmp_path), dict(os.environ), (), str(tmp_path), tracing="with probes")
    keeper.run("sleep 1000 & echo $! $PPID >pids", 10)
    left, itself = map(int, (tmp_path / "pids").read_text().split())
    os.kill(itself, signal.SIGKILL)
    assert str(tmp_path / "pids") in keeper.end().written()
    deadline = time.monotonic() + 10
    while processes.living(left) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not processes.living(left)
