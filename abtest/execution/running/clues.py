"""A quick look at two builds: which functions differ, and which functions or lines run."""

import time
from collections import Counter
from dataclasses import replace

from abtest.agent import protocol
from abtest.execution.jobs import CluesJob, TrialJob
from abtest.execution.running import parts
from abtest.execution.running.trials import Trials
from abtest.model import WALL, Arm, Clues
from abtest.runners.session import Session

# The arms are sampled in turn, so that both meet the same drift.
_BURSTS, _BURST_SECONDS = 4, 0.25
# A program of so many functions spreads its samples thinly, and a build of it that is saved is worth more of them.
_LARGE, _LONGER_IF_LARGE = 2000, 4


def gather(trials: Trials, session: Session, job: CluesJob) -> Clues:
    start = time.monotonic()
    code = session.call(protocol.CompareCode(job.before.key, job.after.key))
    samples: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    lines = {}
    if code["changed"] or code["unchanged"] or code["python_files"]:
        scenario = replace(parts.as_run(job.scenario), metrics=(WALL,))  # not under valgrind
        with trials.opened(TrialJob(scenario, (Arm(job.before), Arm(job.after)), job.cpus, job.seed)):
            for arm in (0, 1):
                session.call(protocol.WarmUp(arm))
            if code["python_files"]:
                lines = session.call(protocol.CountLines(1, code["python_files"]))
            is_large = any(binary.functions > _LARGE for binary in job.after.binaries.values())
            burst = _BURST_SECONDS * (_LONGER_IF_LARGE if is_large else 1)
            deadline = time.monotonic() + 4 * _BURSTS * burst  # a burst takes one whole run at least
            for _ in range(_BURSTS if code["changed"] or code["unchanged"] else 0):
                for arm in (0, 1):
                    samples[arm].update(session.call(protocol.SampleFunctions(arm, burst)))
                if time.monotonic() > deadline:
                    break
            session.call(protocol.CloseTrial())
    both = {name: (samples[0][name], samples[1][name]) for name in sorted(samples[0] + samples[1])}
    return Clues(code["changed"], code["unchanged"], both, lines, time.monotonic() - start)
