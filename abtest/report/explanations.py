"""An explanation's tables and sentences, the same in every format."""

from collections.abc import Iterator

from abtest.explanation import BeforeAndAfter, CodeChange, Explanation, FunctionChange, LineCost, TimeChange
from abtest.report import words
from abtest.report.tables import Table

_ROWS_OF_WORK, _CODES_SHOWN = 5, 2


class TimeScale:
    """One unit for all times of an explanation."""

    def __init__(self, found: Explanation) -> None:
        whole = max(found.total.before, found.total.after) if found.total else 1
        self.factor, self.unit = (1e3, "ms") if whole >= 0.01 else (1e6, "us")
        self.digits = 2 if whole * self.factor < 100 else 1 if whole * self.factor < 1000 else 0

    def level(self, seconds: float) -> str:
        return f"{round(seconds * self.factor, self.digits) + 0.0:,.{self.digits}f}"

    def signed(self, seconds: float) -> str:
        return self.level(seconds) if self.level(seconds).startswith("-") else "+" + self.level(seconds)

    def row(self, name: str, time: TimeChange) -> list[str]:
        change = f"{self.signed(time.change)} [{self.signed(time.low)}, {self.signed(time.high)}]"
        return [name, self.level(time.before), self.level(time.after), change]


def tables(found: Explanation) -> Iterator[Table]:
    scale = TimeScale(found)
    rows = [scale.row(function.name, function.time) for function in found.functions]
    if found.total:
        rows += [["the rest of the effect", "", "", scale.signed(found.rest)], scale.row("a whole run", found.total)]
        yield Table([f"{scale.unit} in a run", "before", "after", "change"], rows, right=[1, 2])
    if found.waits:
        rows = [[wait.name, f"{wait.before:.0f}%", f"{wait.after:.0f}%"] for wait in found.waits]
        yield Table(["wait event, share of the sessions' time", "before", "after"], rows, right=[1, 2])
    counted = [function for function in found.functions if function.calls][:_ROWS_OF_WORK]
    exact = [[f.name, _from_to(f.instructions), _from_to(f.calls)] for f in counted]
    simulated = [
        [f.name, _from_to(f.simulated_cache_misses), _from_to(f.simulated_branch_misses)]
        for f in counted
        if f.instructions
    ]
    if exact:
        yield Table(["counted", "instructions", "calls"], exact, right=[1, 2]).filled()
    if simulated:
        yield Table(["simulated", "cache misses", "branch misses"], simulated, right=[1, 2])
    if "instructions" in found.counters:
        yield Table(
            ["the machine's counters", "in a run"],
            [[name, _from_to(pair)] for name, pair in found.counters.items()],
            right=[1],
        )


def codes(found: Explanation) -> list[tuple[str, str]]:
    """A sentence on each function whose machine code has changed, and its diff."""
    return [(_about(f, f.code), f.code.diff) for f in found.functions if f.code and f.code.diff][:_CODES_SHOWN]


def lines(found: Explanation) -> list[tuple[str, LineCost]]:
    """Each with its cost: before, for a line that is removed, and else after."""
    scale = TimeScale(found)
    costs = [line.before if line.text.startswith("-") else line.after for line in found.lines]
    return [
        (f"{scale.level(cost)} {scale.unit}" if cost else "", line)
        for cost, line in zip(costs, found.lines, strict=True)
    ]


def _about(function: FunctionChange, code: CodeChange) -> str:
    parts = [f"{code.size[0]:,} bytes became {code.size[1]:,}"]
    lists = (
        ("now calls", code.calls_gained),
        ("no longer calls", code.calls_lost),
        ("now inlines", code.now_inlined),
        ("no longer inlines", code.no_longer_inlined),
    )
    parts += [f"{title} {', '.join(names[:5])}" for title, names in lists if names]
    if any(code.vector_instructions):
        parts.append(f"vector instructions {_from_to(code.vector_instructions)}")
    return f"The code of {function.name}: {'; '.join(parts)}."


def _from_to(counts: BeforeAndAfter | None) -> str:
    return " -> ".join(map(_count, counts)) if counts else ""


def _count(value: float) -> str:
    return f"{words.number(value / 1e6)} M" if value >= 1e6 else f"{value:,.0f}"
