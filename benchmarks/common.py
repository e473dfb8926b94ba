"""Repositories and series for the benchmarks."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

WORK = Path(os.environ.get("ABTEST_BENCHMARKS") or platformdirs.user_cache_path("abtest-benchmarks"))
ABTEST = [sys.executable, "-m", "abtest"]


def git(repo: Path, *arguments: str | Path) -> str:
    who = ["-c", "user.name=abtest", "-c", "user.email=abtest@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *who, *arguments], cwd=repo, check=True, stdout=subprocess.PIPE, text=True).stdout


def commit(repo: Path, title: str, files: dict[str, str] | None = None) -> None:
    repo.mkdir(parents=True, exist_ok=True)
    for name, text in (files or {}).items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    if not (repo / ".git").exists():
        git(repo, "init", "--quiet")
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--message", title)


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder for a repository, and an ABTEST_HOME beside it."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="abtest-benchmark-") as folder:
        os.environ["ABTEST_HOME"] = f"{folder}/home"
        try:
            yield Path(folder, "repo")
        finally:
            os.environ.clear()
            os.environ.update(before)


def show(repo: Path, *arguments: str | Path) -> float:
    """Run abtest with its output on the terminal, and return the seconds that it took."""
    print("$ abtest", *arguments, flush=True)
    start = time.monotonic()
    status = subprocess.run([*ABTEST, *arguments], cwd=repo).returncode
    seconds = time.monotonic() - start
    print(f"exit status {status} after {seconds:.0f} s\n", flush=True)
    return seconds


def reported(repo: Path, *arguments: str) -> Any:
    """Run abtest, and return its JSON report."""
    done = subprocess.run([*ABTEST, *arguments, "--format", "json"], cwd=repo, capture_output=True)
    if done.returncode not in (0, 1, 3):
        raise SystemExit(done.stderr.decode(errors="replace")[-2000:])
    return json.loads(done.stdout)


CORE = max(os.sched_getaffinity(0))
_NEIGHBOUR = """
import os, random, time
os.sched_setaffinity(0, [%d])
rng, parent = random.Random(%d), os.getppid()
while os.getppid() == parent:
    until = time.monotonic() + rng.uniform(0.05, 1.5)
    while time.monotonic() < until:
        pass
    time.sleep(rng.uniform(0.05, 1.5))
"""


@contextmanager
def neighbour(present: bool, seed: int = 1) -> Iterator[None]:
    """A process that loads the measured core on and off."""
    with subprocess.Popen([sys.executable, "-c", _NEIGHBOUR % (CORE, seed) if present else ""]) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def noise(present: bool) -> Iterator[None]:
    """Three neighbours, which between them take about half of a busy core."""
    with neighbour(present, 1), neighbour(present, 2), neighbour(present, 3):
        yield


def earlier_release(commit: str) -> dict[str, str]:
    """The variables with which ABTEST is that of an earlier commit, with a home of its own.

    It runs in this Python, so the packages that it needs must be installed here too.
    """
    folder = WORK / f"abtest-{commit}"
    if not folder.exists():
        git(Path(__file__).parent, "clone", "--quiet", "--no-checkout", "..", folder)
        git(folder, "checkout", "--quiet", commit)
    return {"PYTHONPATH": str(folder), "ABTEST_HOME": f"{os.environ['ABTEST_HOME']}-{commit}"}
