"""Where Python's time goes, by py-spy; and how often its functions are called, by cProfile."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import time
from collections import Counter, defaultdict

from ..protocol import PlainFrame, ScenarioSpec, Stacks
from ..running.arms import PlacedArm
from ..running.stage import Stage
from ..system import processes
from .python_hook import StartUpHook

_RATE = 1000
_OPTIONS = f"record --rate {_RATE} --nonblocking --idle --full-filenames --format raw"
# A short program would be over before py-spy has found it. So it calls py-spy itself, and waits until that is ready.
_ATTACHING = """\
import os, time
_start_up = time.process_time()
_errors = "%s/errors.%d" % ({folder!r}, os.getpid())
try:
    import ctypes
    ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_ulong(-1))  # PR_SET_PTRACER: any process of this user
except ImportError:
    pass
os.system("'%s' {options} -p %d -o '%s/stacks.%d' >'%s' 2>&1 </dev/null &"
          % ({spy!r}, os.getpid(), {folder!r}, os.getpid(), _errors))
for _ in range(2000):
    if os.path.exists(_errors) and os.path.getsize(_errors):
        break
    time.sleep(0.001)
with open("%s/start.%d" % ({folder!r}, os.getpid()), "w") as _file:
    _file.write(str(_start_up))
"""
_COUNTING = """\
import atexit, cProfile, json, os
def _name(code):
    return code if isinstance(code, str) else getattr(code, "co_qualname", code.co_name)  # as py-spy has it
def _report():
    _profile.disable()
    rows = [(row, call) for row in _profile.getstats() for call in row.calls or ()]
    edges = [(_name(call.code), _name(row.code), call.callcount) for row, call in rows]
    with open("%s/calls.%d" % ({folder!r}, os.getpid()), "w") as file:
        json.dump(edges, file)
atexit.register(_report)
_profile = cProfile.Profile()
_profile.enable()
"""
_FRAME = re.compile(r"(.*?) \((.*?)(?::(\d+))?\)")
_START_UP: PlainFrame = ("(Python's start-up)", "", 0, False)
_WHERE_THREADS_REST = ("/threading.py", "/selectors.py", "/concurrent/futures/thread.py")
_TURNS_AT_ONCE = 20


def stacks(stage: Stage, index: int, spy: str, seconds: float) -> Stacks:
    """By the wall clock, so waits and the kernel's work count for the function that asked for them."""
    arm = stage.arms[index]
    hook = StartUpHook(arm, _ATTACHING, spy=spy, options=_OPTIONS)
    servers = arm.keeper.ask("servers")
    spies = [_attached(spy, pid, hook.folder) for pid in servers if "python" in processes.read(f"/proc/{pid}/maps")]
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        line = stage.prepared(index).repeated(_TURNS_AT_ONCE if arm.resident else 1)
        hook.run(line, stage.scenario["timeout"])
    for each in spies:
        each.send_signal(signal.SIGINT)
        each.communicate()
    while time.monotonic() < deadline + 5 and any(map(processes.living, set(arm.keeper.ask("servers")) - set(servers))):
        time.sleep(0.01)  # py-spy writes once its process has ended
    found: Counter[tuple[PlainFrame, ...]] = Counter()
    for row in "".join(hook.written("stacks")).splitlines():
        stack, _, count = row.rpartition(" ")
        frames = tuple(_frame(arm, each) for each in map(_FRAME.fullmatch, stack.split(";")) if each)
        if frames and hook.folder not in stack and not frames[-1][1].endswith(_WHERE_THREADS_REST):
            found[frames] += int(count)
    if not found:
        raise OSError("py-spy saw no Python. " + "".join(hook.written("errors")[:1]).strip()[-300:])
    found[(_START_UP,)] = round(_RATE * sum(float(text or 0) for text in hook.written("start")))
    return [(list(frames), count) for frames, count in found.items()]


def _attached(spy: str, pid: int, folder: str) -> subprocess.Popen[bytes]:
    command = [spy, *_OPTIONS.split(), "-p", str(pid), "-o", f"{folder}/stacks.{pid}"]
    with open(f"{folder}/errors.{pid}", "wb") as errors:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors)
    assert process.stdout is not None
    process.stdout.readline()
    return process


def _frame(arm: PlacedArm, found: re.Match[str]) -> PlainFrame:
    name, path = found[1], found[2]
    if not path.startswith("<"):
        path = os.path.normpath(os.path.join(arm.folder, path))
    is_own = path.startswith(arm.folder + "/")
    is_named = not name.endswith(">") or name == "<module>"  # a comprehension counts for its function
    return name, os.path.relpath(path, arm.folder) if is_own else path, int(found[3] or 0), is_own and is_named


def calls(arm: PlacedArm, scenario: ScenarioSpec) -> dict[str, dict[str, float]]:
    """By callee and caller."""
    hook = StartUpHook(arm, _COUNTING)
    hook.run_a_whole_process(scenario)
    found: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for text in hook.written("calls"):
        for callee, caller, count in json.loads(text or "[]"):
            found[callee][re.sub(r"(\.<\w+>)+$", "", caller)] += count
    return found
