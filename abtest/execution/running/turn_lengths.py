"""Find for each benchmark the shortest turn that says what a long run does, and whether arms may take it at once."""

import math
from collections import defaultdict
from contextlib import suppress
from statistics import fmean
from typing import NamedTuple

from abtest.agent import protocol
from abtest.agent.protocol import TurnTaken
from abtest.execution.jobs import TrialJob, Turns, TurnsJob
from abtest.execution.running import harnesses
from abtest.execution.running.trials import Trials
from abtest.harnesses import units
from abtest.harnesses.reading import Unreadable
from abtest.model import Arm, Metric, Turn
from abtest.runners.session import Session

# In seconds. A much shorter turn would leave out such costs as the collecting of garbage.
_TURN, _LONG_RUN = 0.01, 0.1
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

    @classmethod
    def of(cls, one: TurnTaken, several: TurnTaken, iterations: int) -> "_Costs":
        timed = _Line.through(one["timed"], several["timed"], iterations)
        call = _Line.through(one["call"], several["call"], iterations)
        return cls(timed, call._replace(each=max(call.each, timed.each)))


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
    _alone(session, 1)  # it may set itself up in its first call
    single, iterations = _alone(session, 1), 2
    while True:
        several = _alone(session, iterations)
        ends = [_Costs.of(one, more, iterations) for one, more in zip(single, several, strict=True)]
        needed = _iterations_needed(ends)
        if needed <= 4 * iterations or iterations >= _MOST_ITERATIONS or max(t["call"] for t in several) > _LONG_RUN:
            break
        iterations = min(needed // 2, 30 * iterations)
    if needed > 4 * iterations or any(end.timed.fixed > _MOST_FIXED_SHARE * end.timed.of(needed) for end in ends):
        return None
    on_one_core = _works_in_one_thread(session, needed)
    seconds = fmean(end.call.of(needed) + t["seconds"] - t["call"] for end, t in zip(ends, several, strict=True))
    turn = Turn(needed, seconds, on_one_core, at_once=together and on_one_core)
    in_a_long_run = round(_LONG_RUN / max(end.call.each for end in ends))
    return (
        turn if in_a_long_run < 2 * needed or _agrees_with_a_long_run(session, metrics, turn, in_a_long_run) else None
    )


def _alone(session: Session, iterations: int) -> list[TurnTaken]:
    """One turn of each arm, on all the trial's cores."""
    return [turn for (turn,) in session.call(protocol.TakeTurns([_ENDS], iterations, on_one_core=False))]


def _works_in_one_thread(session: Session, iterations: int) -> bool:
    """At both ends. Work that others do once, as when the runtime gives memory back, is no reason to doubt it."""
    probe = protocol.TakeTurns([_ENDS], iterations, on_one_core=False, keeps_its_thread=True)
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
        short, long = (
            session.call(protocol.TakeTurns([_ENDS], count, turn.on_one_core, turn.at_once))
            for count in (turn.iterations, iterations)
        )
        for metric in metrics:
            base, tip = (_logarithm(metric, long[end]) - _logarithm(metric, short[end]) for end in _ENDS)
            gaps[metric, "effect"].append(tip - base)
            gaps[metric, "level"].append((base + tip) / 2)
        if all(_is_within(seen, leeway[kind]) for (_, kind), seen in gaps.items()):
            return True
    return False


def _is_within(gaps: list[float], leeway: float) -> bool:
    """In one try, or on average. Gaps on both sides are not enough: a cost in every tenth iteration gives those too."""
    return any(abs(gap) <= leeway for gap in (*gaps, fmean(gaps)))


def _logarithm(metric: Metric, turns: list[TurnTaken]) -> float:
    """A count may be zero, so one is added to it."""
    (reading,) = harnesses.readings(metric, turns)
    return math.log(reading.value + (1e-100 if units.parse(metric.unit).is_timed else 1))
