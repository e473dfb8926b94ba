"""Count the instructions of an arm's processes with valgrind, which needs no hardware counters."""

from __future__ import annotations

import glob
import os
import re
import time
from shlex import quote

from ..shell.keeper import Keeper
from ..system.processes import asleep, living, read

_START_UP_SECONDS = 10
# valgrind and vgdb name their pipes by these, and valgrind loses them once a server writes its title over them.
_NAMING = ("LOGNAME", "USER", "HOST", "HOSTNAME")
_UNSET = "unset " + " ".join(_NAMING)
# The far cache is about as large as one core's own: a miss there costs much, whatever the processor shares beyond it.
_IN_DETAIL = (
    "--dump-instr=yes --compress-pos=no --compress-strings=no --separate-recs=1 --collect-systime=nsec "
    "--branch-sim=yes --cache-sim=yes --LL=2097152,16,64"
)


def instructions_in(dump: str) -> int:
    return sum(map(int, re.findall(r"(?m)^totals: (\d+)", dump)))


def _as_the_user_of(pid: int) -> str:
    """A server that has given up root answers only a vgdb of its own user, which must still reach root's folders."""
    found = re.search(r"Uid:\s+(\d+).*\nGid:\s+(\d+)", read(f"/proc/{pid}/status"))
    if not found or int(found[1]) == os.getuid():
        return ""
    keep = "--securebits=+no_setuid_fixup --inh-caps=+dac_override --ambient-caps=+dac_override"
    return f"setpriv --reuid={found[1]} --regid={found[2]} --clear-groups {keep}"


class InstructionCounter:
    """Set-up runs under callgrind too, so that servers can be asked for their counts after each run."""

    def __init__(self, folder: str, keeper: Keeper, env: dict[str, str], in_detail: bool) -> None:
        os.mkdir(folder)
        os.chmod(folder, 0o777)  # a scenario may change user
        self.folder = folder
        self.keeper = keeper
        self.env = env
        self.pipes = quote(f"--vgdb-prefix={folder}/pipe")
        self.detail = _IN_DETAIL if in_detail else "--dump-line=no"
        self.started: set[int] = set()

    def around(self, line: str) -> str:
        """The line still sees the variables of _NAMING, but the programs that it starts do not."""
        line = "".join(f"{name}={quote(self.env[name])}; " for name in _NAMING if name in self.env) + line
        # A forked child starts with its parent's counts, unless they were written out just before.
        return (
            f"{_UNSET}; valgrind -q --tool=callgrind --trace-children=yes {self.detail} {self.pipes} "
            "--dump-before=fork --dump-before=vfork --dump-before=execve --combine-dumps=no "
            f"{quote(f'--callgrind-out-file={self.folder}/count.%p.%n')} sh -c {quote(line)}"
        )

    def begin(self, line: str) -> str:
        self.end()
        return self.around(line)

    def end(self) -> int:
        """The instructions since the last call."""
        return sum(map(instructions_in, self.take_dumps()))

    def take_dumps(self) -> list[str]:
        """What callgrind has counted since the last call."""
        self._await_start_up()
        for pid in self._servers():
            self._dump(pid)
        texts = []
        for path in glob.glob(glob.escape(self.folder) + "/count.*"):
            texts.append(read(path))
            os.unlink(path)
        return texts

    def _servers(self) -> list[int]:
        """One that has ended wrote its counts then. It stays listed until its parent reaps it, which may be never."""
        return list(filter(living, self.keeper.ask("servers")))

    def _await_start_up(self) -> None:
        """vgdb hangs if a server calls exec while it is being asked. So a new one may first come to rest."""
        deadline = time.monotonic() + _START_UP_SECONDS
        while True:
            new = set(self._servers()) - self.started
            if all(map(asleep, new)) or time.monotonic() > deadline:
                self.started |= new
                return
            time.sleep(0.05)

    def _dump(self, pid: int) -> None:
        """A server that has only just been started cannot be asked yet."""
        deadline = time.monotonic() + 30
        while pid in self._servers():
            # vgdb breaks into a server that does not answer in time, which is safe only once it is asleep.
            asking = f"{_as_the_user_of(pid)} vgdb {self.pipes} --pid={pid} --max-invoke-ms=100 dump"
            outcome = self.keeper.run(f"{_UNSET}; {asking}", 30)
            if not outcome["status"]:
                return
            if time.monotonic() > deadline:
                name = read(f"/proc/{pid}/cmdline").replace("\0", " ").strip()[-100:]
                cause = "it did not answer" if outcome["timed_out"] else outcome["stderr"]
                raise OSError(f"valgrind could not count the server process `{name}`: {cause}")
            time.sleep(0.1)
