"""A trial of a harness whose benchmarks all take turns. A round is one turn of each benchmark on each arm."""

import math
import random
import time
from dataclasses import replace

from abtest.agent import protocol
from abtest.agent.protocol import TurnsBroken, TurnTaken
from abtest.execution.jobs import TrialJob
from abtest.execution.running import harnesses, order
from abtest.execution.running.trials import Trials
from abtest.harnesses.reading import Unreadable
from abtest.model import CPU, WALL, Metric, Trial, Turn
from abtest.runners.session import Session

_SHARE_TO_WARM_UP = 0.1  # of a turn's iterations

# For each benchmark: its metrics, and a row of turns for each arm.
_Taken = list[tuple[list[Metric], list[list[TurnTaken]]]]


def run(trials: Trials, job: TrialJob) -> Trial:
    """If anything goes wrong, the trial is run again with a process for each number, which shows what it was."""
    start = time.monotonic()
    try:
        return _in_turns(trials, job, start)
    except (TurnsBroken, Unreadable) as error:
        failed_arm = error.failed_arm if isinstance(error, TurnsBroken) else None
    lost, trial = time.monotonic() - start, trials.run(job)
    failures = tuple(count + (arm == failed_arm) for arm, count in enumerate(trial.failures))
    return replace(trial, seconds=trial.seconds + lost, overhead=trial.overhead + lost, failures=failures)


def _in_turns(trials: Trials, job: TrialJob, start: float) -> Trial:
    session = trials.session
    with trials.opened(job):
        opened, others = time.monotonic(), session.call(protocol.CountOthersCpu())
        taken, in_rounds = _take(trials, job, start)
        others = (session.call(protocol.CountOthersCpu()) - others) / (time.monotonic() - opened)
        closed = session.call(protocol.CloseTrial())
    readings = {m.name: [harnesses.readings(m, row) for row in rows] for metrics, rows in taken for m in metrics}
    if len(readings) < len(job.scenario.metrics):
        raise TurnsBroken
    values = {name: [[each.value for each in row] for row in rows] for name, rows in readings.items()}
    # By arm, the turns of each round.
    rounds = [list(zip(*(rows[arm] for _, rows in taken), strict=True)) for arm in range(len(job.arms))]
    values[WALL.name] = [[sum(turn["seconds"] for turn in turns) for turns in row] for row in rounds]
    values[CPU.name] = [[max(1e-6, sum(turn["cpu"] for turn in turns)) for turns in row] for row in rounds]
    total = time.monotonic() - start
    return replace(
        trials.record(job, closed, values, total, total - in_rounds),
        starts=[[turns[0]["start"] for turns in row] for row in rounds],
        failures=(0,) * len(job.arms),
        foreign_load=others / len(job.cpus),
        units={metric.name: metric.unit for metric in job.scenario.metrics},
        resolutions={name: [min(each.resolution for each in row) for row in rows] for name, rows in readings.items()},
        iterations={metric.name: job.scenario.turn_of(metric).iterations for metric in job.scenario.metrics},
        outputs=[[None, None] for _ in job.arms],
    )


def _take(trials: Trials, job: TrialJob, start: float) -> tuple[_Taken, float]:
    """And the seconds that the turns took."""
    assert job.rounds is not None
    turns = {metric.benchmark: job.scenario.turn_of(metric) for metric in job.scenario.metrics}
    rng, arms = random.Random(f"order {job.seed}"), list(range(len(job.arms)))
    taken: _Taken = []
    count, seconds = 0, 0.0
    for metrics in harnesses.benchmarks(trials.session, job):
        turn, begun = turns[metrics[0].benchmark], time.monotonic()
        count = count or job.rounds.count(sum(each.seconds for each in turns.values()), begun - start)
        taken.append((metrics, _rows(trials.session, turn, order.rounds(arms, count, rng))))
        seconds += time.monotonic() - begun
    return taken, seconds


def _rows(session: Session, turn: Turn, rounds: list[list[int]]) -> list[list[TurnTaken]]:
    request = protocol.TakeTurns(rounds, turn.iterations, turn.on_one_core, turn.at_once)
    session.call(replace(request, order=rounds[:1], iterations=math.ceil(_SHARE_TO_WARM_UP * turn.iterations)))
    return session.call(request)
