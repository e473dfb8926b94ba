"""Choose one cause, or none. A wrong reason is as bad as a wrong hunk, so each must account for the time."""

from abtest.explaining import work
from abtest.explaining.sides import Sides, added
from abtest.explaining.times import CPU_TIME, KERNEL, WAITING, Times, is_function
from abtest.explaining.wording import Reason, against, share
from abtest.explanation import TimeChange

# A cause must account for this share of the change.
_MOST = 0.5
_MOST_NEIGHBOURS = 4
# More than this for one more system call or page fault, and something else takes the kernel's time.
_DEAREST_ENTRY = 200e-6
# Hardly any system call takes less than this.
_CHEAP_ENTRY = 0.3e-6
# In the profiled runs, a harness's effect must show within this factor. Else it has chosen other numbers of iterations.
_HARNESS_FACTOR = 2


def of_time(sides: Sides, times: Times, percent: float, is_harness: bool) -> Reason:
    """`percent` is how much slower the slower side was measured to be."""
    total = sides.time(times.total())
    waiting, kernel, cpu = (sides.time(times.part(name)) for name in (WAITING, KERNEL, CPU_TIME))
    seen = 100 * total.change / total.before
    if max(total.low, cpu.low) <= 0 or (
        is_harness and not percent / _HARNESS_FACTOR < seen < percent * _HARNESS_FACTOR
    ):
        return Reason(
            "unexplained",
            f"a whole run took {seen:+.1f}% in the profiled trials, which does not bear the effect out. "
            "A profile needs runs that do a fixed amount of work, mostly of the kind that is measured",
        )
    rows = {name: sides.time(time) for name, time in times.by_function().items() if is_function(name)}
    grown = [name for name in sorted(rows, key=lambda name: -rows[name].change)[:1] if rows[name].low > 0]
    # On a busy core, more work brings more waiting for that core.
    for_the_core = max(0, cpu.change) * min(_MOST_NEIGHBOURS, max(0, waiting.before) / cpu.before)
    if waiting.low > 0 and waiting.change - for_the_core > _MOST * total.change:
        return _waiting(sides, waiting, total, grown)
    if cpu.low <= 0:
        return Reason("unexplained", "a run takes longer, but neither its waiting nor its work clearly does")
    if kernel.low > 0 and kernel.change > _MOST * cpu.change:
        return _system(sides, kernel, cpu, grown)
    if not sides.counted:
        return Reason("unexplained", "the time is not spent waiting, and the work could not be counted")
    reason = work.of_time(sides, cpu, {name: rows[name] for name in grown})
    # Some processors hold a sample back until the kernel returns, so that its time seems to be the caller's.
    for name in grown if reason.cause == "unexplained" else ():
        counts = sides.count(name, "system_calls")
        if added(counts) * _CHEAP_ENTRY > _MOST * cpu.change and rows[name].change > _MOST * cpu.change:
            return Reason("system", f"{name} causes more system calls: there are {against(counts)}", {KERNEL: name})
    return reason


def _waiting(sides: Sides, waiting: TimeChange, total: TimeChange, grown: list[str]) -> Reason:
    function = next(iter(grown), None) if sides.is_python else sides.grew_most("waiting")
    if function and not sides.is_python and added(sides.count(function, "waiting")) < _MOST * waiting.change:
        function = None
    clause = f"waits: {share(waiting.change, total.change)} of the added time is spent off the processor"
    return Reason("waiting", f"{function or 'it'} {clause}", {WAITING: function} if function else {})


def _system(sides: Sides, kernel: TimeChange, total: TimeChange, grown: list[str]) -> Reason:
    in_kernel = f"{share(kernel.change, total.change)} of the added time is the kernel's"
    events = {"system_calls": "system calls", "page_faults": "page faults"}
    event = max(events, key=lambda event: added(sides.count(None, event)))
    counts = sides.count(None, event)
    if added(counts) < max(counts[0] / 20, kernel.change / _DEAREST_ENTRY):
        return Reason("unexplained", f"{in_kernel}, but not for more system calls or page faults")
    function = next(iter(grown), None) if sides.is_python else sides.grew_most(event)
    if function and not sides.is_python and added(sides.count(function, event)) < _MOST * added(counts):
        function = None
    clause = f"{function or 'it'} causes more {events[event]}: there are {against(counts)}, and {in_kernel}"
    return Reason("system", clause, {KERNEL: function} if function else {})
