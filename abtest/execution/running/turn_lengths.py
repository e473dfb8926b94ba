"""Find for each benchmark the shortest turn that says what a long run does, and whether arms may take it at once."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from abtest.agent import protocol
from abtest.agent.protocol import TakeTurns, TurnTaken
from abtest.execution.jobs import TrialJob, Turns, TurnsJob
from abtest.execution.running import harnesses
from abtest.execution.running.trials import Trials
from abtest.harnesses import units
from abtest.harnesses.reading import Unreadable
from abtest.model import Arm, Metric, Turn
from abtest.runners.session import Session

# In seconds. A much shorter turn would leave out such costs as the collecting of garbage.
_TURN, _LONG_RUN = 0.01, 0.1
_NEARLY = 0.7  # of its seconds, for a long run to count as one
# The share of what is timed that does not grow with its iterations: what is aimed at, and what is borne in a long one.
_FIXED_SHARE, _MOST_FIXED_SHARE = 0.05, 0.2
# An iteration that takes so many times as long alone as among others has something fixed in it, and not only noise.
_BEYOND_NOISE = 1.5
_MOST_ITERATIONS = 10**9
_IN_ONE_THREAD = 0.8  # of its work, for a benchmark to be kept to one core
# Turns agree with a long run if the series' effect, and the cost of an iteration, are the same within these factors.
# The machine's noise must not pass for a difference, so they get more tries.
_EFFECT_WITHIN, _LEVEL_WITHIN, _TRIES = 1.08, 1.25, 5
_ENDS = [0, 1]

_Rows = list[list[TurnTaken]]  # the turns of each arm


class _Line(NamedTuple):
    """Seconds, by the number of iterations."""

    fixed: float
    each: float

    @classmethod
    def through(cls, one: float, several: float, iterations: int) -> "_Line":
        each = max(1e-12, (several - one) / (iterations - 1))
        return cls(one - each if one > _BEYOND_NOISE * each else 0, each)

    def of(self, iterations: int) -> float:
        return self.fixed + self.each * iterations


class _Costs(NamedTuple):
    """Of one arm's turn."""

    timed: _Line  # its fixed part is set-up that the benchmark times, or caches that have gone cold
    call: _Line  # of the benchmark, with its untimed set-up
    around: float  # seconds that the harness takes before and after the call

    @classmethod
    def of(cls, one: TurnTaken, several: TurnTaken, iterations: int) -> "_Costs":
        timed = _Line.through(one["timed"], several["timed"], iterations)
        call = _Line.through(one["call"], several["call"], iterations)
        return cls(timed, call._replace(each=max(call.each, timed.each)), several["seconds"] - several["call"])


def find(trials: Trials, job: TurnsJob) -> Turns:
    found = {}
    trial = TrialJob(job.scenario, (Arm(job.before), Arm(job.after)), job.cpus, seed=1)
    try:
        with trials.opened(trial):
            for metrics in harnesses.benchmarks(trials.session, trial):
                with suppress(Unreadable):
                    if turn := _turn_for(trials.session, metrics, job.together):
                        found[metrics[0].benchmark] = turn
            trials.session.call(protocol.CloseTrial())
    except protocol.TurnsBroken:
        return Turns({})
    return Turns(found)


def _turn_for(session: Session, metrics: list[Metric], together: bool) -> Turn | None:
    """None if much of the benchmark's time does not grow with its iterations, or if a long run says something else."""
    session.call(TakeTurns([_ENDS], 1, on_one_core=False))  # it may set itself up in its first call
    # Without turns a benchmark is far slower to measure, so a spell of stalls must not decide that.
    ends = _costs(session) or _costs(session)
    if ends is None:
        return None
    needed = _iterations_needed(ends)
    on_one_core = _works_in_one_thread(session, needed)
    seconds = fmean(end.call.of(needed) + end.around for end in ends)
    turn = Turn(needed, seconds, on_one_core, at_once=together and on_one_core)
    in_a_long_run = round(_LONG_RUN / max(end.call.each for end in ends))
    return (
        turn if in_a_long_run < 2 * needed or _agrees_with_a_long_run(session, metrics, turn, in_a_long_run) else None
    )


def _costs(session: Session) -> list[_Costs] | None:
    """Of each end. None if no turn of a bearable length would time mostly its iterations."""
    single, iterations = _quickest(session, 1), 2
    while True:
        several = _quickest(session, iterations)
        ends = [_Costs.of(one, more, iterations) for one, more in zip(single, several, strict=True)]
        needed = _iterations_needed(ends)
        if needed <= 4 * iterations:
            return ends if all(end.timed.fixed <= _MOST_FIXED_SHARE * end.timed.of(needed) for end in ends) else None
        if iterations >= _MOST_ITERATIONS or max(turn["call"] for turn in several) > _LONG_RUN:
            return None
        iterations = min(needed // 2, 30 * iterations)


def _quickest(session: Session, iterations: int) -> list[TurnTaken]:
    """A turn of each arm, on all the trial's cores. One that a stall could outlast is the quickest of three."""
    rows = session.call(TakeTurns([_ENDS], iterations, on_one_core=False))
    if min(turn["call"] for (turn,) in rows) < _LONG_RUN / 2:
        further = session.call(TakeTurns([_ENDS, _ENDS], iterations, on_one_core=False))
        rows = [row + more for row, more in zip(rows, further, strict=True)]
    return [min(row, key=lambda turn: turn["timed"]) for row in rows]


def _works_in_one_thread(session: Session, iterations: int) -> bool:
    """At both ends. Work that others do once, as when the runtime gives memory back, is no reason to doubt it."""
    probe = TakeTurns([_ENDS], iterations, on_one_core=False, keeps_its_thread=True)
    return any(all(turn["in_one_thread"] >= _IN_ONE_THREAD for (turn,) in session.call(probe)) for _ in range(2))


def _iterations_needed(ends: list[_Costs]) -> int:
    slowest = max(end.call.each for end in ends)
    undiluted = max(end.timed.fixed / _FIXED_SHARE / end.timed.each for end in ends)
    worth_the_set_up = max(_TURN, *(end.call.fixed for end in ends)) / slowest
    return math.ceil(min(_LONG_RUN / slowest, max(worth_the_set_up, undiluted)))


def _agrees_with_a_long_run(session: Session, metrics: list[Metric], turn: Turn, iterations: int) -> bool:
    """A cost may come only after many iterations."""
    gaps: dict[tuple[Metric, str], list[float]] = defaultdict(list)
    # Arms that run one after the other meet different speeds of the machine.
    leeway = {"effect": math.log(_EFFECT_WITHIN if turn.at_once else _LEVEL_WITHIN), "level": math.log(_LEVEL_WITHIN)}
    for _ in range(_TRIES):
        request = TakeTurns([_ENDS], turn.iterations, turn.on_one_core, turn.at_once)
        short = session.call(request)
        iterations, long = _long_run(session, request, short, iterations)
        for metric in metrics:
            base, tip = (_logarithm(metric, long[end]) - _logarithm(metric, short[end]) for end in _ENDS)
            gaps[metric, "effect"].append(tip - base)
            gaps[metric, "level"].append((base + tip) / 2)
        if all(_is_within(seen, leeway[kind]) for (_, kind), seen in gaps.items()):
            return True
    return False


def _long_run(session: Session, request: TakeTurns, short: _Rows, iterations: int) -> tuple[int, _Rows]:
    """With its iterations. Those given were worked out from short turns, and are raised if the run ends too soon."""
    while True:
        long = session.call(replace(request, iterations=iterations))
        further = max(more["call"] - fewer["call"] for (fewer,), (more,) in zip(short, long, strict=True))
        seconds = further * iterations / (iterations - request.iterations)
        if seconds >= _NEARLY * _LONG_RUN or iterations >= _MOST_ITERATIONS:
            return iterations, long
        iterations = math.ceil(iterations * _LONG_RUN / max(seconds, _TURN))


def _is_within(gaps: list[float], leeway: float) -> bool:
    """In one try, or on average. Gaps on both sides are not enough: a cost in every tenth iteration gives those too."""
    return any(abs(gap) <= leeway for gap in (*gaps, fmean(gaps)))


def _logarithm(metric: Metric, turns: list[TurnTaken]) -> float:
    """A count may be zero, so one is added to it."""
    (reading,) = harnesses.readings(metric, turns)
    return math.log(reading.value + (1e-100 if units.parse(metric.unit).is_timed else 1))
