"""Where each box of a differential flame graph goes. `flame_graph.js` zooms and searches it."""

from dataclasses import dataclass

from abtest.explanation import Explanation
from abtest.report.explanations import TimeScale


@dataclass(frozen=True)
class Box:
    name: str
    title: str
    depth: int
    left: float  # percent of the whole
    width: float
    colour: str


def boxes(found: Explanation) -> list[Box]:
    """As wide as its time on both sides together, so that what only one side runs is there too."""
    if not found.flames:
        return []
    scale, whole = TimeScale(found), found.flames[0].before + found.flames[0].after
    largest = max(abs(flame.after - flame.before) for flame in found.flames) or 1
    next_left, placed = {0: 0.0}, []
    for flame in found.flames:
        left, width = next_left[flame.depth], 100 * (flame.before + flame.after) / whole
        next_left[flame.depth], next_left[flame.depth + 1] = left + width, left
        change = flame.after - flame.before
        lightness = 94 - 30 * (abs(change) / largest) ** 0.75
        colour = f"hsl({6 if change > 0 else 210} {min(85, 10 * (94 - lightness)):.0f}% {lightness:.0f}%)"
        times = f"{scale.level(flame.before)} -> {scale.level(flame.after)} {scale.unit} ({scale.signed(change)})"
        placed.append(Box(flame.name, f"{flame.name}: {times}", flame.depth, round(left, 4), round(width, 4), colour))
    return placed
