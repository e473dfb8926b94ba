"""Kill or cut off a worker, the scheduler or the client at a seeded moment of a bisect, and see how it ends."""

import argparse
import json
import random
import signal
import subprocess
from contextlib import closing
from pathlib import Path

from benchmarks.cluster.hosts import Hosts
from benchmarks.common import ABTEST, commit, scratch

FAULTS = (
    "a worker is killed",
    "a worker is cut off",
    "the scheduler is killed",
    "the client is killed",
    "the client is interrupted",
)
_CONFIG = """build: 'true'
scenarios: {main: {setup: sleep 1000 &, run: sh cost.sh, metric: {regex: 'cost (\\d+)'}}}
"""


def attempt(seed: int, repo: Path) -> str | None:
    """What went wrong, if anything. A worker is cut off by stopping its process, so it neither answers nor ends."""
    rng, fault = random.Random(seed), FAULTS[seed % len(FAULTS)]
    slow = rng.randrange(8)
    for changed in (False, True):
        terms = [f"t=$((t + {500 * (changed and n == slow)})) # {n} {changed}" for n in range(8)]
        commit(
            repo, "Change", {"cost.sh": ("\n" * 8).join(["t=1000", *terms, "echo cost $t\n"]), "abtest.yaml": _CONFIG}
        )
    with closing(Hosts(repo.parent / "hosts")) as hosts:
        victim = rng.choice(hosts.add(count=2))
        command = [*ABTEST, "bisect", "HEAD", "--cluster", hosts.address, "--format", "json", "--seed", str(seed)]
        with subprocess.Popen(command, cwd=repo, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as client:
            for _ in zip(range(rng.randrange(3, 14)), client.stderr, strict=False):  # so many lines of progress
                pass
            target = victim if "worker" in fault else hosts.scheduler if "scheduler" in fault else client
            target.send_signal(
                {"off": signal.SIGSTOP, "interrupted": signal.SIGINT}.get(fault.split()[-1], signal.SIGKILL)
            )
            printed, said = client.communicate()
        victim.send_signal(signal.SIGCONT)
        if left := hosts.left_behind():
            return f"left behind: {left}"
        if "worker" not in fault:
            if "scheduler" in fault:
                hosts.start_scheduler()
            again = subprocess.run([*ABTEST, "resume", "--format", "json"], cwd=repo, capture_output=True, text=True)
            printed, said = again.stdout, said + again.stderr
        findings = json.loads(printed or "{}").get("scenarios", [{}])[0].get("findings", [])
        if "Traceback" in said or [hunk["id"] for each in findings for hunk in each["hunks"]] != [f"0001#{slow + 1}"]:
            return f"found {findings}: {said[-1500:]}"
        left = hosts.left_behind()
        return f"left behind in the end: {left}" if left else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 50), metavar=("FIRST", "END"))
    for number in range(*parser.parse_args().seeds):
        with scratch() as folder:
            print(f"{number}, {FAULTS[number % len(FAULTS)]}: {attempt(number, folder) or 'right'}", flush=True)
