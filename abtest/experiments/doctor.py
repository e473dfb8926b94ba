"""Is this machine fit to measure on? Nothing here changes its settings."""

import math
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

from abtest.errors import AbtestError, OutOfBudget
from abtest.experiments import conduct, samples, site
from abtest.experiments.bench import Bench, Side
from abtest.experiments.plan import make
from abtest.experiments.request import Request
from abtest.result import Check, Diagnosis
from abtest.runners import container
from abtest.runners.turns import turn
from abtest.series.gitcalls import Git
from abtest.stats import sequence
from abtest.stats.comparison import MIN_TRIALS, percent
from abtest.stats.stopping import ALPHA

_PROGRAM = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
_SECONDS = 8


def diagnose(request: Request) -> Diagnosis:
    with samples.repository(None) as folder:
        version = Git(folder).text("--version")
        (folder / "new.diff").write_text("--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+new\n")
        request = replace(request, series=folder / "new.diff", repo=folder, run=_PROGRAM)
        with (
            conduct.begun(request, partial(make, "doctor", request)) as (store, name, repo, plan),
            turn("abtest doctor", request.progress),
            site.opened(
                site.runner_for(plan.recipe, request.progress), plan, repo, store, name, request.progress
            ) as here,
        ):
            build = here.lab.build(plan.variants.start, "a shell loop")
            bench = Bench(here.lab, plan.scenarios[0], plan.seed, plan.threshold)
            bench.budget = 10 * _SECONDS
            tally = bench.tally(Side.of(build), replace(Side.of(build), copy=1))
            with suppress(OutOfBudget):
                while bench.spent < _SECONDS or len(tally) <= MIN_TRIALS:
                    request.progress(f"comparing a program with itself, trial {len(tally) + 1}")
                    bench.sample([tally])
            present = here.lab.builder.toolchain.present
    (comparison,) = tally.by_metric.values()
    trials = max(MIN_TRIALS, int(60 / fmean(trial.seconds for trial in bench.trials)))
    # The interval's half width, and room for the estimate to fall short four times in five.
    resolved = (sequence.multiplier(trials, ALPHA) + 0.84) * comparison.spread() / math.sqrt(trials)
    conditions = here.conditions
    checks = [
        _engine(),
        *tool_checks(version, conditions.tools, present, conditions.host),
        *host_checks(conditions.host),
    ]
    return Diagnosis(checks, comparison.effect(ALPHA, plan.threshold), percent(resolved))


def _engine() -> Check:
    try:
        return Check("engine", True, "Docker " + container.connect().version()["Version"])
    except AbtestError:
        fix = (
            "sudo systemctl start docker && sudo usermod -aG docker $USER"
            if shutil.which("docker")
            else "sudo apt install docker.io"
        )
        return Check("engine", False, "none answers; only --runner local works", fix)


def tool_checks(git: str, versions: dict[str, str], present: list[str], host: dict[str, Any]) -> Iterator[Check]:
    recent = [int(number) for number in re.findall(r"\d+", git)[:2]] >= [2, 32]
    yield _check("git", recent, git, "sudo apt install git   # 2.32 or later")
    yield _check("compiler", "cc" in versions, versions.get("cc", "no cc"), "sudo apt install build-essential")
    yield _check(
        "ccache",
        "ccache" in versions,
        versions.get("ccache", "missing; builds are slower"),
        "sudo apt install ccache",
    )
    paranoid = int(host["perf_event_paranoid"] or 2)
    if "perf" not in present:
        yield Check("perf", False, "missing; no profiles", "sudo apt install linux-perf")
    else:
        yield _check(
            "perf",
            paranoid <= 2,
            f"perf_event_paranoid is {paranoid}",
            "sudo sysctl kernel.perf_event_paranoid=2",
        )


def host_checks(host: dict[str, Any]) -> Iterator[Check]:
    switch = host["turbo_switch"]
    turbo = "not shown by this system" if host["turbo"] == "unknown" else host["turbo"]
    yield _check("turbo", host["turbo"] != "on", turbo, f"echo {int(switch.endswith('no_turbo'))} | sudo tee {switch}")
    yield _check(
        "governor",
        set(host["governors"]) <= {"performance"},
        ", ".join(host["governors"]) or "not shown by this system",
        "echo performance | sudo tee /sys/devices/system/cpu/cpu*/cpufreq/scaling_governor",
    )
    yield _check(
        "SMT siblings",
        not host["siblings"],
        f"cores share hardware: {'; '.join(host['siblings'][:4])}" if host["siblings"] else "none",
        "echo off | sudo tee /sys/devices/system/cpu/smt/control",
    )
    quiet = host["load"] < max(0.5, len(host["cores"]) / 4)
    yield _check("load", quiet, f"{host['load']:.2f} on {len(host['cores'])} cores", "top   # and stop what is busy")


def _check(name: str, ok: bool, state: str, fix: str) -> Check:
    return Check(name, ok, state, "" if ok else fix)
