"""What abtest itself costs: between runs, within a run, at start-up, and on a large patch."""

import os
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

import abtest
from abtest.experiments import lookup
from benchmarks import hyperfine
from benchmarks.common import ABTEST, commit, scratch


def _seconds_and_bytes(command: list[str | Path], folder: Path) -> tuple[float, int]:
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def _runs(repo: Path) -> None:
    for text in "12":
        commit(repo, text, {"true.c": f"int main(void) {{ return 0 * {text}; }}"})
    subprocess.run("cc true.c -o ../true", shell=True, cwd=repo, check=True)
    for image in (None, "c"):
        result = abtest.compare("HEAD~..", repo=repo, build="cc true.c -o true", run="./true", image=image, budget="4s")
        gaps = []
        for trial in lookup.trials(result.id):
            rows = zip(trial.starts, trial.values["wall"], strict=True)
            runs = sorted(run for starts, walls in rows for run in zip(starts, walls, strict=True))
            gaps += [following - start - wall for (start, wall), (following, _) in pairwise(runs)]
        theirs = hyperfine.results([repo.parent / "true"], 1000, result.conditions.image_id)[0]["median"]
        print(
            f"{result.conditions.runner}: {1000 * median(gaps):.2f} ms between runs; a trivial command takes",
            f"{1000 * result.scenarios[0].overall.before:.2f} ms, and {1000 * theirs:.2f} ms under hyperfine -N",
        )


def _start_up(repo: Path) -> None:
    commands = [*ABTEST, "--help"], [sys.executable, "-c", "import typer"]
    times = [[_seconds_and_bytes(command, repo)[0] for command in commands] for _ in range(20)]
    ours, theirs = map(median, zip(*times, strict=True))
    print(f"--help: {1000 * ours:.0f} ms, importing typer {1000 * theirs:.0f} ms: {ours / theirs:.1f} times")


def _hunks(repo: Path) -> None:
    def source(number: int, changed: bool) -> str:
        return "".join(
            f"int f{number}_{n}(int x)\n{{\n\treturn x + {n + changed};\n}}\n" + "/* ... */\n" * 26 for n in range(10)
        )

    commit(repo, "7,000 files, 2 million lines", {f"d{n % 300}/f{n}.c": source(n, False) for n in range(7000)})
    for files in (range(50), range(50, 550)):
        commit(repo, "Change", {f"d{n % 300}/f{n}.c": source(n, True) for n in files})
    small, large = (
        min(_seconds_and_bytes([*ABTEST, "hunks", s], repo) for _ in range(3)) for s in ("HEAD~2..HEAD~", "HEAD~..")
    )
    print(
        f"hunks: 500 in {small[0]:.2f} s, 5,000 in {large[0]:.2f} s:",
        f"{large[0] / small[0]:.1f} times; {large[1] / 1e6:.0f} MB",
    )


if __name__ == "__main__":
    with scratch() as folder:
        for part in (_runs, _start_up, _hunks):
            part(folder)
