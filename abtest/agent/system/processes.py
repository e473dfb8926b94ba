"""Find, account for and end the processes below this one, daemons included."""

from __future__ import annotations

import contextlib
import ctypes
import os
import resource
import signal
import sys
import time
from typing import NamedTuple, Sequence

LINUX = sys.platform == "linux"
TICK = 1 / os.sysconf("SC_CLK_TCK")
# A kernel may be built without that file. Every process must then be asked for its parent, which is slower.
_LISTS_CHILDREN = os.path.exists(f"/proc/self/task/{os.getpid()}/children")
_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36
_CAPABILITIES_VERSION_3 = 0x20080522
_ASK, _ADDR_NO_RANDOMIZE = 0xFFFFFFFF, 0x40000  # for personality(2)


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int  # in the file
    path: str


def exit_on_signal(number: int, frame: object) -> None:
    raise SystemExit(0)


def adopt_orphans() -> None:
    """A daemon that leaves its process group and session still stays below this process."""
    if LINUX:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def allow_inspection(is_allowed: bool) -> None:
    """Whether others of this user may trace this process, and open its memory. Programs that it starts allow that."""
    if LINUX:
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, is_allowed, 0, 0, 0)


def pin(cpus: Sequence[int]) -> None:
    """This process, and those that it starts from now on."""
    if cpus and LINUX:
        os.sched_setaffinity(0, cpus)


def give_up_capabilities() -> None:
    """Podman hands a container's capabilities even to a user that is not root. It must precede any thread."""
    this_thread, none = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(this_thread, none):
        raise OSError(ctypes.get_errno(), "The container's capabilities could not be given up")


def limit_open_files(most: int = 1 << 20) -> None:
    """Some engines allow about 2**30. valgrind dies of that, and other programs take minutes to close them all."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limits[1] > most:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(limits[0], most), most))


def may_fix_addresses() -> bool:
    """Docker's default seccomp profile, for one, refuses it."""
    before = _personality(_ASK)
    allowed = _personality(before | _ADDR_NO_RANDOMIZE) != -1
    _personality(before)
    return allowed


def fix_addresses() -> None:
    """Of the programs that this process and its descendants start."""
    _personality(_personality(_ASK) | _ADDR_NO_RANDOMIZE)


def _personality(flags: int) -> int:
    return int(ctypes.CDLL(None).personality(ctypes.c_ulong(flags)))


def read(path: str) -> str:
    """A file of /proc or /sys; empty if it is gone, as a process can be at any moment."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def scheduled(pid: int) -> tuple[float, float]:
    """The seconds that its first thread has spent on a core, and waiting for one."""
    running, queued = read(f"/proc/{pid}/schedstat").split()[:2] or ("0", "0")
    return int(running) / 1e9, int(queued) / 1e9


def threads(pid: int) -> list[int]:
    try:
        return [int(name) for name in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return []


def children(pid: int) -> list[int]:
    if not _LISTS_CHILDREN:
        return _children_by_parent().get(pid, [])
    return [int(child) for tid in threads(pid) for child in read(f"/proc/{pid}/task/{tid}/children").split()]


def descendants(pid: int | None = None) -> list[int]:
    found = [pid or os.getpid()]
    by_parent = None if _LISTS_CHILDREN else _children_by_parent()
    for parent in found:
        found += children(parent) if by_parent is None else by_parent.get(parent, [])
    return found[1:]


def _children_by_parent() -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    for pid in filter(str.isdigit, os.listdir("/proc") if LINUX else ()):
        for parent in _stat(f"/proc/{pid}")[1:2]:
            found.setdefault(int(parent), []).append(int(pid))
    return found


def code_mappings(pid: int) -> list[Mapping]:
    mappings = []
    for row in read(f"/proc/{pid}/maps").splitlines():
        addresses, rights, offset, _, _, *path = row.split(maxsplit=5)
        if "x" in rights:
            start, end = (int(address, 16) for address in addresses.split("-"))
            mappings.append(Mapping(start, end, int(offset, 16), "".join(path)))
    return mappings


def _stat(path: str) -> list[str]:
    """The fields after the command's name, which may itself hold spaces and brackets."""
    return read(path + "/stat").rpartition(")")[2].split()


def asleep(pid: int) -> bool:
    return _stat(f"/proc/{pid}")[:1] == ["S"]


def disowns_children(pid: int) -> bool:
    """It ignores SIGCHLD, so the kernel keeps no account of the children that it has had."""
    return any(int(ignored) >> (signal.SIGCHLD - 1) & 1 for ignored in _stat(f"/proc/{pid}")[30:31])


def _thread_states(pid: int) -> list[str]:
    return [state for tid in threads(pid) for state in _stat(f"/proc/{pid}/task/{tid}")[:1]]


def living(pid: int) -> bool:
    return any(state not in "ZX" for state in _thread_states(pid))


def runnable() -> int:
    return sum(_thread_states(pid).count("R") for pid in descendants())


def cpu_seconds() -> float:
    """Used so far by all descendants, living or dead."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    total = usage.ru_utime + usage.ru_stime
    for pid in descendants():
        total += own_cpu_seconds(pid)
        # Children that a server has reaped are known only to the tick.
        total += sum(map(int, _stat(f"/proc/{pid}")[13:15])) * TICK
    return total


def own_cpu_seconds(pid: int) -> float:
    """To the nanosecond; zero once it is gone."""
    try:
        return time.clock_gettime(~pid << 3 | 2)  # clock_getcpuclockid(pid)
    except OSError:
        return 0


def reset_peak_memory(pid: int) -> None:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/clear_refs", "w") as file:
        file.write("5")


def peak_memory(pid: int) -> int:
    fields = read(f"/proc/{pid}/status").partition("VmHWM:")[2].split()
    return int(fields[0]) * 1024 if fields else 0


def allowed_cores() -> list[int]:
    """Every core that this process or a descendant may run on."""
    cores: set[int] = set()
    for pid in [os.getpid(), *descendants()]:
        for thread in threads(pid):
            with contextlib.suppress(OSError):
                cores |= os.sched_getaffinity(thread)
    return sorted(cores)


def reap() -> bool:
    """Whether there was any child, living or dead."""
    found = False
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            found = True
        return True
    return found


def kill_descendants() -> None:
    deadline = time.monotonic() + 10  # a process in uninterruptible sleep cannot be made to go
    while time.monotonic() < deadline:
        reap()
        left = descendants()
        if not left:
            return
        for pid in left:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.002)


def kill_strays(folder: str, labels: tuple[str, ...]) -> None:
    """What a killed agent and its keepers left: programs from `folder`, or with a label in their environment."""
    for pid in filter(str.isdigit, os.listdir("/proc") if LINUX else ()):
        with contextlib.suppress(OSError):
            labelled = any(variable.startswith(labels) for variable in read(f"/proc/{pid}/environ").split("\0"))
            if int(pid) != os.getpid() and (labelled or os.readlink(f"/proc/{pid}/exe").startswith(folder + "/")):
                os.kill(int(pid), signal.SIGKILL)
