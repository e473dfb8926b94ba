"""Which scenario, benchmark and pair of builds are measured next. goals.py says which of them still need trials.

Scenarios get equal shares of the time, but in a review a search comes first and may take all. Within a scenario, the
cells that seem to have moved come first, and then those that have had the fewest trials. Each cell has its own
confidence sequence, so choosing by the data does no harm.
"""

import math
from collections.abc import Sequence

from abtest.hunk_ids import HunkId
from abtest.measuring.goals import FEW_BENCHMARKS, Cell
from abtest.measuring.sampler import Manner
from abtest.measuring.scenario import ScenarioMeasurement
from abtest.model import Effect
from abtest.stats.comparison import MIN_TRIALS, log_ratio
from abtest.stats.rounds import LARGE
from abtest.stats.stopping import ENOUGH_TRIALS

# A trial has at most so many benchmarks, and one run of them all takes about these seconds at most.
_MOST_IN_A_TRIAL, _LONGEST_RUN = 100, 10


def run(scenarios: Sequence[ScenarioMeasurement], budget: float, turns: float = math.inf) -> bool:
    """Until nothing is left to learn, they have spent `budget` seconds in all, or each has had about so many turns.

    Returns whether more turns would be of use.
    """
    waiting = [scenario for scenario in scenarios if not scenario.error]
    turns *= len(waiting)
    while waiting and turns > 0:
        next_up = sorted(filter(_is_urgent, waiting), key=lambda each: -_worst_effect(each).percent)[:1] or waiting
        scenario = min(next_up, key=lambda scenario: scenario.spent)
        left = budget - sum(other.spent for other in scenarios)
        if not scenario.take_turn(left / len(next_up), _next_trial):
            waiting.remove(scenario)
        finders = [each for each in scenarios if each.bisection and each.bisection.found]
        if finders and scenario.context.plan.policy.rests_on_a_finding:
            waiting = [each for each in waiting if each in finders or _may_add_to(finders, each)]
            if any(_worst_effect(each).low > each.context.plan.threshold for each in finders):
                for each in scenarios:
                    each.long_trials.waive()
        turns -= 1
    return bool(waiting)


def _is_urgent(scenario: ScenarioMeasurement) -> bool:
    """A search that runs out of its share is not taken up again. After it, the exit status may still need trials."""
    plan, bisection = scenario.context.plan, scenario.bisection
    if not (plan.policy.rests_on_a_finding and bisection):
        return False
    worst = _worst_effect(scenario)
    is_about_to_be_slower = (
        log_ratio(worst.percent) > LARGE and worst.verdict != "slower" and worst.trials < ENOUGH_TRIALS
    )
    return bisection.is_due() or is_about_to_be_slower or (bool(bisection.found) and worst.low < plan.threshold)


def _may_add_to(finders: list[ScenarioMeasurement], scenario: ScenarioMeasurement) -> bool:
    """Once a hunk is blamed, another slowdown is searched only if it is larger, or if other code runs in it."""
    worst = _worst_effect(scenario)
    if worst.verdict != "slower":
        return worst.trials < ENOUGH_TRIALS or scenario.goals.claim is not None
    own, explained = _hunks_run_by(scenario), set().union(*map(_hunks_run_by, finders))
    return not own or not own <= explained or worst.percent > max(_worst_effect(each).percent for each in finders)


def _worst_effect(scenario: ScenarioMeasurement) -> Effect:
    effects = scenario.questions.effects(scenario.steps.overall)
    return max(effects, key=lambda effect: (effect.verdict == "slower", effect.percent))


def _hunks_run_by(scenario: ScenarioMeasurement) -> set[HunkId]:
    seen = scenario.scenario.exercised
    return {*seen.ran, *seen.unknown} if seen else set()


def _next_trial(scenario: ScenarioMeasurement, cells: list[Cell]) -> tuple[list[Cell], Manner]:
    """The first cell in rank, with those of the same standing, and with all pairs that its benchmarks can serve too."""
    unseen = (
        [] if scenario.goals.is_a_suite or not scenario.scenario.is_selective else [c for c in cells if not c.trials]
    )
    cells = sorted(
        cells, key=lambda cell: (cell not in unseen, not cell.is_promising, cell.trials, -abs(cell.guess.size))
    )
    first, asking = cells[0], scenario.scenario.asking
    behind = [cell for cell in cells if cell.trials <= first.trials]
    is_first_look = first.trials < MIN_TRIALS and (
        scenario.goals.is_a_suite or scenario.context.plan.variants.is_history
    )
    if not (asking and scenario.scenario.is_selective):
        return behind, Manner(as_built=not is_first_look)
    # A few benchmarks are simply measured together.
    peers = [cell for cell in behind if cell.is_promising == first.is_promising or not scenario.goals.is_a_suite]
    takes_turns = first.metric.benchmark in asking.turns
    peers = [cell for cell in peers if (cell.metric.benchmark in asking.turns) == takes_turns]
    seconds = 0 if takes_turns else asking.seconds
    room = max(1, int(_LONGEST_RUN / max(seconds, _LONGEST_RUN / _MOST_IN_A_TRIAL)))
    benchmarks = set(list(dict.fromkeys(cell.metric.benchmark for cell in peers))[:room])
    chosen = [cell for cell in behind if cell.metric.benchmark in benchmarks]
    is_of_interest = first.is_promising or not scenario.goals.is_a_suite
    return chosen, Manner(
        metrics=scenario.scenario.only(cell.metric for cell in chosen).metrics,
        is_brief=is_first_look and scenario.goals.is_a_suite and not takes_turns,
        as_built=is_of_interest and not is_first_look and len(benchmarks) <= FEW_BENCHMARKS,
    )
