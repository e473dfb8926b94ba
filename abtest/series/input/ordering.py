"""Pick one version of a series, put it in order, and check that it is whole."""

from itertools import pairwise

from abtest.errors import AbtestError
from abtest.model import Notice
from abtest.series.input.reading import PatchText


def arranged(
    source: str, patches: list[PatchText], version: int | None, notices: list[Notice], whole: bool
) -> list[PatchText]:
    """For what came in a folder, an archive or a mailbox. Cover letters stay in, first."""
    if any(patch.listed for patch in patches):
        return patches
    patches = _one_version(source, patches, version, notices)
    # The same patch may be there as a file and in the mail that it was saved from.
    patches = list({(patch.number, patch.text.rstrip() or patch.title): patch for patch in patches}.values())
    numbered = sorted((patch for patch in patches if patch.number is not None), key=lambda p: p.number or 0)
    loose = [patch for patch in patches if patch.number is None]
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
                f"{source} holds two series: {_shown(first)} and {_shown(second)} are both number {first.number}.",
                advice,
            )
    if whole:
        _check_whole(source, real)
    return numbered + loose


def _one_version(source: str, patches: list[PatchText], wanted: int | None, notices: list[Notice]) -> list[PatchText]:
    versions = sorted({patch.version or 1 for patch in patches if patch.text})
    listed = ", ".join(f"v{version}" for version in versions)
    if wanted is not None and wanted not in versions:
        raise AbtestError(f"{source} has no v{wanted}, only {listed}.", "Choose one of those with --series-version.")
    if len(versions) < 2:
        return patches
    chosen = versions[-1] if wanted is None else wanted
    notices.append(
        Notice("version_chosen", f"{source} holds {listed}; using v{chosen}. --series-version picks another.")
    )
    return [patch for patch in patches if (patch.version or 1) == chosen]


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


def _shown(patch: PatchText) -> str:
    return f"{patch.name} ({patch.title!r})"
