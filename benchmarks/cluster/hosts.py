"""A real scheduler and real workers on loopback, each worker with an ABTEST_HOME of its own."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.common import ABTEST


class Hosts:
    def __init__(self, folder: Path, protocol: str = "tcp", options: tuple[str, ...] = ()) -> None:
        self.folder = folder
        self.options = options
        self.address = f"{protocol}://127.0.0.1:0"
        self.workers: list[subprocess.Popen] = []
        self.started: list[subprocess.Popen] = []
        self.start_scheduler()

    def start_scheduler(self) -> None:
        """Again at the same address, if it has had one."""
        self.scheduler = self._start(["cluster", "start", self.address, *self.options], {})
        self.address = self.scheduler.stdout.readline().split()[-1]

    def add(self, *options: str, count: int = 1, env: dict[str, str] | None = None) -> list[subprocess.Popen]:
        """Returns once they have joined. Unless `options` say otherwise, each has one lane, on the cores in turn."""
        cores, new = sorted(os.sched_getaffinity(0)), []
        for number in range(len(self.workers), len(self.workers) + count):
            where = [] if "--lanes" in options else ["--cpus", str(cores[number % len(cores)])]
            own = {"ABTEST_HOME": str(self.folder / f"home-{'x' * number}"), **(env or {})}
            new.append(self._start(["worker", self.address, *self.options, *where, *options], own))
        for worker in new:
            assert "has joined" in (line := worker.stdout.readline()), line
        self.workers += new
        return new

    def _start(self, arguments: list[str], env: dict[str, str]) -> subprocess.Popen:
        self.folder.mkdir(parents=True, exist_ok=True)
        process = subprocess.Popen(
            [*ABTEST, *arguments], stdout=subprocess.PIPE, text=True, env={**os.environ, **env}, cwd=self.folder
        )
        self.started.append(process)
        return process

    def left_behind(self, patience: float = 40) -> list[str]:
        """Agents of these workers, and what those have started, that are still there after so many seconds."""
        deadline = time.monotonic() + patience
        while (left := self._running()) and time.monotonic() < deadline:
            time.sleep(0.2)
        return left

    def _running(self) -> list[str]:
        found, own = [], {str(process.pid) for process in self.started}
        for pid in set(filter(str.isdigit, os.listdir("/proc"))) - own:
            with suppress(OSError):
                if f"{self.folder}/home-".encode() in Path(f"/proc/{pid}/environ").read_bytes():
                    found.append(Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " "))
        return found

    def close(self) -> None:
        for process in reversed(self.started):
            process.send_signal(signal.SIGCONT)
            process.terminate()
        for process in self.started:
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                print(f"{process.args} did not end", file=sys.stderr)
                process.kill()
            process.stdout.close()
