"""Add to an explanation what a server's sessions have waited for."""

import math
from collections import Counter
from dataclasses import replace

from abtest.explanation import Explanation, Wait
from abtest.model import Effect

_RUNNING = "running"  # the samples of no wait
_ROWS, _SMALLEST_SHARE = 6, 1  # percent
# Samples that follow each other are alike, so the rise in a share must be many of its usual standard errors.
_ERRORS = 6


def added_to(found: Explanation, before: Counter[str], after: Counter[str], effect: Effect) -> Explanation:
    waits = [
        Wait(name, 100 * before[name] / before.total(), 100 * after[name] / after.total())
        for name in sorted((before + after).keys() - {_RUNNING})
    ]
    waits = [wait for wait in waits if max(wait.before, wait.after) >= _SMALLEST_SHARE]
    found = replace(found, waits=sorted(waits, key=lambda wait: -abs(wait.after - wait.before))[:_ROWS])
    if not waits or effect.verdict not in ("slower", "faster"):
        return found
    grown = max(waits, key=lambda wait: _share_of_the_change(wait, effect))
    ratio = 1 + effect.percent / 100
    error = 50 * math.sqrt(1 / before.total() + ratio**2 / after.total())  # at most, in points
    is_clear = abs(grown.after * ratio - grown.before) > _ERRORS * error
    if not is_clear or _share_of_the_change(grown, effect) < 1 / 2:
        return found
    side, shares = (
        ("With", (grown.after, grown.before)) if effect.percent > 0 else ("Without", (grown.before, grown.after))
    )
    text = f"{side} the change, sessions wait longer for {grown.name}: "
    text += "{:.0f}% of their time, against {:.0f}%.".format(*shares)
    if found.cause == "unexplained":
        return replace(found, cause="waiting", text=text)
    return replace(found, text=f"{text} {found.text}")


def _share_of_the_change(wait: Wait, effect: Effect) -> float:
    """The same work takes longer on one side, so the same share of it is more time there."""
    return (wait.after * (1 + effect.percent / 100) - wait.before) / effect.percent
