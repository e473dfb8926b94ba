"""Kill abtest at seeded moments of a bisect, resume it, and look for what is lost, left behind or touched."""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from abtest.agent.system import processes
from abtest.runners import container
from benchmarks.common import ABTEST, commit, scratch

CULPRIT = "0001#3"
_CONFIG = """image: c
build: cc main.c -o app
scenarios:
  main:
    setup: setsid sleep {mark} &
    run: ./app
    metric: {{regex: 'cost (\\d+)'}}
"""


def prepare(repo: Path) -> str:
    """Returns a word that is in the command line of each arm's daemon, and of nothing else."""
    mark = f"9999.{random.SystemRandom().randrange(10**12)}"
    for title, costs in (("Base", (0, 0, 0, 0)), ("Change", (1, 2, 200, 3))):
        functions = "".join(f"int f{n}(void) {{ return {cost}; }}" + "\n" * 8 for n, cost in enumerate(costs))
        main = 'int main(void) { printf("cost %d\\n", 1000 + f0() + f1() + f2() + f3()); }\n'
        commit(
            repo, title, {"main.c": f"#include <stdio.h>\n{functions}{main}", "abtest.yaml": _CONFIG.format(mark=mark)}
        )
    return mark


def fingerprint(repo: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in repo.rglob("*") if path.is_file()}


def leftovers(mark: str, runner: str) -> list[str]:
    home = os.environ["ABTEST_HOME"]
    lines = (processes.read(f"/proc/{pid}/cmdline") for pid in filter(str.isdigit, os.listdir("/proc")))
    left = [line for line in lines if f"sleep\0{mark}" in line or home in line]
    if runner == "docker":
        label = {"label": f"abtest={container.volume_name()}"}
        left += [found["Id"] for found in container.connect().api.containers(all=True, filters=label)]
    return left


def bisect(repo: Path, runner: str) -> subprocess.Popen[str]:
    command = [*ABTEST, "bisect", "HEAD~..", "--runner", runner, "--format", "json"]
    return subprocess.Popen(command, cwd=repo, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def strike(process: subprocess.Popen[str], how: str) -> None:
    """`family` kills the local agent and its keepers too, and spares the daemons."""
    family = [
        pid for pid in processes.descendants(process.pid) if "agent.serve" in processes.read(f"/proc/{pid}/cmdline")
    ]
    process.send_signal(getattr(signal, how.replace("family", "SIGKILL")))
    for pid in family if how == "family" else ():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.communicate()


def faults_of_resuming(repo: Path, mark: str, runner: str, before: dict[Path, bytes]) -> Iterator[str]:
    done = subprocess.run([*ABTEST, "resume", "--format", "json"], cwd=repo, capture_output=True, text=True)
    # Killed before it had a plan, there is nothing to resume, and nothing was lost.
    printed = bisect(repo, runner).communicate()[0] if "has no experiments" in done.stderr else done.stdout
    findings = [f for scenario in json.loads(printed).get("scenarios", []) for f in scenario["findings"]]
    if [hunk["id"] for finding in findings for hunk in finding["hunks"]] != [CULPRIT]:
        yield f"wrong result: {done.stderr[-500:]}"
    yield from (f"left behind: {what!r}" for what in leftovers(mark, runner))
    if fingerprint(repo) != before:
        yield "the repository changed"


def attempt(runner: str, how: str, moment: float) -> tuple[float, list[str]]:
    """Returns how long abtest lived, and the faults."""
    with scratch() as repo:
        mark, before, start = prepare(repo), fingerprint(repo), time.monotonic()
        process = bisect(repo, runner)
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=moment)
        lived = time.monotonic() - start
        if process.returncode is None:
            strike(process, how)
        faults = list(faults_of_resuming(repo, mark, runner, before))
        if runner == "docker":
            container.connect().volumes.get(container.volume_name()).remove()
    return lived, faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    whole = {runner: min(attempt(runner, "SIGINT", 900)[0] for _ in range(2)) for runner in ("local", "docker")}
    failed = struck = 0
    while struck < arguments.kills:
        runner = ("local", "docker")[struck % 2]
        how = rng.choice(["SIGKILL", "SIGKILL", "SIGTERM", "SIGINT", *["family"] * (runner == "local")])
        moment = rng.uniform(0.05, 1) * whole[runner]
        lived, faults = attempt(runner, how, moment)
        struck += lived >= moment
        failed += bool(faults)
        print(
            f"{runner:7}{how:8} at {moment:4.1f} s:",
            "; ".join(faults) or ("fine" if lived >= moment else "ended first"),
            flush=True,
        )
    print(f"{failed} of {struck} kills went wrong")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
