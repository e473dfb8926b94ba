"""Time and memory on large inputs, each at its size and at a tenth of it."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from abtest.agent.system import processes
from abtest.experiments import lookup
from benchmarks.common import ABTEST, commit, git, scratch
from benchmarks.postgres import source

_COST = ["--metric", r"cost (\d+)"]


def watched(repo: Path, *command: str) -> tuple[bytes, float, float]:
    """What it prints, its seconds, and the peak megabytes of abtest and its agent together."""
    with tempfile.TemporaryFile() as out:
        start, peaks = time.monotonic(), {}
        with subprocess.Popen(command, cwd=repo, stdout=out, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                for pid in (process.pid, *processes.children(process.pid)):
                    if pid == process.pid or "agent.serve" in processes.read(f"/proc/{pid}/cmdline"):
                        peaks[pid] = max(peaks.get(pid, 0), processes.peak_memory(pid))
                time.sleep(0.02)
        out.seek(0)
        return out.read(), time.monotonic() - start, sum(peaks.values()) / 2**20


@contextmanager
def _two_releases(share: int) -> Iterator[Path]:
    """PostgreSQL 17, and on it one commit with one in so many of the files that 18 changes."""
    with scratch() as repo:
        commit(repo, "Start", {"empty": ""})
        for version in (17, 18):
            git(repo, "fetch", "--quiet", source.checkout(version, None), f"HEAD:refs/tags/v{version}")
        git(repo, "checkout", "--quiet", "--detach", "v17")
        changed = git(repo, "diff", "--name-only", "--no-renames", "-z", "v17", "v18").split("\0")[:-1]
        kept = sorted({*changed[::share], "configure.ac"})
        git(repo, "restore", "--source=v18", "--staged", "--worktree", "--", *kept)
        git(repo, "commit", "--quiet", "--message=18")
        yield repo


def hunks(share: int) -> str:
    with _two_releases(share) as repo:
        _, of_git, _ = watched(repo, "git", "diff", "HEAD^", "HEAD")
        printed, seconds, memory = watched(repo, *ABTEST, "hunks", "HEAD", "--format", "json")
    count = len(json.loads(printed)["patches"][0]["hunks"])
    return f"{count} hunks in {seconds:.1f} s, {seconds / of_git:.1f} times git diff's {of_git:.1f} s; {memory:.0f} MB"


def bisect(share: int) -> str:
    run = "grep -q 'AC_INIT.*\\[18' configure.ac && echo cost 120 || echo cost 100"
    with _two_releases(share) as repo:
        printed, seconds, memory = watched(
            repo, *ABTEST, "bisect", "HEAD", "--build", "true", "--run", run, *_COST, "--format", "json"
        )
    result = json.loads(printed)
    blamed = [hunk["file"] for finding in result["scenarios"][0]["findings"] for hunk in finding["hunks"]]
    return f"blames {blamed} in {result['cost']['builds']} builds and {seconds:.0f} s; {memory:.0f} MB"


def artifact(share: int) -> str:
    with scratch() as repo:
        for cost in (100, 120):
            commit(repo, "Change", {"cost.sh": f"echo cost {cost}\n"})
        build = f"(pwd; head -c {2**30 // share} /dev/zero) >large && chmod +x large"
        printed, seconds, memory = watched(
            repo, *ABTEST, "compare", "HEAD", "--build", build, "--run", "sh cost.sh", *_COST
        )
    return f"{printed.decode().splitlines()[0]} {seconds:.0f} s; {memory:.0f} MB"


def large_program(repo: Path, size: int) -> tuple[str, float, float]:
    """The report, seconds and megabytes. Half of it is a table from an archive, and half is never loaded."""
    half = f".fill {size // 8}, 4, 7"
    table = f'.section .rodata.table,"a"\n.globl table\ntable: {half}\n.section .debug_large\n{half}\n'
    main = (
        "#include <stdio.h>\nextern int table[];\nint cost(void) { return COST; }\n"
        f'int main(void) {{ printf("cost %d\\n", cost() + table[{size // 8 - 1}] - 7); }}\n'
    )
    for cost in (100, 120):
        commit(repo, "Change", {"table.s": table, "main.c": main.replace("COST", str(cost))})
    build = "as --noexecstack table.s -o table.o && ar rcs libtable.a table.o && cc main.c libtable.a -o app"
    options = ["--build", f"{build} && rm table.o libtable.a", "--run", "./app", "--budget", "20m", *_COST]
    printed, seconds, memory = watched(repo, *ABTEST, "compare", "HEAD", *options, "--format", "json")
    return printed.decode(), seconds, memory


def binary(share: int) -> str:
    with scratch() as repo:
        printed, seconds, memory = large_program(repo, 2**30 // share)
    (scenario,) = json.loads(printed)["scenarios"]
    return f"{scenario['overall']['verdict']}, moving {scenario['layouts']['varied']}; {seconds:.0f} s; {memory:.0f} MB"


def _trials(files: int) -> tuple[float, float]:
    """The seconds to set up the first trial, and the median of the later ones."""
    with scratch() as repo:
        commit(repo, "Start", {f"{number // 100}/{number}.txt": f"{number}\n" for number in range(files)})
        for cost in (1000, 1050):
            commit(repo, "Change", {"cost.sh": f"echo cost $(({cost} + ABTEST_SEED * {cost} / 7 % 41))\n"})
        options = ["--run", "sh cost.sh", *_COST, "--precision", "0.5", "--budget", "5m", "--seed", "1"]
        printed, _, _ = watched(repo, *ABTEST, "compare", "HEAD", *options, "--format", "json")
        first, *later = (trial.overhead for trial in lookup.trials(json.loads(printed)["id"]))
        os.sync()
    return first, median(later)


def tree(share: int) -> str:
    (first, later), (_, of_few) = _trials(100_000 // share), _trials(1000)
    return f"first trial {first:.1f} s; later ones {later:.3f} s, {later / of_few:.1f} times those of 1,000 files"


if __name__ == "__main__":
    rows = {row.__name__: row for row in (hunks, bisect, artifact, binary, tree)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=rows)
    parser.add_argument("--shares", type=int, nargs="+", default=[10, 1])
    arguments = parser.parse_args()
    for name in arguments.rows:
        for divisor in arguments.shares:
            print(f"{name}, 1/{divisor}: {rows[name](divisor)}", flush=True)
