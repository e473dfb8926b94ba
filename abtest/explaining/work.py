"""The causes that lie in the program's own work: its instructions, and what they miss."""

import math
from dataclasses import replace

from abtest.explaining.sides import Sides, added
from abtest.explaining.wording import Reason, against
from abtest.explanation import Cause, TimeChange

# Rough seconds that one of these costs a current processor. They only have to tell a cause from a side effect.
_MISSES: dict[Cause, dict[str, float]] = {
    "cache_misses": {"near_misses": 1.5e-9, "far_misses": 10e-9},
    "branch_misses": {"mispredictions": 6e-9},
}
_USUAL_INSTRUCTION, _SLOW_INSTRUCTION = 0.3e-9, 1.5e-9
# Instructions for a call, its arguments, and the registers that it saves; and the seconds that all that may take.
_CALL, _SLOW_CALL = 25, 30e-9
# Seconds for a miss that nothing else can overlap with. In a virtual machine, a read from memory can take that long.
_SLOW_MISSES: dict[Cause, dict[str, float]] = {
    "cache_misses": {"near_misses": 12e-9, "far_misses": 200e-9},
    "branch_misses": {"mispredictions": 12e-9},
}
# How far one kind of miss must lead the other, and the added instructions.
_LEAD = 2
# With so many times the instructions it is other work, and its misses cannot be held against the old work's.
_SAME_WORK = 2
# Instructions account for the time if they have grown by this much of its growth, in logarithms.
_IN_STEP = 0.45
_MOST = 0.6


def of_time(sides: Sides, total: TimeChange, grown: dict[str, TimeChange]) -> Reason:
    """`grown` has the function whose time has grown most, if one clearly has."""
    if outlined := _no_longer_inlined(sides, total):
        return outlined
    if sides.is_python:  # callgrind sees only the interpreter
        for name, time in grown.items():
            fast, slow = sides.calls(name)
            if fast and time.change > total.change / 3 and (slow - fast) * time.after > _MOST * time.change * slow:
                return _called_more(sides, name)
        return _of_work(sides, None, total, next(iter(grown), "it"))
    for name, time in grown.items():
        # Under valgrind a program may choose another routine, as for a processor without AVX-512.
        if any(sides.count(name, "instructions")) and time.change > total.change / 3:
            return _of_work(sides, name, time, name)
    reason = _of_work(sides, None, total, "it")
    for name in grown:
        if not any(sides.count(name, "instructions")):
            return replace(reason, clause=f"{reason.clause}. The time is in {name}, which is not used under valgrind")
    return reason


def of_instructions(sides: Sides, function: str | None) -> Reason:
    """Why `function`, or else the whole run, has more of them."""
    if sides.is_python:
        return Reason(
            "more_instructions", f"{function or 'it'} does more work: Python executes {_all_instructions(sides)}"
        )
    function = function or sides.grew_most("instructions")
    if function is None or added(counts := sides.count(function, "instructions")) <= 0:
        return Reason("more_instructions", f"it runs more instructions: {against(sides.count(None, 'instructions'))}")
    if code := sides.code(function):
        vector = code[0].vector_instructions, code[1].vector_instructions
        if vector[0] > counts[0] / 10 and vector[1] < vector[0] / 4:
            text = f"{against(vector, 'vector instructions')}, and {against(counts, 'of all kinds')}"
            return Reason("not_vectorised", f"a loop in {function} is not vectorised: it runs {text}")
    fast, slow = sides.calls(function)
    if fast and (slow - fast) * counts[1] > _MOST * added(counts) * slow:
        return _called_more(sides, function)
    return Reason(
        "more_instructions",
        f"{function} runs more instructions: {against(counts)}{_library(sides, function)}",
    )


def of_counts_alone(sides: Sides) -> Reason:
    """Where instructions are the metric."""
    return _no_longer_inlined(sides, None) or of_instructions(sides, None)


def _of_work(sides: Sides, function: str | None, time: TimeChange, subject: str) -> Reason:
    fast, slow = sides.count(function, "instructions")
    usual = min(_USUAL_INSTRUCTION, time.before / fast) if fast else _USUAL_INSTRUCTION
    costs = {cause: _cost_of_more_misses(sides, function, events) for cause, events in _MISSES.items()}
    likelier, other = sorted(costs, key=lambda cause: -costs[cause])
    misses_count = _cost_of_more_misses(sides, function, _SLOW_MISSES[likelier]) > _MOST * time.change
    more = of_instructions(sides, subject if subject != "it" else None)
    if (slow - fast) * usual > _MOST * time.change:
        return more
    is_same_work = slow < _SAME_WORK * fast
    if is_same_work and misses_count and costs[likelier] > _LEAD * max(costs[other], (slow - fast) * usual):
        return _missing_more(sides, function, likelier, subject)
    in_step = slow > fast and (
        not fast or time.before <= 0 or math.log(slow / fast) > _IN_STEP * math.log(time.after / time.before)
    )
    if in_step or (not misses_count and slow > 1.02 * fast and (slow - fast) * _SLOW_INSTRUCTION > time.change):
        return more
    misses = "no one kind of simulated miss stands out" if misses_count else "simulated cache and branch misses do not"
    return Reason(
        "unexplained",
        f"{subject} takes longer, but its instructions ({against((fast, slow))}) do not account for that, "
        f"{misses}, and it is neither the kernel nor waiting. Slower instructions, such as a division, would look so",
    )


def _cost_of_more_misses(sides: Sides, function: str | None, events: dict[str, float]) -> float:
    """Beyond those that more instructions of the same kind would bring."""
    instructions = sides.count(function, "instructions")
    if not instructions[0]:
        return 0
    growth = max(1, instructions[1] / instructions[0])
    fast, slow = (sum(sides.count(function, event)[side] * cost for event, cost in events.items()) for side in (0, 1))
    return slow - growth * fast if slow > 1.3 * growth * fast else 0


def _missing_more(sides: Sides, function: str | None, cause: Cause, subject: str) -> Reason:
    events = _MISSES[cause]
    event = max(events, key=lambda event: added(sides.count(function, event)) * events[event])
    what = "misses the cache" if cause == "cache_misses" else "mispredicts branches"
    fast, slow = sides.count(function, "instructions")
    return Reason(
        cause,
        f"{subject} {what} more: {against(sides.count(function, event), 'simulated misses')}, "
        f"for {slow / fast - 1:+.0%} instructions",
    )


def _no_longer_inlined(sides: Sides, total: TimeChange | None) -> Reason | None:
    """The added instructions must be little more than the calls, and the calls many enough to cost that time."""
    more = added(sides.count(None, "instructions"))
    for name in sorted(sides.callees(), key=lambda name: -added(sides.calls(name))):
        calls, own = added(sides.calls(name)), sides.count(name, "instructions")[0]
        if calls <= sides.calls(name)[0] or not calls < more < _CALL * calls + own / 2:
            continue
        hosts = [host for host in sides.counted[1].calls[name] if added(sides.calls(name, host)) > calls / 10]
        # If it ran far less often while it was inlined, the calls are new work, and not only a new way to do it.
        was_inlined = own > calls / 20 and any(set(code.inlined_into) & set(hosts) for code in sides.code(name)[:1])
        # An inlined function can also leave no instruction of its own.
        was_inlined = was_inlined or (not own and sides.diff_changes_inlining_of(name))
        if was_inlined and (total is None or calls * _SLOW_CALL > total.change):
            text = f"there are {against(sides.calls(name), 'calls')}, and {_all_instructions(sides)}"
            return Reason("not_inlined", f"{name} is not inlined into {', '.join(hosts)}: {text}", named=name)
    return None


def _called_more(sides: Sides, function: str) -> Reason:
    caller = max(sides.counted[1].calls[function], key=lambda caller: added(sides.calls(function, caller)))
    return Reason(
        "more_calls", f"{function} is called more often, by {caller}: {against(sides.calls(function), 'calls')}"
    )


def _library(sides: Sides, function: str) -> str:
    if added(sides.count(function, "in_libraries")) < _MOST * added(sides.count(function, "instructions")):
        return ""
    callee = max(sides.callees(), key=lambda callee: added(sides.calls(callee, function)), default="")
    calls = sides.calls(callee, function)
    return ". Most are in libraries" + (f": {callee} gets {against(calls, 'calls')}" if added(calls) > 0 else "")


def _all_instructions(sides: Sides) -> str:
    return against(sides.count(None, "instructions"), "instructions")
