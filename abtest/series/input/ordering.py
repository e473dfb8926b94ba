"""Put a series in order, and check that it is whole."""

from itertools import pairwise

from abtest.errors import AbtestError
from abtest.series.input.patch_text import PatchText


def arranged(source: str, patches: list[PatchText], whole: bool) -> list[PatchText]:
    """Cover letters come first."""
    numbered = sorted((patch for patch in patches if patch.number is not None), key=lambda p: p.number or 0)
    loose = [patch for patch in patches if patch.number is None]
    if all(patch.sent for patch in loose):
        loose.sort(key=lambda patch: patch.sent or 0)
    advice = "Name the files that you mean, in order, or move the others away."
    real = [patch for patch in numbered if patch.number or patch.text]
    if real and loose:
        raise AbtestError(
            f"{source} holds numbered patches and also {loose[0].name}, whose place among them is unknown.",
            advice,
        )
    for first, second in pairwise(real):
        if first.number == second.number:
            raise AbtestError(
                f"{source} holds two series: {first.shown} and {second.shown} are both number {first.number}.",
                advice,
            )
    if whole:
        _check_whole(source, real)
    return numbered + loose


def _check_whole(source: str, patches: list[PatchText]) -> None:
    numbers = [patch.number or 0 for patch in patches]
    totals = {patch.total for patch in patches if patch.total}
    # 0010, 0020: spaced on purpose. A lone patch may be one that was picked from a series.
    if not numbers or (not totals and (len(numbers) == 1 or all(number % 5 == 0 for number in numbers))):
        return
    first = 1 if totals else numbers[0] if numbers[0] > 2 else 1
    missing = sorted(set(range(first, max(numbers[-1], *totals, 0) + 1)) - set(numbers))
    if missing:
        raise AbtestError(
            f"{source} is missing patch {', '.join(f'{number:04}' for number in missing[:10])}.",
            "Add what is missing, or name the files that you mean, in order.",
        )
