"""Kill abtest at seeded moments of a bisect, resume it, and look for what is lost, left behind or touched.

Filling a disk takes root, since a small one is mounted for it.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from docker.errors import APIError

from abtest.agent.system import processes
from abtest.runners import container
from benchmarks.common import ABTEST, commit, scratch

CULPRIT = "0001#3"
_ANYWHERE = ["SIGKILL", "SIGTERM", "SIGINT", "agent", "full disk"]
_WAYS = {"docker": _ANYWHERE, "local": [*_ANYWHERE, "family", "cut cache", "cut cache"]}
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


def _kill_agent(process: subprocess.Popen[str], runner: str) -> None:
    if runner == "docker":
        for found in container.connect().api.containers(filters={"label": f"abtest={container.volume_name()}"}):
            with suppress(APIError):  # it has just ended
                container.connect().api.kill(found["Id"])
    _kill(_agents(processes.children(process.pid)))


def _agents(pids: list[int]) -> list[int]:
    return [pid for pid in pids if "agent.serve" in processes.read(f"/proc/{pid}/cmdline")]


def _kill(pids: list[int]) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@contextmanager
def _small_disk(home: Path) -> Iterator[None]:
    home.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "abtest-kills", home], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", home], check=True)


@contextmanager
def _filled(home: Path) -> Iterator[None]:
    with tempfile.TemporaryFile(dir=home, buffering=0) as ballast:
        with suppress(OSError):
            while ballast.write(bytes(1 << 20)):
                pass
        yield


def _truncate_some(cache: Path, rng: random.Random) -> None:
    """As a loss of power may."""
    share = rng.choice([0.05, 0.3, 1])
    for path in sorted(cache.rglob("*")):
        with suppress(OSError):  # the agent may still be clearing up
            if path.is_file() and not path.is_symlink() and rng.random() < share:
                os.truncate(path, int(path.stat().st_size * rng.choice([0, rng.random()])))


def strike(process: subprocess.Popen[str], how: str, runner: str, rng: random.Random) -> Iterator[str]:
    """Yields what is wrong with the way in which abtest ended."""
    home = Path(os.environ["ABTEST_HOME"])
    with _filled(home) if how == "full disk" else nullcontext():
        if how == "agent":
            _kill_agent(process, runner)
        elif how in ("family", "cut cache"):  # the agent and its keepers too, but not the daemons
            _kill([process.pid, *_agents(processes.descendants(process.pid))])
        elif how != "full disk":
            process.send_signal(getattr(signal, how))
        printed, said = process.communicate()
    if how == "cut cache":
        _truncate_some(home / "cache", rng)
    if how in ("agent", "full disk") and ("Traceback" in said or "bug in abtest" in said):
        yield f"no clear message: {said[-500:]}"
    elif how in ("agent", "full disk") and process.returncode != 2 and _blamed(printed) != [CULPRIT]:
        yield f"a wrong result, with status {process.returncode}: {said[-500:]}"


def _blamed(printed: str) -> list[str]:
    findings = [f for scenario in json.loads(printed).get("scenarios", []) for f in scenario["findings"]]
    return [hunk["id"] for finding in findings for hunk in finding["hunks"]]


def faults_of_resuming(repo: Path, mark: str, runner: str, before: dict[Path, bytes]) -> Iterator[str]:
    done = subprocess.run([*ABTEST, "resume", "--format", "json"], cwd=repo, capture_output=True, text=True)
    # Killed before it had a plan, there is nothing to resume, and nothing was lost.
    printed = bisect(repo, runner).communicate()[0] if "has no experiments" in done.stderr else done.stdout
    if _blamed(printed) != [CULPRIT]:
        yield f"wrong result: {done.stderr[-500:]}"
    yield from (f"left behind: {what!r}" for what in leftovers(mark, runner))
    if fingerprint(repo) != before:
        yield "the repository changed"


def attempt(runner: str, how: str, moment: float, rng: random.Random) -> tuple[float, list[str]]:
    """Returns how long abtest lived, and the faults."""
    with scratch() as repo, _small_disk(Path(os.environ["ABTEST_HOME"])) if how == "full disk" else nullcontext():
        mark, before, start = prepare(repo), fingerprint(repo), time.monotonic()
        process = bisect(repo, runner)
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=moment)
        lived = time.monotonic() - start
        faults = list(strike(process, how, runner, rng)) if process.returncode is None else []
        faults += faults_of_resuming(repo, mark, runner, before)
        if runner == "docker":
            container.connect().volumes.get(container.volume_name()).remove()
    return lived, faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    whole = {runner: min(attempt(runner, "SIGINT", 900, rng)[0] for _ in range(2)) for runner in ("local", "docker")}
    failed = struck = 0
    while struck < arguments.kills:
        runner = ("local", "docker")[struck % 2]
        how = rng.choice(_WAYS[runner])
        moment = rng.uniform(0.05, 1) * whole[runner]
        lived, faults = attempt(runner, how, moment, rng)
        struck += lived >= moment
        failed += bool(faults)
        print(
            f"{runner:7}{how:10} at {moment:4.1f} s:",
            "; ".join(faults) or ("fine" if lived >= moment else "ended first"),
            flush=True,
        )
    print(f"{failed} of {struck} kills went wrong")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
