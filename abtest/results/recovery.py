"""What a recheck adds to a result: the share of the slowdown that is gone."""

from dataclasses import replace

from abtest.result import ScenarioResult


def added_to(result: ScenarioResult) -> ScenarioResult:
    """Its one rival is the slow end. The range takes the ends of both intervals, so it holds whenever they do."""
    if not result.rivals:
        return result
    left, (slow_end,) = result.overall, result.rivals
    if "identical" in (left.basis, slow_end.against_series.basis):
        share = float(left.basis == "identical")
        return replace(result, recovered=share, recovered_range=(share, share))
    lost = slow_end.effect
    if lost.percent <= 0 or left.basis == "unmeasured":
        return result
    bounds = (_share(left.high, lost.low), _share(left.low, lost.high)) if lost.low > 0 else None
    return replace(result, recovered=_share(left.percent, lost.percent), recovered_range=bounds)


def _share(left: float, lost: float) -> float:
    return min(1.0, max(0.0, 1 - left / lost))
