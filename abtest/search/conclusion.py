"""What a step's ledger allows to be said, wherever its search has stopped."""

from dataclasses import dataclass

from abtest.model import Effect, Subset
from abtest.search.confirming import Culprit
from abtest.search.ledger import Ledger, hunks_of
from abtest.search.oracle import Pair
from abtest.stats.accounting import SETTLED
from abtest.stats.comparison import points

# A cost can be this many times as large a share of a small context as of the whole step.
_OVERSHOOT = 1.25


@dataclass(frozen=True)
class Conclusion:
    culprits: list[Culprit]
    remainder: Effect | None  # the step without the culprits; None if that was not measured
    suspects: Subset
    cancelling: Subset  # some of these take back what the others cost
    thin: Pair | None  # a part of the step whose effect is real, and fades as it is halved
    redundant: Subset = frozenset()  # culprits of which some cause the slowdown without the others


@dataclass(frozen=True)
class Closing:
    """How far the search has got with closing the accounts."""

    cancelling_checked: bool = False
    remainder: Effect | None = None
    remainder_is_whole: bool = False  # the step without its culprits builds, and was measured as one


def conclude(ledger: Ledger, closing: Closing, closed_in_on: dict[Pair, Subset], threshold: float) -> Conclusion:
    """`closed_in_on` has the suspects in the link that was being searched."""
    step = ledger.effects[ledger.step]
    culprits = [entry.culprit for entry in ledger.having("culprit") if entry.culprit]
    suspects = ledger.hunks("unsplit", "doubtful")
    for link in ledger.open:
        if link not in ledger.sizes or ledger.sizes[link] > 0:
            suspects |= ledger.given_up.get(link, closed_in_on.get(link) or hunks_of([link]))
    if not closing.remainder_is_whole:  # then the saving may belong to a culprit, and not to these
        suspects |= ledger.hunks("cancelled")
    if not closing.cancelling_checked and _may_be_taken_back(ledger, culprits, threshold):
        suspects |= ledger.hunks("culprit")
        culprits = []
    remainder, links = closing.remainder, ledger.unblamed()
    if not culprits:
        remainder = step
    elif remainder is None and len(links) == 1:
        remainder = ledger.effects.get(links[0])
    blamed = frozenset(unit for culprit in culprits for unit in culprit.blamed)
    thin = next((link for link, hunks in ledger.given_up.items() if not hunks and ledger.sizes[link] > 0), None)
    if not (suspects - blamed or thin or (culprits and _is_settled(remainder, step, threshold))):
        suspects = ledger.hunks("cancelled") or hunks_of([ledger.step])
    return Conclusion(culprits, remainder, suspects - blamed, ledger.cancelling, thin)


def _may_be_taken_back(ledger: Ledger, culprits: list[Culprit], threshold: float) -> bool:
    """There are signs that the culprits cost more than the step does."""
    least = sum(min(_bounds(culprit.effect)) for culprit in culprits)
    most = max(_bounds(ledger.effects[ledger.step]))
    return min(ledger.sizes.values()) < 0 or least > _OVERSHOOT * most + threshold


def _bounds(effect: Effect) -> tuple[float, float]:
    return abs(points(effect.low)), abs(points(effect.high))


def _is_settled(remainder: Effect | None, step: Effect, threshold: float) -> bool:
    if remainder is None:
        return False
    at_most = points(remainder.high) if step.percent > 0 else -points(remainder.low)
    return remainder.verdict != step.verdict and at_most < SETTLED * threshold
