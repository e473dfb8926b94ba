"""Run a scenario once under perf, with the arm's servers."""

from __future__ import annotations

import os
from shlex import quote

from ..cache.folders import remove
from ..protocol import CommandFailed
from ..shell.keeper import Keeper
from ..system.processes import read

_EVENTS = (
    "task-clock,context-switches,page-faults,cycles,instructions,branches,branch-misses,cache-references,"
    "cache-misses,L1-icache-load-misses,stalled-cycles-frontend,stalled-cycles-backend"
)
_COMMANDS = {
    # cpu-clock exists on every machine, virtual ones too.
    "record": "perf record -q -N -B --no-bpf-event -e cpu-clock -F 4999",
    "stat": "LC_ALL=C perf stat -x, -e " + _EVENTS,
}


def observe(keeper: Keeper, tool: str, line: str, timeout: float, folder: str) -> list[str]:
    """Returns perf's text, once for the command and once for the servers if there are any."""
    remove(folder)
    os.mkdir(folder)
    outputs = [folder + "/command"]
    locale = 'env ${LC_ALL+LC_ALL="$LC_ALL"}'
    command = f"env {_COMMANDS[tool]} -o {quote(outputs[0])} -- env -u LC_ALL {locale} sh -c {quote(line)}"
    servers = keeper.ask("servers")
    if servers:  # the outer perf watches them, and what they fork, for as long as the inner one runs
        outputs.append(folder + "/servers")
        command = f"env {_COMMANDS[tool]} -o {quote(outputs[1])} -p {','.join(map(str, servers))} -- {command}"
    outcome = keeper.run(command, timeout + 30, ("stdout", "merged"))
    if outcome["status"]:
        outcome["phase"] = "perf " + tool
        raise CommandFailed(outcome)
    if tool == "stat":
        return [read(path) for path in outputs]
    report = "perf report -f --stdio -q --no-inline -t '\t' -F sample,dso,sym -i "
    return [keeper.run(report + quote(path), 600, ("stdout", "output"))["stdout"] for path in outputs]
