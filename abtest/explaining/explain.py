"""Put an explanation together."""

from collections.abc import Sequence

from abtest.evidence import Counted, Evidence
from abtest.explaining import causes, code_changes, flames, lines, work
from abtest.explaining.sides import Sides, added
from abtest.explaining.times import Times, is_function
from abtest.explaining.wording import Reason
from abtest.explanation import Explanation, FunctionChange, TimeChange
from abtest.model import CPU, Effect, Hunk, Metric

_ROWS = 12
_SMALLEST_ROW = 0.02  # of the largest
_NO_TIME = TimeChange(0, 0, 0, 0, 0)


NOTHING_CHANGED = Explanation("unexplained", "There is nothing to explain: no artifact has changed.", [])


def times_of(evidence: Evidence, metric: Metric, effect: Effect) -> Times:
    return Times(evidence.trials, evidence.is_python, by_cpu=metric == CPU, by_means=effect.basis == "means")


def is_clear(times: Times) -> bool:
    """More trials would hardly change the explanation."""
    total = times.total()
    largest = max(times.by_function().values(), key=lambda row: abs(row.change))
    return all(row.high - row.low < abs(row.change) for row in (total, largest))


def functions_that_matter(times: Times, counted: tuple[Counted, Counted]) -> list[str]:
    """Those whose time, instructions or calls have changed most."""
    before, after = counted
    rows, own = times.by_function(), sorted({*before.work, *after.work} - {""})
    chosen = sorted(filter(is_function, rows), key=lambda name: -abs(rows[name].change))[:3]
    chosen += sorted(own, key=lambda name: -abs(after.of(name, "instructions") - before.of(name, "instructions")))[:2]
    chosen += sorted(own, key=lambda name: -abs(after.calls_to(name) - before.calls_to(name)))[:2]
    return list(dict.fromkeys(chosen))


def explanation(evidence: Evidence, metric: Metric, effect: Effect, hunks: Sequence[Hunk]) -> Explanation:
    """`hunks` are those between the two builds."""
    measured = effect.as_built if effect.placement and effect.as_built else effect
    times, sides = (
        times_of(evidence, metric, effect),
        Sides(evidence, after_is_slower=measured.percent >= 0, hunks=hunks),
    )
    by_instructions = metric.name == "instructions" and not metric.printed and bool(sides.counted)
    reason = _reason(sides, times, metric, effect, by_instructions)
    rows = times.by_function(reason.charged)
    sizes = {name: sides.time(time).change for name, time in rows.items()}
    if by_instructions and not evidence.is_python:
        sizes = {name: added(sides.count(name, "instructions")) for name in sides.functions()}
    # Of two changes of one size, that which goes the effect's way comes first.
    names = sorted(sizes, key=lambda name: -max(sizes[name], -sizes[name] / 1.2))[:_ROWS]
    names = [name for name in names if abs(sizes[name]) >= _SMALLEST_ROW * abs(sizes[names[0]])]
    names += [reason.named] if reason.named and reason.named not in names else []
    functions = [_function(evidence, name, rows.get(name, _NO_TIME)) for name in names]
    total = times.total()
    is_time = not (metric.printed or metric.counts_work or metric.is_memory)
    whole = total.before * measured.percent / 100 if is_time and measured.bounded else total.change
    return Explanation(
        reason.cause,
        _sentence(reason, measured, total),
        functions,
        total,
        rest=whole - sum(function.time.change for function in functions),
        trials=len(evidence.trials),
        counters={name: pair for name, pair in evidence.counters.items() if pair},
        lines=lines.with_costs(hunks, times.by_line()),
        flames=flames.boxes(times.by_names()),
        missing=evidence.missing,
    )


def _reason(sides: Sides, times: Times, metric: Metric, effect: Effect, by_instructions: bool) -> Reason:
    if effect.placement:
        return Reason("placement", "the code lands less well: the difference shows as built, and not across layouts")
    if effect.verdict not in ("slower", "faster"):
        return Reason("unexplained", "")
    if metric.is_memory:
        return Reason("unexplained", "more memory is used, of which a profile of time says nothing")
    if by_instructions:
        return work.of_counts_alone(sides)
    percent = effect.percent if effect.percent > 0 else 100 / (1 + effect.percent / 100) - 100
    return causes.of_time(sides, times, percent, is_harness=bool(metric.format))


def _sentence(reason: Reason, effect: Effect, profiled: TimeChange) -> str:
    side = "with" if effect.percent >= 0 else "without"
    if effect.verdict not in ("slower", "faster"):
        if profiled.low <= 0 <= profiled.high:
            return "Not explained: no difference was shown, so there is none to explain."
        return "Not explained: the verdict is neither slower nor faster. The table differs, but rests on few trials."
    if reason.cause == "unexplained":
        return f"Not explained: {side} the change, {reason.clause}."
    return f"{side.capitalize()} the change, {reason.clause}."


def _function(evidence: Evidence, name: str, time: TimeChange) -> FunctionChange:
    if evidence.counted is None or not is_function(name):
        return FunctionChange(name, time)
    before, after = evidence.counted
    calls = before.calls_to(name), after.calls_to(name)
    if evidence.is_python or not (name in before.work or name in after.work):
        return FunctionChange(name, time, calls=calls if any(calls) else None)

    def counts(event: str) -> tuple[float, float]:
        return before.of(name, event), after.of(name, event)

    code = code_changes.between(*evidence.code[name]) if name in evidence.code else None
    return FunctionChange(
        name, time, counts("instructions"), calls, counts("near_misses"), counts("mispredictions"), code
    )
