"""Intervals drawn in plain characters, on one scale."""

from collections.abc import Sequence

from abtest.model import Effect
from abtest.report.words import signed

_CELLS = 41


def render(effects: Sequence[tuple[str, Effect]], threshold: float) -> str:
    shown = [(name, effect) for name, effect in effects if effect.bounded]
    if not shown:
        return ""
    least, most = min(-threshold, *(e.low for _, e in shown)), max(threshold, *(e.high for _, e in shown))

    def cell(percent: float) -> int:
        return round((_CELLS - 1) * (percent - least) / (most - least))

    margin = max(len(name) for name, _ in shown) + 2
    lines = []
    for name, effect in shown:
        low, high = cell(effect.low), cell(effect.high)
        marks = {**dict.fromkeys(range(low, high), "-"), cell(0): "|", low: "[", high: "]", cell(effect.percent): "o"}
        lines.append(name.ljust(margin) + "".join(marks.get(at, " ") for at in range(_CELLS)).rstrip())
    left, right = f"{signed(least)}%", f"{signed(most)}%"
    return "\n".join([*lines, " " * margin + left + right.rjust(_CELLS - len(left))])
