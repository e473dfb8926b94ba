"""Numbers as an explanation's sentence gives them."""

from dataclasses import dataclass, field

from abtest.explaining.sides import FastAndSlow
from abtest.explanation import Cause


@dataclass(frozen=True)
class Reason:
    cause: Cause
    clause: str  # goes on from "With the change, " or "Without the change, "
    charged: dict[str, str] = field(default_factory=dict)  # rows that are no function, and whose time they are
    named: str | None = None  # a function that needs a row, however little its own time has changed


def against(counts: FastAndSlow, noun: str = "") -> str:
    return f"{counts[1]:,.0f} {noun}{' ' * bool(noun)}in a run against {counts[0]:,.0f}"


def share(part: float, whole: float) -> str:
    return "all" if part > 0.95 * whole else f"{part / whole:.0%}"
