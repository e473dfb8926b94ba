"""`doctor`: is this machine fit to measure on? Nothing here changes its settings."""

import platform
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

from abtest.cluster import access
from abtest.errors import AbtestError, OutOfBudget
from abtest.execution.jobs import BuildJob
from abtest.experiments import executors, experiment, sample_repository
from abtest.measuring.budget import Budget
from abtest.measuring.context import Context
from abtest.measuring.sampler import Manner, Sampler
from abtest.measuring.tally import Side, Tally
from abtest.model import UNMEASURED, Effect
from abtest.planning import plan
from abtest.planning.request import Request
from abtest.progress import Listener, TrialStarted
from abtest.result import Check, Diagnosis
from abtest.runners import container
from abtest.series.git.calls import Git
from abtest.stats import sequence
from abtest.stats.alpha import ALPHA
from abtest.stats.comparison import MIN_TRIALS, percent

_PROGRAM = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
_SECONDS = 8


def run(request: Request, listener: Listener) -> Diagnosis:
    if cluster := access.of(request):
        from abtest.cluster import survey  # Dask may not be installed

        return Diagnosis(survey.checks(cluster), UNMEASURED, 0)
    with sample_repository.repository(None) as folder:
        git = Git(folder).text("--version")
        (folder / "new.diff").write_text("--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+new\n")
        request = replace(request, series=folder / "new.diff", repo=folder, run=_PROGRAM)
        with (
            experiment.begun(folder, partial(plan.make, "doctor", request)) as begun,
            executors.opened(begun, listener) as found,
        ):
            against_itself, resolved = _against_itself(found.first.context)
    site = found.first.site
    checks = [_engine(), *tool_checks(git, site.tools, site.present, site.host), *host_checks(site.host)]
    return Diagnosis(checks, against_itself, resolved)


def _against_itself(context: Context) -> tuple[Effect, float]:
    """The effect between a program and itself, and the percentage that a minute would resolve."""
    (scenario,), budget = context.plan.scenarios, Budget(10 * _SECONDS)
    side = Side.of(context.builds.get(BuildJob(context.plan.variants.start, "a shell loop")))
    sampler, tally = Sampler(context, scenario, budget), Tally([(side, replace(side, copy=1))], scenario)
    with suppress(OutOfBudget):
        while budget.spent < _SECONDS or len(tally) <= MIN_TRIALS:
            number = len(sampler.trials) + 1
            context.listener(TrialStarted("doctor", number, "comparing a program with itself"))
            sampler.sample(("itself", number), [tally], Manner())
    (comparison,) = tally.by_metric.values()
    trials = max(MIN_TRIALS, int(60 / fmean(trial.seconds for trial in sampler.trials)))
    resolved = sequence.resolvable(comparison.spread(), trials, ALPHA)
    return comparison.effect(ALPHA, context.plan.threshold), percent(resolved)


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
        yield Check("perf", False, "missing; no profiles", f"sudo apt install {_perf_package()}")
    else:
        yield _check(
            "perf",
            paranoid <= 2,
            f"perf_event_paranoid is {paranoid}",
            "sudo sysctl kernel.perf_event_paranoid=2",
        )


def _perf_package() -> str:
    with suppress(OSError):
        system = platform.freedesktop_os_release()
        if "ubuntu" in (system["ID"], *system.get("ID_LIKE", "").split()):
            return "linux-tools-common linux-tools-$(uname -r)"
    return "linux-perf"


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
