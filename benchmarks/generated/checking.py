"""Give one generated project to abtest, and hold each of its builds against a plain clean build of the same tree."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.common import commit, git
from benchmarks.generated import in_c, in_other_languages
from benchmarks.generated.project import LINK, Kind, Terms

KINDS = {
    "make": in_c.MAKE,
    "cmake": in_c.CMAKE,
    "meson": in_c.MESON,
    "cargo": in_other_languages.CARGO,
    "go": in_other_languages.GO,
    "python": in_other_languages.PYTHON,
}
TODAY = Path(__file__).parents[2]
_PATCHES = 3
# The costs are exact, so one trial is enough. A bisect also builds subsets of a patch's hunks.
_COMPARE, _BISECT = ["compare", "--budget", "1ms"], ["bisect", "--until", "found"]
_PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # this Python has setuptools


@dataclass
class Checked:
    seed: int
    kind: str
    changes: list[list[str]]  # by patch
    trees: int = 0
    faults: dict[Path, list[str]] = field(default_factory=dict)  # by version of abtest


def kind_of(seed: int) -> str:
    return list(KINDS)[seed % len(KINDS)]


def check(seed: int, versions: tuple[Path, ...] = (TODAY,)) -> Checked:
    """Each version is the folder that holds its package."""
    rng, kind = random.Random(seed), KINDS[kind_of(seed)]
    command = _BISECT if rng.random() < 0.2 else _COMPARE
    with tempfile.TemporaryDirectory(prefix="abtest-generated-") as name:
        folder = Path(name)
        checked = Checked(seed, kind_of(seed), _write(folder, kind, rng))
        true_costs: dict[str, float | None] = {}
        for number, version in enumerate(versions):
            error = _run_abtest(folder, version, f"{folder}/home-{number}", command)
            seen = json.loads((folder / "seen.json").read_text())
            for tree in {tree for tree, _ in seen["builds"]} - true_costs.keys():
                true_costs[tree] = _cost_of_a_clean_build(folder, tree, kind)
            checked.faults[version] = [*filter(None, [error]), *_disagreements(seen, true_costs)]
            checked.trees = checked.trees or len(true_costs)
    return checked


def _write(folder: Path, kind: Kind, rng: random.Random) -> list[list[str]]:
    """A repository whose last commits are the series. Returns what each of those changes."""
    repo, terms, changes = folder / "repo", Terms(rng), []
    settings = {
        "build": kind.build,
        "incremental": rng.random() < 0.8,
        "env": {**kind.env, **({"PYTHONPYCACHEPREFIX": f"{folder}/byte-code"} if rng.random() < 0.5 else {})},
        **({"artifacts": kind.artifacts} if rng.random() < 0.7 else {}),
        "scenarios": {"main": {"run": kind.run, "metric": {"name": "cost", "regex": r"cost (\d+)"}}},
    }
    repo.mkdir()
    git(repo, "init", "--quiet")
    files = kind.files(terms)
    _commit(repo, {**files, "abtest.yaml": json.dumps(settings)})
    while len(changes) < _PATCHES:
        changed = [terms.change_one() for _ in range(rng.choice([1, 1, 2, 3]))]
        if kind.files(terms) != files:
            files = kind.files(terms)
            _commit(repo, {**files, "abtest.yaml": json.dumps(settings)})
            changes.append(changed)
    return changes


def _commit(repo: Path, files: dict[str, str]) -> None:
    git(repo, "rm", "-rq", "--ignore-unmatch", ".")
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        if text.startswith(LINK):
            (repo / name).symlink_to(text.removeprefix(LINK))
        else:
            (repo / name).write_text(text)
    commit(repo, "Change")


def _run_abtest(folder: Path, version: Path, home: str, command: list[str]) -> str | None:
    """Returns its message if it gave no verdict."""
    script, series = Path(__file__).with_name("watching.py"), f"HEAD~{_PATCHES}..HEAD"
    env = {**os.environ, "PATH": _PATH, "PYTHONPATH": str(version), "ABTEST_HOME": home, "ABTEST_LOCK": f"{home}.lock"}
    line = [sys.executable, "-P", script, folder, *command, series, "--seed", "1"]
    done = subprocess.run(line, cwd=folder / "repo", env=env, capture_output=True, text=True)
    return None if done.returncode in (0, 1, 3) and done.stdout else f"no verdict: {done.stderr[-600:]}"


def _cost_of_a_clean_build(folder: Path, tree: str, kind: Kind) -> float | None:
    """None if it does not build. Nothing of abtest takes part, and no cache."""
    fresh = folder / tree
    shutil.unpack_archive(folder / f"{tree}.tar", fresh, filter="tar")
    env = {**os.environ, "PATH": _PATH, "ABTEST_CACHE": f"{fresh}.cache", "CCACHE_DISABLE": "1"}
    if subprocess.run(["sh", "-ec", kind.build], cwd=fresh, env=env, capture_output=True).returncode:
        return None
    return float(subprocess.check_output(kind.run, shell=True, cwd=fresh, env=env).split()[-1])


def _disagreements(seen: dict, true_costs: dict[str, float | None]) -> list[str]:
    """Trees whose builds have one digest are "identical", and are not measured against each other."""
    faults, costs = [], defaultdict(set, {digest: set(values) for digest, values in seen["costs"].items()})
    for tree, digest in seen["builds"]:
        if (digest is None) != (true_costs[tree] is None):
            faults.append(f"{tree[:8]} builds only {'under abtest' if digest else 'by itself'}")
        elif digest:
            if costs[digest] - {true_costs[tree]}:
                faults.append(f"{tree[:8]} costs {true_costs[tree]}, and was taken to cost {sorted(costs[digest])}")
            costs[digest] = costs[digest] or {true_costs[tree]}
    return faults
