"""One of 32 hunks costs 4%: abtest, against tools that get one commit for each hunk.

Needs hyperfine, and `asv` (with virtualenv) and `git-bayesect` from PyPI, on PATH.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import abtest
from benchmarks import programs
from benchmarks.common import CORE, WORK, commit, git, scratch

_HUNKS, _WEIGHT, _ROUNDS = 32, 100, 1500
_FIRST = f"HEAD~{_HUNKS}"
# Bad from half the known effect on, which a user would first have had to measure. The sides take turns in blocks, and
# are judged by the median ratio of their CPU times.
_JUDGE = f"""
import statistics, subprocess, sys
from pathlib import Path
from benchmarks import hyperfine
subprocess.run("{programs.BUILD} && mv app ../after", shell=True, check=True)
rows = hyperfine.results([Path("../before"), Path("../after")] * int(sys.argv[1]), 3)
times = [row["user"] + row["system"] for row in rows]
sys.exit(statistics.median(after / before for before, after in zip(times[::2], times[1::2])) > 1.02)
"""
_ASV_BENCHMARK = """
import os, subprocess, sys
def time_app():
    subprocess.run([os.path.join(sys.prefix, "app")], stdout=subprocess.DEVNULL)
time_app.number, time_app.repeat, time_app.rounds = 1, 150, 1
"""


def _history(repo: Path, guilty: int) -> None:
    weights = [_WEIGHT + _WEIGHT * _HUNKS * 4 // 100 * (number == guilty) for number in range(1, _HUNKS + 1)]
    old, new = (
        programs.stages(salt, costs, _ROUNDS)["main.c"].split("__attribute__")
        for salt, costs in ((0, [_WEIGHT] * _HUNKS), (100, weights))
    )
    for number in range(_HUNKS + 1):
        commit(repo, f"Hunk {number}", {"main.c": "__attribute__".join(new[: number + 1] + old[number + 1 :])})
        if not number:
            subprocess.run(f"{programs.BUILD} && mv app ../before", shell=True, cwd=repo, check=True)


def _judge(blocks: int) -> list[str]:
    return ["env", f"PYTHONPATH={Path(__file__).parent.parent}", sys.executable, "-c", _JUDGE, str(blocks)]


def _last_named(printed: str) -> list[int]:
    return [int(number) for number in re.findall(r"Hunk (\d+)", printed)[-1:]]


def _abtest(repo: Path) -> list[int]:
    options = {"build": programs.BUILD, "run": "./app", "metric": "cpu", "cpus": str(CORE), "until": "found"}
    result = abtest.bisect(f"{_FIRST}..", repo=repo, squash=True, **options)
    return [int(hunk.id[5:]) for finding in result.scenarios[0].findings for hunk in finding.hunks]


def _git_bisect(repo: Path) -> list[int]:
    """Each verdict is final, so each gets as many runs as hyperfine would make by itself."""
    git(repo, "bisect", "start", "HEAD", _FIRST)
    return _last_named(git(repo, "bisect", "run", *_judge(blocks=50)))


def _bayesect(repo: Path) -> list[int]:
    """It allows for wrong verdicts, so many quick ones suit it."""
    git(repo, "bayesect", "start", "--old", _FIRST)
    command = ["timeout", "120", "git-bayesect", "run", *_judge(blocks=7)]
    named = re.findall(r"converged to (\w+)", subprocess.run(command, cwd=repo, capture_output=True, text=True).stdout)
    return _last_named(git(repo, "log", "-1", "--format=%s", *named)) if named else []


def _asv(repo: Path) -> list[int]:
    """Its environment is kept from one try to the next."""
    folder = repo.parent / "asv"
    (folder / "benchmarks").mkdir(parents=True)
    (folder / "benchmarks/app.py").write_text(_ASV_BENCHMARK)
    (folder / "benchmarks/__init__.py").touch()
    settings = {"version": 1, "project": "app", "repo": str(repo), "branches": ["HEAD"]}
    settings |= {"environment_type": "virtualenv", "env_dir": str(WORK / "asv"), "build_cache_size": 0}
    settings |= {"build_command": [], "uninstall_command": []}
    settings["install_command"] = [
        """python -c "import os; os.system('cc -O2 {build_dir}/main.c -o {env_dir}/app')" """
    ]
    (folder / "asv.conf.json").write_text(json.dumps(settings))
    subprocess.run(["rm", "-rf", *WORK.glob("asv/*/project")], check=True)
    first, last = git(repo, "rev-parse", _FIRST, "HEAD").split()
    line = f"asv machine --yes && taskset -c {CORE} asv find --skip-save {first}..{last} app.time_app"
    env = {**os.environ, "ASV_MACHINE_FILE": str(folder / "machine.json"), "HOME": str(folder)}
    printed = subprocess.run(line, shell=True, cwd=folder, env=env, check=True, capture_output=True, text=True).stdout
    named = re.findall(r"Greatest regression found: (\w+)", printed)
    return _last_named(git(repo, "log", "-1", "--format=%s", *named)) if named else []


_TOOLS = {"abtest": _abtest, "git bisect": _git_bisect, "git bayesect": _bayesect, "asv find": _asv}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=20)
    arguments = parser.parse_args()
    totals = {name: Counter() for name in _TOOLS}
    for seed in range(arguments.repeats):
        guilty = random.Random(seed).randint(1, _HUNKS)
        for name, search in _TOOLS.items():
            with scratch() as repo:
                _history(repo, guilty)
                start = time.monotonic()
                named = search(repo)
                seconds = time.monotonic() - start
            totals[name].update(right=named == [guilty], wrong=bool(set(named) - {guilty}), seconds=seconds)
            print(f"  hunk {guilty}: {name} named {named} in {seconds:.0f} s", flush=True)
    for name, total in totals.items():
        print(
            f"{name:13}{total['right']:d} of {arguments.repeats} right, {total['wrong']:d} blamed an innocent,",
            f"{total['seconds'] / arguments.repeats:.0f} s each",
        )


if __name__ == "__main__":
    main()
