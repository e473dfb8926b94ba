"""An experiment depends on its jobs' results, and not on where or in which order they are done."""

import platform
import re
from dataclasses import asdict
from functools import partial

import pytest

from abtest import progress
from abtest.execution import jobs
from abtest.experiments import experiment, lookup
from abtest.experiments.running import carry_out
from abtest.measuring.sampler import Sampler
from abtest.planning import plan
from abtest.planning.request import Request
from abtest.stats.rounds import RoundsRule
from tests.other_process import OtherProcess
from tests.project import SHELL, c_program, config, shell_program

# These come from clocks, or from the experiment's random name.
OF_THE_MOMENT = {
    "share",
    "id",
    "seconds",
    "build_seconds",
    "runs",
    "load",
    "start_up",
    "patch_file",
    "needs_file",
    "series_without",
    "warnings",
}


def lasting(value):
    if isinstance(value, dict):
        return {
            key: lasting(inner) for key, inner in value.items() if key not in OF_THE_MOMENT or "#" in str(inner)[:6]
        }
    return [lasting(inner) for inner in value] if isinstance(value, list | tuple) else value


@pytest.mark.slow
def test_jobs_done_out_of_order_in_another_process_give_the_same_report(project, monkeypatch):
    # The number of rounds would follow the clock, and with it the number of trials.
    monkeypatch.setattr(
        Sampler, "_rounds", lambda self, wanted, arms, *_: RoundsRule(arms, 1e9, 1e3, 0, 1, runs_wanted=30)
    )
    run = "run: ./app | sed 's/cost \\(.*\\)/BenchmarkAll 1 \\1 allocs\\/op/'"
    top = "build: cc main.c -o app && date +%N >log"
    project.commit({**c_program("return 0;", "return 0;", "return 0;"), **config(run, "metric: go", top=top)})
    patches = [
        ("return 1;", "return 0;", "return 0;"),
        ("return 1;", "broken", "return 0;"),
        ("return 1;", "return 90;", "return 2;"),
    ]
    series = project.series(*(c_program(*bodies) for bodies in patches))
    request = Request(series, repo=project.top, seed=1, cpus="0")
    elsewhere, results = OtherProcess(), []
    for executor in ([elsewhere.opened], []):
        with experiment.begun(project.top, partial(plan.make, "bisect", request)) as begun:
            results.append(carry_out(begun, progress.ignore, *executor))
    assert elsewhere.finished != elsewhere.submitted
    assert {type(job) for job in elsewhere.finished} == set(jobs.Job.__subclasses__()) - {
        jobs.ProfileJob,
        jobs.CluesJob,
        jobs.WidthJob,
        jobs.FirstLookJob,
        jobs.TurnsJob,
    }
    out_of_order, in_order = (lasting(asdict(result)) for result in results)
    for report in (out_of_order, in_order):  # the second finds its builds in the cache
        del report["cost"]["compiled"], report["cost"]["repeated"]
    assert out_of_order == in_order and in_order["scenarios"][0]["findings"][0]["hunks"][0]["function"] == "f2"


def test_a_trial_names_its_host_and_progress_comes_as_text(project):
    project.commit(shell_program(0))
    said = []
    result = project.compare(project.series(shell_program(500)), progress=said.append, **SHELL)
    assert {trial.host for trial in lookup.trials(result.id)} == {platform.node()}
    assert said[0].startswith("building the base; log: ") and re.fullmatch(r"run: trial 5, overall \+50.0%", said[-1])
