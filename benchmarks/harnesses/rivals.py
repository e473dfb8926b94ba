"""Each harness's own way to compare two builds, with its run lengths fitted to the seconds that it is given.

Each returns the benchmarks that it finds slower by over 5%.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.common import CORE

THRESHOLD = 5
_COUNT = 10


def build(harness: str, tree: Path) -> None:
    if harness == "go":
        subprocess.run(["go", "test", "-c", "-o", "speed", "."], cwd=tree, check=True)
    elif harness == "criterion":
        command = ["cargo", "bench", "--no-run", "--bench", "speed", "--target-dir", tree.parent / "target"]
        said = subprocess.run(command, cwd=tree, check=True, capture_output=True, text=True).stderr
        shutil.copy(tree / re.findall(r"Executable.*\((.*)\)", said)[0], tree / "speed")


def _printed(tree: Path, *command: str | Path, **variables: str) -> str:
    pinned = ["taskset", "-c", str(CORE), *command]
    return subprocess.run(pinned, cwd=tree, env=os.environ | variables, capture_output=True, text=True).stdout


def benchstat(trees: tuple[Path, Path], seconds_each: float) -> set[str]:
    """The ten runs of each build alternate, as benchstat's manual advises. Go spends a third on finding its count."""
    outputs = [tree / "results.txt" for tree in trees]
    texts = ["", ""]
    for _ in range(_COUNT):
        for end, tree in enumerate(trees):
            texts[end] += _printed(tree, "./speed", "-test.bench=.", f"-test.benchtime={seconds_each / _COUNT / 1.5}s")
    for output, text in zip(outputs, texts, strict=True):
        output.write_text(text)
    changes = re.findall(r"(?m)^(\S+) .* \+([\d.]+)% +\(p=", _printed(trees[0], "benchstat", *outputs))
    return {name for name, percent in changes if float(percent) > THRESHOLD}


def saved_baseline(trees: tuple[Path, Path], seconds_each: float) -> set[str]:
    home = str(trees[0].parent / "criterion")
    lengths = [f"--warm-up-time={0.1 * seconds_each}", f"--measurement-time={0.8 * seconds_each}"]
    options = ["--bench", "--noplot", "--nresamples=1001", f"--noise-threshold={THRESHOLD / 100}", *lengths]
    _printed(trees[0], "./speed", *options, "--save-baseline=before", CRITERION_HOME=home)
    printed = _printed(trees[1], "./speed", *options, "--baseline=before", CRITERION_HOME=home)
    assert "change:" in printed
    return {block.split()[0] for block in re.split(r"\n(?=work)", "\n" + printed) if "has regressed" in block}


def compare_fail(trees: tuple[Path, Path], seconds_each: float) -> set[str]:
    """As `--benchmark-compare-fail=min:5%` judges. Of its statistics, a busy core moves the minimum least."""
    minimums = []
    for tree in trees:
        options = [f"--benchmark-max-time={0.9 * seconds_each}", "--benchmark-json=results.json"]
        _printed(tree, sys.executable, "-m", "pytest", "-q", *options)
        rows = json.loads((tree / "results.json").read_text())["benchmarks"]
        minimums.append({row["name"]: row["stats"]["min"] for row in rows})
    before, after = minimums
    return {name for name in before if after[name] > (1 + THRESHOLD / 100) * before[name]}


BY_HARNESS = {"go": benchstat, "criterion": saved_baseline, "pytest-benchmark": compare_fail}
