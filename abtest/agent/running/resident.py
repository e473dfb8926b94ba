"""A scenario's `run` that stays, and takes a turn of work whenever it reads a line.

The host's speed changes within tens of milliseconds. Arms that take turns far shorter than that meet the same speed.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import time
from shlex import quote

from ..cache.folders import remove
from ..protocol import BETWEEN_TURNS, CommandResult
from ..shell.keeper import Keeper
from ..system import processes

_ENDED = "abtest: ended with status "
_ONE_LINE = "A resident `run` must answer each line that it reads with exactly one line on stdout, and flush it."
_LONGEST_ANSWER = 1 << 16


def for_one_turn(line: str) -> str:
    """A process of its own, whose input ends after one request."""
    return f"echo | (\n{line}\n)"


def as_lines(answer: str) -> str:
    """An answer can hold a tool's whole output, with carriage returns between its lines."""
    return answer.replace("\r", "\n")


class Resident:
    def __init__(self, folder: str, keeper: Keeper) -> None:
        os.mkdir(folder)
        self.keeper = keeper
        self.paths = [os.path.join(folder, name) for name in ("requests", "answers", "errors")]
        for path in self.paths[:2]:
            os.mkfifo(path)
        # Open both ways, so that neither end ever waits for the other to open it, or sees it closed.
        self.requests, self.answers = (os.open(path, os.O_RDWR) for path in self.paths[:2])
        self.answered = select.poll()
        self.answered.register(self.answers, select.POLLIN)
        self.pids: list[int] = []
        self.servers = set(keeper.processes())  # they were there before it
        self.idle_cpu = 0.0
        self.cpu_after_turn = 0.0

    def starting(self, line: str) -> str:
        """The shell line that leaves `line` running. Once that has ended, every request is answered with its status."""
        requests, answers, errors = map(quote, self.paths)
        last_words = f'status=$?; while echo "{_ENDED}$status"; do read -r _; done'
        return f"{{ (\n{line}\n); {last_words}; }} <>{requests} 1<>{answers} 2>{errors} &"

    def one_turn(self) -> str:
        """A shell line, for a run that is watched rather than timed."""
        requests, answers, errors = map(quote, self.paths)
        ended = f'"{_ENDED}"*) cat {errors} >&2; echo "$answer." {quote(_ONE_LINE)} >&2; exit 1'
        ask = f"echo >{requests}; IFS= read -r answer <{answers}"
        return f"""{ask}; case $answer in {ended} ;; *) printf '%s\\n' "$answer" ;; esac"""

    def find_processes(self) -> None:
        self.pids = self.keeper.ask("servers")

    def begin_run(self) -> None:
        self.cpu_after_turn = self._cpu()

    def take_turn(self, run: CommandResult, timeout: float) -> None:
        """Add one turn to `run`, or mark it as failed."""
        if self.answered.poll(0):
            self._fail(run, os.read(self.answers, _LONGEST_ANSWER))
            return
        self.idle_cpu += max(0, self._cpu() - self.cpu_after_turn)
        answer = b""
        start = time.perf_counter()
        os.write(self.requests, b"\n")
        while b"\n" not in answer and len(answer) < _LONGEST_ANSWER:
            if not self.answered.poll(1000 * max(0, start + timeout - time.perf_counter())):
                run["timed_out"], run["status"], run["stderr"] = True, 1, _ONE_LINE
                return
            answer += os.read(self.answers, _LONGEST_ANSWER)
        run["turn_times"].append(time.perf_counter() - start)
        self.cpu_after_turn = self._cpu()
        if answer.find(b"\n") != len(answer) - 1 or answer.startswith(_ENDED.encode()):
            self._fail(run, answer)
        else:
            run["stdout"] += as_lines(answer.decode(errors="replace")) + BETWEEN_TURNS

    def _fail(self, run: CommandResult, printed: bytes) -> None:
        run["status"], run["stdout"] = 1, printed.decode(errors="replace")
        run["stderr"] = f"{processes.read(self.paths[2])[-_LONGEST_ANSWER:]}\n{_ONE_LINE}"

    def _cpu(self) -> float:
        return sum(map(processes.own_cpu_seconds, self.pids))

    def stop(self) -> None:
        """End the command, and leave the servers of the arm's `setup` running."""
        of_servers = self.servers.union(*map(processes.descendants, self.servers))
        for pid in set(self.keeper.processes()) - of_servers:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        self.close()
        remove(os.path.dirname(self.paths[0]))

    def close(self) -> None:
        for end in (self.requests, self.answers):
            with contextlib.suppress(OSError):
                os.close(end)
