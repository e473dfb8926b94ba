"""The headline of a recheck: whether the work tree is back at the base's speed, and how much it has won back."""

from abtest.report import words
from abtest.result import ScenarioResult
from abtest.status import Status


def headline(scenario: ScenarioResult, name: str, threshold: float) -> tuple[str, str]:
    standing = {
        Status.PASSED: f"Fixed: the work tree is not slower than the base by {threshold:g}% or more",
        Status.SLOWER: "Still slower than the base",
    }.get(Status(scenario.status), "Undecided whether the work tree is slower than the base")
    left = words.change_in(name or scenario.metric.name, scenario.overall, scenario.metric)
    if scenario.recovered is None:
        return f"{standing}.", f"The work tree: {left}. The slow end was not slower this time."
    bounds = (
        " [{:.0f}, {:.0f}]".format(*(100 * end for end in scenario.recovered_range)) if scenario.recovered_range else ""
    )
    lost = scenario.rivals[0].effect
    of = f"of the slow end's {words.signed(lost.percent)}%" if lost.trials else "of the slowdown"
    return f"{standing}.", f"Won back: {scenario.recovered:.0%}{bounds} {of}. Left: {left}"
