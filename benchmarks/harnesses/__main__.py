"""Seconds to a verdict at 5% on ordinary suites, against an earlier release and against the harnesses' own tools.

The sides take their tries in turn, on one core. abtest's seconds are of the whole command, with its builds cached.
"""

import argparse
import json
import os
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.common import ABTEST, CORE, commit, earlier_release, git, noise, scratch
from benchmarks.harnesses import rivals, suites
from benchmarks.harnesses.suites import SLOW_FUNCTION, SLOW_SIZE, TWENTY, TWO_HUNDRED, Shape

_PATCHES = ("harmless", "slower")


class Try(NamedTuple):
    seconds: float
    slower: set[str]  # the benchmarks that it has called so
    is_decided: bool = True

    def outcome(self, patch: str) -> str:
        is_planted = [name.lower().endswith(f"work{SLOW_FUNCTION}_{SLOW_SIZE}") for name in self.slower]
        if (patch == "harmless" and self.slower) or not all(is_planted):
            return "false alarm"
        if not self.is_decided:
            return "undecided"
        return "missed" if patch == "slower" and not self.slower else "right"


def _write(repo: Path, harness: str, shape: Shape) -> None:
    """Among twenty, both patches reach every benchmark. Among two hundred, the slower one reaches five."""
    language = suites.BY_HARNESS[harness]
    commit(repo, "Start", language.files(shape))
    git(repo, "tag", "base")
    for patch in _PATCHES:
        is_slower = patch == "slower"
        commit(repo, patch, language.files(shape, shape is TWENTY or not is_slower, is_slower))
        git(repo, "tag", patch)
        git(repo, "checkout", "--quiet", "base")


def _abtest(repo: Path, patch: str, budget: str, variables: dict[str, str]) -> Try:
    options = ["--threshold", str(rivals.THRESHOLD), "--budget", budget, "--cpus", str(CORE), "--runner", "local"]
    start = time.monotonic()
    command = [*ABTEST, "compare", f"base..{patch}", "--gate", *options, "--format", "json"]
    done = subprocess.run(command, cwd=repo, env=os.environ | variables, capture_output=True)
    seconds = time.monotonic() - start
    if done.returncode not in (0, 1, 3):
        raise SystemExit(done.stderr.decode(errors="replace")[-2000:])
    rows = json.loads(done.stdout)["scenarios"]
    slower = {row["metric"]["benchmark"] for row in rows if row["overall"]["verdict"] == "slower"}
    return Try(seconds, slower, is_decided=done.returncode != 3)


def _plain_builds(repo: Path, harness: str) -> dict[str, Path]:
    trees = {tag: repo.parent / tag for tag in ("base", *_PATCHES)}
    for tag, tree in trees.items():
        git(repo, "worktree", "add", "--quiet", "--detach", tree, tag)
        rivals.build(harness, tree)
    return trees


def _measure(repo: Path, harness: str, shape: Shape, options: argparse.Namespace) -> None:
    releases = {"abtest": {}, **({options.against: earlier_release(options.against)} if options.against else {})}
    budgets = {"abtest": options.budget, options.against: options.its_budget}
    for variables in releases.values():
        for patch in options.patch:  # so that the builds are cached
            build_only = [*ABTEST, "compare", f"base..{patch}", "--run", "true", "--metric", "wall", "--budget", "1ms"]
            subprocess.run(
                [*build_only, "--runner", "local"], cwd=repo, env=os.environ | variables, capture_output=True
            )
    trees = _plain_builds(repo, harness) if options.rivals else {}
    for machine in options.machine:
        tries: dict[tuple[str, str], list[Try]] = defaultdict(list)
        with noise(machine == "noisy"):
            for patch in options.patch * options.repeats:
                for side, variables in releases.items():
                    tries[patch, side].append(_abtest(repo, patch, budgets[side], variables))
                if trees:
                    rival, start = rivals.BY_HARNESS[harness], time.monotonic()
                    seconds_each = tries[patch, "abtest"][-1].seconds / 2 / (shape.functions * len(shape.sizes))
                    slower = rival((trees["base"], trees[patch]), seconds_each)
                    tries[patch, rival.__name__].append(Try(time.monotonic() - start, slower))
        for (patch, side), made in tries.items():
            outcomes = ", ".join(f"{each.outcome(patch)} in {each.seconds:.0f} s" for each in made)
            print(
                f"{harness}, {machine}, {patch}, {side}: median {median(t.seconds for t in made):.1f} s; {outcomes}",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--harness", nargs="+", choices=suites.BY_HARNESS, default=list(suites.BY_HARNESS))
    parser.add_argument("--patch", nargs="+", choices=_PATCHES, default=list(_PATCHES))
    parser.add_argument("--machine", nargs="+", choices=("quiet", "noisy"), default=["quiet", "noisy"])
    parser.add_argument("--large", action="store_true", help="200 benchmarks in the place of 20")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--budget", default="30s")
    parser.add_argument("--against", metavar="COMMIT", help="also measure with this release of abtest")
    parser.add_argument("--its-budget", default="10m")
    parser.add_argument("--rivals", action="store_true", help="also the harness's own tool; Go needs benchstat")
    arguments = parser.parse_args()
    for name in arguments.harness:
        with scratch() as folder:
            _write(folder, name, TWO_HUNDRED if arguments.large else TWENTY)
            _measure(folder, name, TWO_HUNDRED if arguments.large else TWENTY, arguments)
