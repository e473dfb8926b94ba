"""Run the first release and today's code on the same work."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abtest.commands.shared import past
from abtest.stats.alpha import ALPHA
from abtest.stats.comparison import Comparison
from benchmarks.common import WORK, git

RELEASE = "9f7a3cd"
_THRESHOLD = 5  # so wide that only the precision keeps a comparison going
_TODAY = Path(__file__).parent.parent


@dataclass(frozen=True)
class Outcome:
    report: dict[str, Any]
    seconds: float  # of the whole command


def versions() -> dict[str, Path]:
    """The folder that holds each one's package."""
    release = WORK / RELEASE
    if not release.exists():
        git(_TODAY, "clone", "--quiet", ".", release)
        git(release, "checkout", "--quiet", RELEASE)
    return {RELEASE: release, "today": _TODAY}


def run(version: Path, repo: Path, *arguments: str) -> Outcome:
    start = time.monotonic()
    command = [sys.executable, "-m", "abtest", *arguments, "--format", "json"]
    done = subprocess.run(command, cwd=repo, env={**os.environ, "PYTHONPATH": str(version)}, capture_output=True)
    if done.returncode not in (0, 1, 3):
        raise SystemExit(done.stderr.decode(errors="replace")[-2000:])
    return Outcome(json.loads(done.stdout), time.monotonic() - start)


def _seconds_until_precise(experiment: str) -> float:
    """Or all that it took, if it never was. A comparison goes on beyond that, until rare slow runs would have shown."""
    (scenario,) = past.result_of(past.find(experiment, Path())).scenarios
    pair, seconds = Comparison(scenario.metric), 0.0
    for trial in past.trials(experiment):
        seconds += trial.seconds
        padded = [arm for arm, layout in enumerate(trial.layouts) if layout is not None]
        if len(padded) == 2:
            pair.add(trial, (padded[0], padded[1]))
            effect = pair.effect(ALPHA, _THRESHOLD)
            if max(effect.high - effect.percent, effect.percent - effect.low) <= 1:
                break
    return seconds


def seconds_to_one_percent(repo: Path, arguments: list[str], repeats: int, only: str | None = None) -> None:
    """Of measuring, without builds. The versions take turns."""
    chosen = {name: folder for name, folder in versions().items() if only in (None, name)}
    totals = dict.fromkeys(chosen, 0.0)
    for seed in range(repeats):
        for name, folder in chosen.items():
            options = ["--precision", "1", "--threshold", str(_THRESHOLD), "--seed", str(seed)]
            report = run(folder, repo, "compare", *arguments, *options).report
            overall, cost = report["scenarios"][0]["overall"], report["cost"]
            seconds = _seconds_until_precise(report["id"])
            totals[name] += seconds
            print(
                f"  {name:8}{overall['percent']:+.2f}% [{overall['low']:+.2f}, {overall['high']:+.2f}]",
                f"after {cost['seconds']:.1f} s and {cost['trials']} trials; within 1% after {seconds:.1f} s",
                flush=True,
            )
    print(", ".join(f"{name} {total / repeats:.1f} s" for name, total in totals.items()), end="")
    print("" if only else f": {totals[RELEASE] / totals['today']:.1f} times fewer", flush=True)
