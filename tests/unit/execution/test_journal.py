"""What the journal answers by itself."""

from contextlib import closing
from dataclasses import replace

import pytest

from abtest.execution.executor import finished, run
from abtest.execution.jobs import BuildJob, Failure, TrialJob
from abtest.execution.journal import Journal
from abtest.model import Arm, Build, Scenario, Trial
from abtest.store.database import Store

TRIAL = TrialJob(Scenario("main", "true"), (Arm(Build("key", "digest")),), (0,), seed=1)


class Counting:
    def __init__(self):
        self.jobs = []

    def submit(self, job):
        self.jobs.append(job)
        if isinstance(job, BuildJob):
            return finished(Failure("build", "failed", ""))
        return finished(Trial("main", job.seed, ("digest",), (None,), {}, 1, 0))


@pytest.fixture
def reopen(tmp_path):
    with closing(Store(tmp_path)) as store:
        yield lambda executor: Journal(executor, store, "experiment")


def test_a_trial_is_run_once_whatever_the_budget(reopen):
    executor = Counting()
    run(reopen(executor), TRIAL)
    journal = reopen(executor)
    assert journal.unused_trials() == 1
    assert [run(journal, job).seed for job in (replace(TRIAL, seconds=99), replace(TRIAL, seed=2))] == [1, 2]
    assert ([job.seed for job in executor.jobs], journal.unused_trials()) == ([1, 2], 0)


@pytest.mark.parametrize(("retry", "forgotten", "tries"), [(False, False, 1), (True, False, 2), (False, True, 2)])
def test_a_failure_lasts_unless_it_is_to_be_tried_again(reopen, retry, forgotten, tries):
    executor, job = Counting(), BuildJob("tree", "label", retry_on_resume=retry)
    journal = reopen(executor)
    run(journal, job)
    if forgotten:
        journal.forget_latest_failures()
    assert run(reopen(executor), job).problem == "failed" and len(executor.jobs) == tries
